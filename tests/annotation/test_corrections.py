"""What a person deleted, rejected or typed is remembered, and is never written over."""

import csv
import os
import random

import pytest

from metaclassify.annotation.apply import KeywordEdit, apply_results, edit_keywords
from metaclassify.annotation.results import write_results
from metaclassify.annotation.results_reader import read_results
from metaclassify.collection import read_collection
from metaclassify.collection.answers import Answer, AnswerStore
from metaclassify.collection.identity import identify
from metaclassify.errors import InputError

MAINTAINED = {"immich": ["tags_list"], "darktable": ["subject", "hierarchy"]}


def answers_of(library):
    collection = read_collection(library.folder)
    ids = identify([photo.path for photo in collection.photos])
    found = AnswerStore(collection).read(collection.photos, ids)
    return {label: is_yes for (_, label), is_yes in found.items()}


@pytest.mark.parametrize("manager", MAINTAINED)
@pytest.mark.parametrize("start", ["its own fields", "all fields", "no sidecar"])
def test_a_keyword_deleted_in_a_manager_stays_deleted(library, manager, start):
    def keep(*words):
        library.sidecar(**dict.fromkeys(MAINTAINED[manager], words or None))

    library.photo()
    if start == "all fields":
        library.keywords("cat", "sea")
    else:
        keep("cat", "sea")
    if start == "no sidecar":
        library.photo(xmp=(library / "a.jpg.xmp").read_bytes())
        (library / "a.jpg.xmp").unlink()
    library.apply("dog", "sky")
    keep("sea", "sky")
    assert library.state() == (["sea"], ["sky"], ["dog"])
    library.apply("dog", "kite")
    assert library.state() == (["sea"], ["kite", "sky"], ["dog"])
    assert library.field(MAINTAINED[manager][0]) == ["sea", "sky", "kite"]
    library.undo()
    assert library.state()[1:] == ([], ["dog"])
    if start != "all fields":  # The other application's own field still has its cat.
        assert library.state()[0] == ["sea"]
    assert not library.apply("dog").changes


@pytest.mark.parametrize("record", [{}, {"record": None}], ids=["kept", "dropped"])
def test_deleting_the_only_keyword_counts_too(library, record):
    library.photo()
    library.apply("dog")
    library.sidecar(subject=None, hierarchy=None, tags_list=None, **record)
    assert library.state() == ([], [], ["dog"])


def test_a_lost_sidecar_and_a_dropped_field_are_no_deletions(library):
    library.photo()
    library.apply("dog")
    library.sidecar(tags_list=None, record=None)
    assert library.state() == ([], ["dog"], [])
    (library / "a.jpg.xmp").unlink()
    assert library.state() == ([], [], [])
    assert library.apply("dog").changes


def test_an_embedded_keyword_that_a_later_sidecar_lacks_was_deleted(library, exiftool):
    library.photo()
    library.apply("dog", "sky", embed=True)
    library.keywords("sky")
    assert library.state() == ([], ["sky"], ["dog"])
    assert not library.apply("dog", embed=True).changes[0].added


def test_the_pages_answers_are_recorded_and_a_rejected_keyword_is_taken_out(library):
    library.photo()
    library.apply("dog", "sky")
    saved = library.results({"a.jpg": ["sky", "cat"]}, answers={"Dog": False, "cat": True})
    planned = apply_results(saved, library.folder, dry_run=True)
    assert answers_of(library) == {}
    assert apply_results(saved, library.folder) == planned
    assert answers_of(library) == {"Dog": False, "cat": True}
    assert library.state() == ([], ["cat", "sky"], [])
    assert not library.apply("dog").changes


def test_a_no_reaches_a_photo_that_the_results_do_not_name(library):
    library.photo(), library.photo("b.jpg", quality=50)
    library.apply("dog")
    AnswerStore(read_collection(library.folder)).record([Answer("a.jpg", None, "dog", False)])
    apply_results(library.results({"b.jpg": ["cat"]}), library.folder)
    assert not (library / "a.jpg.xmp").exists()


def test_an_old_file_overturns_neither_a_later_no_nor_a_deletion(library):
    library.photo()
    saved = library.results({"a.jpg": ["dog", "cat"]}, answers={"dog": True, "cat": True})
    os.utime(saved, (1e9, 1e9))
    apply_results(saved, library.folder)
    library.keywords("cat")
    AnswerStore(read_collection(library.folder)).record([Answer("a.jpg", None, "cat", False)])
    apply_results(saved, library.folder)
    assert library.state() == ([], [], ["dog"])


def test_a_new_yes_brings_a_deleted_keyword_back(library):
    library.photo()
    library.apply("dog")
    library.keywords()
    (photo,) = read_collection(library.folder).photos
    assert not edit_keywords([KeywordEdit(photo, add=[("dog",)])]).changes
    apply_results(library.results({"a.jpg": ["dog"]}, answers={"dog": True}), library.folder)
    assert library.state() == ([], ["dog"], [])
    edit_keywords([KeywordEdit(photo, remove=["Dog"])])
    assert library.state() == ([], [], [])


def test_a_renamed_photo_is_found_by_its_identity(library):
    (identity,) = identify([str(library.photo("renamed.jpg"))])
    assert not apply_results(
        library.results({"a.jpg": ["dog"]}, id=identity), library.folder
    ).problems
    assert library.state("renamed.jpg") == ([], ["dog"], [])


@pytest.fixture
def edited(library, predicted, tmp_path):
    """Results for a photo that has a synonym of sea, with some cells as a person leaves them."""

    def edit(drop=(), **cells):
        (identity,) = identify([str(library.photo())])
        prediction = predicted("a.jpg", ["dog", "007", "sea"], id=identity, new=["dog", "007"])
        write_results([prediction], path := tmp_path / "results.csv")
        with path.open(encoding="utf-8-sig", newline="") as file:
            (row,) = csv.DictReader(file)
        row = {name: cell for name, cell in (row | cells).items() if name not in drop}
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([row, row.values()])
        return path

    return edit


@pytest.mark.parametrize(
    ("cells", "answers", "written"),
    [
        ({}, {}, ["007", "dog"]),
        ({"labels": "7;sea", "new": "7"}, {"dog": False}, ["007"]),
        ({"labels": "007;sea"}, {"dog": False}, ["007"]),
        ({"new": "007"}, {"dog": False}, ["007"]),
        ({"labels": "", "new": ""}, {"dog": False, "007": False, "sea": False}, []),
        ({"labels": "dog;007;sea;Pets|cat"}, {"cat": True}, ["007", "cat", "dog"]),
        ({"new": "DOG; 007; cat"}, {"cat": True}, ["007", "cat", "dog"]),
        ({"drop": ["suggested"]}, {}, ["007", "dog"]),
        ({"drop": ["suggested"], "labels": "007;sea"}, {"dog": False}, ["007"]),
        ({"drop": ["suggested"], "labels": "cat", "new": "cat"}, {"cat": True}, ["cat"]),
    ],
)
def test_edits_to_a_results_table_are_answers(library, edited, cells, answers, written):
    assert not apply_results(edited(**cells), library.folder).problems
    assert (answers_of(library), library.state()[1]) == (answers, written)


@pytest.mark.parametrize("label", ["CafÃ©", "æ\x9d±äº¬", "?eský ráj", "??"])
def test_a_label_that_a_spreadsheet_garbled_is_refused(edited, label):
    with pytest.raises(InputError, match=r"line 2: .* has lost its accents"):
        list(read_results(edited(labels=label)))


def test_a_csv_file_is_marked_as_utf8_for_excel(tmp_path, predicted):
    labels = ["Vögel", "São Tomé", "Å", "Where?"]
    write_results([predicted("a.jpg", labels)], path := tmp_path / "results.csv")
    assert path.read_bytes().startswith(b"\xef\xbb\xbfimage,")
    assert next(read_results(path)).keywords == tuple((label,) for label in labels)


@pytest.mark.parametrize("seed", range(12))
def test_any_history_leaves_the_users_keywords_as_the_user_left_them(library, seed):
    chance = random.Random(seed)
    fields = chance.choice([*MAINTAINED.values(), ["subject", "hierarchy", "tags_list"]])
    paths = {
        "dog": "Animals|dog",
        "cat": "Animals|cat",
        "sea": "sea",
        "Rome": "Italy|Rome",
        "sky": "sky",
    }
    mine, ours, deleted, history = set(), set(), set(), []

    def save():
        shown = [paths[word] for word in sorted(mine | ours)]
        spelled = {
            "subject": sorted(mine | ours),
            "hierarchy": shown,
            "tags_list": [path.replace("|", "/") for path in shown],
        }
        library.sidecar(**{name: spelled[name] or None for name in fields})

    library.photo()
    for _ in range(14):
        step, word = (
            chance.choice(["apply", "apply", "type", "delete", "delete", "undo"]),
            chance.choice(list(paths)),
        )
        history.append((step, word))
        if step == "apply":
            library.apply(paths[word])
            ours |= {word} - mine - deleted
        elif step == "undo":
            library.undo()
            ours.clear()
        elif step == "type" and word not in ours:
            mine.add(word)
            save()
        elif step == "delete" and word in mine | ours:
            deleted |= ours & {word}
            mine, ours = mine - {word}, ours - {word}
            save()
            library.apply()  # Until a run has seen it, typing the word again undoes it.
        assert library.state() == (sorted(mine), sorted(ours), sorted(deleted - mine)), (
            fields,
            history,
        )


def test_a_field_that_we_made_catches_up_with_the_users_new_keywords(library):
    library.photo()
    library.sidecar(subject=["sea"])
    library.apply("dog")
    library.sidecar(subject=["sea", "dog", "pier"])
    library.apply("sky")
    assert sorted(library.field("tags_list")) == ["dog", "pier", "sea", "sky"]
    library.undo()
    assert (library.field("subject"), library.field("tags_list")) == (["sea", "pier"], [])
