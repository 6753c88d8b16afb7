import io
import struct

import numpy as np
import pytest
from PIL import Image, PngImagePlugin

from metaclassify.collection.identity import identify
from metaclassify.collection.images import is_image_file
from metaclassify.collection.photos import MemoryFile
from metaclassify.errors import Problem
from metaclassify.features.decode import open_photo

CODINGS = [{}, {"progressive": True}, {"restart_marker_blocks": 1}]


def encoded(kind, seed=0, **options):
    file = io.BytesIO()
    noise = np.random.default_rng(seed).integers(0, 256, (48, 64, 3), dtype=np.uint8)
    Image.fromarray(noise).save(file, kind, **options)
    return file.getvalue()


def pixels(content):
    return np.asarray(open_photo(MemoryFile("a", content), 64))


def identity(content):
    return identify([MemoryFile("a", content)])[0]


def with_segment(jpeg, marker, body):
    return jpeg[:2] + struct.pack(">BBH", 0xFF, marker, len(body) + 2) + body + jpeg[20:]


@pytest.mark.parametrize("coding", CODINGS)
@pytest.mark.parametrize("lost", [1, 2])
def test_a_jpeg_needs_no_end_marker(coding, lost):
    for seed in range(10):
        whole = encoded("JPEG", seed, **coding)
        assert isinstance(identity(whole[:-lost]), str)
        assert np.array_equal(pixels(whole[:-lost]), pixels(whole))


@pytest.mark.parametrize("coding", CODINGS)
def test_a_jpeg_that_has_lost_pixels_is_refused_wherever_it_was_cut(coding):
    whole = encoded("JPEG", **coding)
    cuts = [at for at in range(700, len(whole) - 20) if at % 23 == 0 or whole[at] == 0xFF]
    assert [at for at in cuts if not isinstance(identity(whole[:at]), Problem)] == []


def test_a_jpeg_with_unsound_exif_keeps_its_identity_and_its_orientation():
    exif = Image.Exif()
    exif[274] = 6
    # The resolution is stated as a byte, and has no unit.
    entries = struct.pack("<HHIIHHIIHHII", 274, 3, 1, 6, 282, 7, 1, 72, 296, 3, 1, 2)
    unsound = b"Exif\0\0II*\0" + struct.pack("<IH", 8, 3) + entries + bytes(4)
    odd, sound = with_segment(encoded("JPEG"), 0xE1, unsound), encoded("JPEG", exif=exif)
    assert identity(odd) == identity(sound)
    assert np.array_equal(pixels(odd), pixels(sound))


@pytest.mark.parametrize(
    ("marker", "body"),
    [(0xE0, b"JFIF\0"), (0xED, b"Photoshop 3.0\08BIM\4\4"), (0xEE, b"Adobe")],
    ids=["JFIF", "Photoshop", "Adobe"],
)
def test_a_jpeg_with_a_metadata_segment_that_is_cut_short(marker, body):
    odd = with_segment(encoded("JPEG"), marker, body)
    assert is_image_file(MemoryFile("a", odd))
    assert np.array_equal(pixels(odd), pixels(encoded("JPEG")))


def test_a_png_with_a_wrong_checksum_on_a_comment_and_no_end():
    info = PngImagePlugin.PngInfo()
    info.add_text("Comment", "right")
    odd = encoded("PNG", pnginfo=info).replace(b"right", b"wrong")[:-12]
    assert identity(odd) == identity(encoded("PNG"))
    assert np.array_equal(pixels(odd), pixels(encoded("PNG")))
