"""Each format of the undo record stays readable. Never make these archives again.

``undo-record-2.tar.xz`` holds what ``apply`` made of a photo with the keyword sea, which got
harbour and boat, lost boat in a photo manager, and then got gull.
"""

import re
import shutil
from pathlib import Path

import pytest

from metaclassify.collection import read_collection
from metaclassify.keywords.ledger import LEDGER_NAME
from metaclassify.keywords.record import FORMAT

STORED = {
    1: ("format-1.tar.xz", (), ("harbour",), ()),
    2: ("undo-record-2.tar.xz", ("sea",), ("harbour", "gull"), ("boat",)),
}


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
@pytest.mark.parametrize("lost", ["ledger", "property"])
def test_either_copy_is_enough_even_after_a_rename(tmp_path, run, number, lost):
    archive, tags, added, deleted = STORED[number]
    shutil.unpack_archive(Path(__file__).with_name(archive), tmp_path, filter="data")
    folder = tmp_path / "applied"
    (folder / "1.png").rename(folder / "pier.png")
    sidecar = (folder / "1.png.xmp").rename(folder / "pier.png.xmp")
    if lost == "ledger":
        (folder / LEDGER_NAME).unlink()
    else:
        sidecar.write_bytes(re.sub(b"<metaclassify:Added.*Added>", b"", sidecar.read_bytes()))
    (photo,) = read_collection(folder).photos
    assert (photo.tags, photo.added, photo.deleted) == (tags, added, deleted)
    assert run("undo", folder).exit_code == 0
    (photo,) = read_collection(folder).photos
    assert (photo.tags, photo.added, photo.deleted) == (tags, (), deleted)
