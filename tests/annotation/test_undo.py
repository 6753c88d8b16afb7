"""Undo removes exactly what was added, and only from the photo that it was added to."""

import json
import shutil

import pytest

from metaclassify.annotation.apply import apply_results, undo
from metaclassify.keywords.ledger import LEDGER_NAME


@pytest.fixture
def applied(library):
    """A photo with the user's keyword sea, and our dog."""
    library.photo()
    library.keywords("sea")
    library.apply("dog")
    return library


def test_another_photo_that_took_the_name_is_spared(applied):
    applied.move("a.jpg", "Best/a.jpg")
    applied.photo(quality=50)
    applied.keywords("sea", "dog")
    assert applied.state() == (["dog", "sea"], [], [])
    applied.undo()
    assert applied.field("subject") == ["sea", "dog"]
    assert applied.field("subject", "Best/a.jpg.xmp") == ["sea"]


def test_a_copy_of_the_picture_does_not_inherit_the_record(applied):
    shutil.copy(applied / "a.jpg", applied / "copy.jpg")
    applied.keywords("dog", name="copy.jpg.xmp")
    (applied / "a.jpg").unlink()
    applied.undo()
    assert applied.state("copy.jpg") == (["dog"], [], [])


def test_the_photos_other_sidecar_is_spared(applied):
    applied.keywords("dog", name="a.xmp")
    applied.undo()
    assert (applied.field("subject"), applied.field("subject", "a.xmp")) == (["sea"], ["dog"])


@pytest.mark.parametrize(("ours", "theirs"), [("Animals|dog", "dog"), ("dog", "Pets|dog")])
def test_the_same_word_elsewhere_in_the_hierarchy_is_spared(library, ours, theirs):
    library.photo()
    library.apply(ours)
    both = [ours, theirs]
    library.sidecar(hierarchy=both, tags_list=[x.replace("|", "/") for x in both])
    library.undo()
    assert (library.field("subject"), library.field("hierarchy")) == (["dog"], [theirs])


def test_a_keyword_typed_after_an_undo_in_another_folder_is_spared(applied):
    applied.move("a.jpg", "Best/a.jpg")
    assert undo(applied / "Best").changes
    applied.move("Best/a.jpg", "a.jpg")
    assert applied.state() == (["sea"], [], [])
    applied.keywords("sea", "dog")
    assert not applied.undo().changes


def test_a_keyword_typed_after_ours_was_deleted_is_spared(applied):
    applied.keywords("sea")
    applied.apply("dog")
    applied.keywords("sea", "dog")
    assert applied.state() == (["dog", "sea"], [], [])
    applied.undo()
    assert applied.field("subject") == ["sea", "dog"]


@pytest.mark.parametrize("damaged", [LEDGER_NAME, "a.jpg.xmp"])
def test_a_damaged_copy_of_the_record_does_not_block_the_other(applied, damaged):
    content = (applied / damaged).read_bytes().replace(b'"format"', b"?")
    (applied / damaged).write_bytes(content)
    applied.undo()
    assert applied.state() == (["sea"], [], [])
    assert (content in applied.contents().values()) == (damaged == LEDGER_NAME)


def test_copies_that_an_application_made_are_named(library, exiftool, caplog):
    photo = library.photo()
    library.apply("Animals|dog")
    library.sidecar(subject=["Animals", "dog"])
    exiftool("-IPTC:Keywords=dog", photo)
    before = photo.read_bytes()
    causes = {copy.cause for copy in library.undo().copies}
    assert causes == {"dog in IPTC", "animals in a.jpg.xmp"}
    assert "dog in IPTC" in caplog.text
    assert photo.read_bytes() == before


def test_a_killed_undo_is_finished_by_the_next_and_is_no_deletion(applied, monkeypatch):
    applied.sidecar(record=None)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):

        def interrupt(*arguments):
            raise KeyboardInterrupt

        patch.setattr("metaclassify.keywords.edit.commit", interrupt)
        applied.undo()
    assert applied.state() == (["sea"], ["dog"], [])
    applied.keywords("sea")  # As if the kill had come just after the write.
    assert applied.state() == (["sea"], [], [])
    applied.undo()
    assert LEDGER_NAME not in applied.contents()


def test_format_1_claims_nothing_for_a_file_that_has_changed(library):
    library.photo()
    library.keywords("dog")
    entry = {"sidecar": [["dog"]], "embedded": [], "fingerprint": "51010-8f3a6c0d91b27e45"}
    (library / LEDGER_NAME).write_text(json.dumps({"format": 1, "photos": {"a.jpg": entry}}))
    assert [copy.cause for copy in library.undo().copies] == ["dog in a.jpg.xmp"]
    assert LEDGER_NAME not in library.contents()
    assert library.field("subject") == ["dog"]


def test_nothing_is_written_inside_another_applications_package(library):
    photo = library.photo("Old.photoslibrary/a.jpg")
    results = library.results({"a.jpg": ["dog"]})
    for embed in (False, True):
        (problem,) = apply_results(results, photo, embed=embed).problems
        assert "another application" in problem.cause
    assert list(library.contents()) == ["Old.photoslibrary/a.jpg"]
