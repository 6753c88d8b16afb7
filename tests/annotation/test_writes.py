"""A write keeps all that a file is besides its keywords, and what others do to it meanwhile."""

import os
import subprocess
import threading

import pytest
from PIL import Image

from metaclassify.annotation.apply import apply_results
from metaclassify.keywords import edit
from metaclassify.keywords.ledger import LEDGER_NAME
from metaclassify.storage.locks import locked_folder

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs owners and permissions")

JUNE_2015 = 1433160000


@pytest.mark.parametrize("embed", [False, True])
def test_owner_group_permissions_and_attributes_stay(library, embed):
    photo = library.photo()
    file = photo if embed else library.keywords("sea")
    if os.geteuid() == 0:
        os.chown(file, 1234, 2345)
    file.chmod(0o660)
    try:
        os.setxattr(file, "user.xdg.tags", b"holiday")
    except AttributeError, OSError:
        pytest.skip("needs extended attributes")
    before = file.stat()
    library.apply("dog", embed=embed)
    after = file.stat()
    assert (after.st_uid, after.st_gid, after.st_mode) == (
        before.st_uid,
        before.st_gid,
        before.st_mode,
    )
    assert os.getxattr(file, "user.xdg.tags") == b"holiday"


def test_a_private_photo_gets_a_private_sidecar_and_ledger(library):
    library.photo().chmod(0o400)
    library.apply("dog")
    assert [(library / x).stat().st_mode & 0o777 for x in ("a.jpg.xmp", LEDGER_NAME)] == [0o600] * 2


def test_a_hard_link_is_never_parted(library, tmp_path):
    os.link(photo := library.photo(), tmp_path / "photo")
    os.link(sidecar := library.keywords("sea"), tmp_path / "sidecar")
    before = library.contents()
    (problem,) = apply_results(
        library.results({"a.jpg": ["dog"]}), library.folder, embed=True
    ).problems
    assert "hard link" in problem.cause
    assert library.contents() == before
    library.apply("dog")
    assert library.field("subject") == ["sea", "dog"]
    library.undo()
    assert library.field("subject") == ["sea"]
    assert sidecar.samefile(tmp_path / "sidecar") and photo.samefile(tmp_path / "photo")


@pytest.mark.parametrize(("application", "shift"), [(None, 0), ("photoprism", 2)])
def test_an_undated_photo_keeps_its_files_time(library, application, shift):
    os.utime(photo := library.photo(), (JUNE_2015, JUNE_2015))
    library.apply("dog", embed=True, application=application)
    library.undo()
    assert photo.stat().st_mtime == JUNE_2015 + shift


@pytest.mark.parametrize("name", ["a.jpg", "a.jpg.xmp", "a.xmp"])
@pytest.mark.parametrize("embed", [False, True])
def test_an_edit_during_the_write_is_kept(library, exiftool, monkeypatch, name, embed):
    library.photo()
    make_draft = edit.make_draft

    def save_meanwhile(*arguments):
        monkeypatch.setattr(edit, "make_draft", make_draft)
        exiftool("-XMP:Subject=mine", library / name)
        return make_draft(*arguments)

    monkeypatch.setattr(edit, "make_draft", save_meanwhile)
    library.apply("dog", embed=embed)
    assert library.state() == (["mine"], ["dog"], [])


def test_a_run_waits_for_the_folders_lock_whatever_its_cache(library):
    library.photo()
    run = threading.Thread(target=library.apply, args=["dog"])
    with locked_folder(library.folder):
        run.start()
        run.join(0.3)
        assert run.is_alive() and list(library.contents()) == ["a.jpg"]
    run.join()
    assert library.state() == ([], ["dog"], [])


def test_a_plain_jpeg_changes_in_its_xmp_alone_and_returns_to_the_byte(library, exiftool):
    exiftool("-Artist=Ann", "-IPTC:City=Rome", photo := library.photo(progressive=True))
    before = photo.read_bytes()
    library.apply("Animals|dog", embed=True)
    written = exiftool("-validate", "-all", photo)
    assert written["XMP-lr:HierarchicalSubject"] == ["Animals|dog"]
    assert "XMP" not in written.get("ExifTool:Warning", "")
    library.undo()
    assert photo.read_bytes() == before


def test_one_run_of_exiftool_does_all_other_photos(library, exiftool, monkeypatch):
    second = Image.new("RGB", (64, 64), "teal")
    stereo = library.photo("stereo.jpg", format="MPO", save_all=True, append_images=[second])
    motion = library.photo("100%d/motion.jpg")
    motion.write_bytes(motion.read_bytes() + b"a video")
    library.photo("misnamed.jpg", format="PNG")
    library.photo("damaged.png").write_bytes((library / "misnamed.jpg").read_bytes()[:-12])
    names = list(library.contents())
    runs, run = [], subprocess.run
    monkeypatch.setattr(subprocess, "run", lambda *x, **y: runs.append(x) or run(*x, **y))
    outcome = apply_results(library.results({x: [x] for x in names}), library.folder, embed=True)
    assert [os.path.basename(problem.file) for problem in outcome.problems] == ["damaged.png"]
    assert len(runs) == 1
    for name in set(names) - {"damaged.png"}:
        assert library.state(name) == ([], [name], [])
    assert motion.read_bytes().endswith(b"a video")
    with Image.open(stereo) as picture:
        picture.seek(1)
        assert picture.getpixel((0, 0))[0] < 5
