import base64
import io
import os
import re
import shutil
import subprocess

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image, ImageFile

from metaclassify.collection import identity
from metaclassify.collection.identity import identify
from metaclassify.collection.image_data import jpeg_data
from metaclassify.errors import Problem

CONTAINERS = ["jpg", "png", "tif", "webp", "heic", "avif"]
needs_exiftool = pytest.mark.skipif(not shutil.which("exiftool"), reason="needs ExifTool")


def identities(*paths):
    return identify([str(path) for path in paths])


def exiftool(*words):
    subprocess.run(["exiftool", "-q", "-overwrite_original", *words], check=True)


@needs_exiftool
def test_keywords_and_names_do_not_count(photo):
    files = [photo(f"a.{suffix}") for suffix in [*CONTAINERS, "gif"]]
    files.append(photo("b.jpg", progressive=True))
    before, contents = identities(*files), [file.read_bytes() for file in files]
    exiftool("-XMP:Subject=sea", "-IPTC:Keywords=sea", "-XPKeywords=sea", "-Comment=x", *files)
    assert all(file.read_bytes() != old for file, old in zip(files, contents, strict=True))
    assert identities(*(file.rename(file.with_stem(f"{file.stem}2")) for file in files)) == before
    assert all(re.fullmatch("[0-9a-f]{32}", found) for found in before)


@needs_exiftool
def test_orientation_counts(photo):
    files = [photo(f"a.{suffix}") for suffix in ("jpg", "png", "tif", "webp")]
    before = identities(*files)
    exiftool("-Orientation#=3", *files)
    assert set(before).isdisjoint(identities(*files))


def test_orientation_counts_behind_a_pngs_pixels(photo):
    exif = Image.Exif()
    exif[274] = 6
    file = photo("a.png", exif=exif)
    before, content = identities(file), file.read_bytes()
    start, end = content.index(b"eXIf") - 4, content.index(b"IDAT") - 4
    file.write_bytes(content[:start] + content[end:-12] + content[start:end] + content[-12:])
    assert identities(file) == before != identities(photo("a.png"))


@pytest.mark.parametrize("suffix", [*CONTAINERS, "gif", "bmp"])
def test_an_edit_under_the_same_name_counts(photo, suffix):
    file, edited = photo(f"a.{suffix}"), photo(f"b.{suffix}")
    before = identities(file)
    shutil.copyfile(edited, file)
    os.utime(file, (1, 1))
    assert before != identities(file) == identities(edited)


def test_no_pixels_are_decoded_and_a_known_file_is_not_opened(photo, monkeypatch):
    files = [photo(f"a.{suffix}") for suffix in CONTAINERS]
    monkeypatch.delattr(ImageFile.ImageFile, "load")
    monkeypatch.delattr(Image.Image, "load")
    first = identities(*files)
    assert [type(found) for found in first] == [str] * len(files)
    monkeypatch.delattr(identity, "read_image")
    assert identities(*files) == first


@pytest.mark.parametrize("suffix", CONTAINERS)
def test_half_a_file_is_a_problem(tmp_path, suffix):
    file = tmp_path / f"a.{suffix}"
    noise = np.random.default_rng(0).integers(0, 256, (64, 64, 3), dtype=np.uint8)
    Image.fromarray(noise).save(file)
    os.truncate(file, file.stat().st_size // 2)
    (found,) = identities(file)
    assert found.file == str(file)
    assert "damaged" in found.cause


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.jpg", None, "no such file"),
        ("a.jpg", b"", "the file is empty"),
        ("a.nef", b"", "the file is empty"),
        ("a.jpg", b"<!DOCTYPE html>", "a web page"),
        ("a.jpg", b"version https://git-lfs.github.com/spec/v1", "git lfs pull"),
        ("a.jpg", b"\0\0\0\x18ftypmp42" + bytes(40), "a video"),
        ("a.jpg", b"\xff\x0a" + bytes(40), "JPEG XL"),
        ("a.jpg", b"plain words", "not a photo in a format that is read"),
        ("a.raf", b"FUJIFILM" + bytes(40), "upgrade rawpy"),
    ],
)
def test_each_kind_of_bad_file_has_its_cause(tmp_path, name, content, cause):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    assert cause in identities(tmp_path / name)[0].cause


@pytest.mark.filterwarnings("ignore")
@settings(max_examples=90, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.sampled_from(["JPEG", "PNG", "WEBP", "TIFF"]), st.floats(0, 1), st.binary(max_size=4))
def test_a_damaged_container_gives_an_identity_or_a_problem(tmp_path, kind, place, junk):
    whole = io.BytesIO()
    Image.new("RGB", (4, 4), "red").save(whole, kind)
    content, at = whole.getvalue(), int(place * whole.tell())
    (tmp_path / "a.jpg").write_bytes(content[:at] + junk + content[at + 2 :])
    (found,) = identities(tmp_path / "a.jpg")
    assert isinstance(found, Problem) or len(found) == 32


# A grey square as JPEG, PNG, WebP, TIFF and GIF, under the identity that it must keep.
RELEASED = {
    "d0a7ff3324e04029eb1ea9539baae2c5": (
        "/9j/4AAQSkZJRgABAQAAAQABAAD/2wBDAAgGBgcGBQgHBwcJCQgKDBQNDAsLDBkSEw8UHRofHh0aHBwgJC4nICIs"
        "IxwcKDcpLDAxNDQ0Hyc5PTgyPC4zNDL/wAALCAACAAIBAREA/8QAFAABAAAAAAAAAAAAAAAAAAAABf/EABQQAQAA"
        "AAAAAAAAAAAAAAAAAAD/2gAIAQEAAD8ACf/Z"
    ),
    "633bf5aa00624dd7237cf62a90578e49": (
        "iVBORw0KGgoAAAANSUhEUgAAAAIAAAACCAAAAABX3VL4AAAADklEQVR4nGNMZmBiYAAAAgEAZ7qo6aMAAAAASUVO"
        "RK5CYII="
    ),
    "949ebe7ee92c73cdc786428fdfc0c5fd": ("UklGRh4AAABXRUJQVlA4TBEAAAAvAUAAAAfQsY51rP+BiOh/AAA="),
    "96501bff63b1076c9087b0d32215ae93": (
        "SUkqAAgAAAAJAAABBAABAAAAAgAAAAEBBAABAAAAAgAAAAIBAwABAAAACAAAAAMBAwABAAAAAQAAAAYBAwABAAAA"
        "AQAAABEBBAABAAAAegAAABYBBAABAAAAAgAAABcBBAABAAAABAAAABwBAwABAAAAAQAAAAAAAABjY2Nj"
    ),
    "2e996b7e09ce5897f50817fe2f4840a3": (
        "R0lGODdhAgACAIEAAGNjYwAAAAAAAAAAACwAAAAAAgACAAAIBgABCAQQEAA7"
    ),
}


@pytest.mark.parametrize("released", RELEASED)
def test_identities_stay_as_they_were_released(tmp_path, released):
    (tmp_path / "a.jpg").write_bytes(base64.b64decode(RELEASED[released]))
    assert identities(tmp_path / "a.jpg") == [released]


@pytest.mark.parametrize("length", [*range(4), *range(2**18 - 12, 2**18 + 2), 2**19 + 7])
def test_a_jpegs_data_ends_at_its_first_end_marker(length):
    scan = b"\xff\xda\x00\x02" + (b"\xd9\xff\x00" * length)[:length]
    assert b"".join(jpeg_data(b"\xff\xd8" + scan + b"\xff\xd9.\xff\xd9")) == scan
    with pytest.raises(ValueError, match="cut short"):
        list(jpeg_data(b"\xff\xd8" + scan + b"\xff"))
