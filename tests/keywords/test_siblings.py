import os

import pytest

from metaclassify.errors import InputError
from metaclassify.keywords import Siblings
from metaclassify.keywords.stores import Stores


@pytest.fixture
def forgiving(tmp_path):
    """A folder whose files open under second spellings too, as on Windows and macOS."""

    def make(spellings):
        for listed, other in spellings.items():
            (tmp_path / listed).touch()
            if not (tmp_path / other).exists():
                os.link(tmp_path / listed, tmp_path / other)
        return Siblings(tmp_path, spellings)

    return make


@pytest.mark.parametrize(("stem", "other"), [("IMG", "img"), ("caf\xe9", "cafe\u0301")])
def test_a_sidecar_is_found_under_any_spelling_that_opens_it(forgiving, stem, other):
    siblings = forgiving({f"{stem}.jpg": f"{other}.jpg", f"{other}.xmp": f"{stem}.xmp"})
    assert siblings.by_stem(f"{stem}.jpg", ".xmp").name == f"{other}.xmp"
    assert Stores(siblings.folder / f"{other}.jpg", siblings).photo.name == f"{stem}.jpg"


def test_photos_that_differ_in_case_clash_where_case_does_not_count(forgiving):
    with pytest.raises(InputError, match=r"A\.png and a\.jpg clash"):
        forgiving({"a.jpg": "A.jpg", "A.png": "a.png"}).owns_stem("a.jpg")


def test_where_case_counts_another_spelling_is_another_file(photo, tmp_path):
    photo("a.jpg"), photo("A.png"), (tmp_path / "A.xmp").touch()
    if (tmp_path / "a.xmp").exists():
        pytest.skip("needs a file system in which case counts")
    siblings = Siblings(tmp_path, os.listdir(tmp_path))
    assert siblings.by_stem("a.jpg", ".xmp") is None
    assert siblings.owns_stem("A.png")
