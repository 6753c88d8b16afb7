import csv
import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import openpyxl
import pytest

from metaclassify.collection import Collection, Photo, read_collection
from metaclassify.collection.answer_table import questions_csv
from metaclassify.collection.answers import FORMAT, STORE_NAME, Answer, AnswerStore
from metaclassify.collection.identity import identify
from metaclassify.errors import InputError, OutputError


@pytest.fixture
def folder(tmp_path, photo):
    for name in ("a.png", "trip/b.png", "trip/café.png", "=c.png"):
        photo(f"photos/{name}")
    return tmp_path / "photos"


def answers_of(source, table=None):
    collection = read_collection(source)
    photos = collection.photos
    found = AnswerStore(collection, table).read(photos, identify([x.path for x in photos]))
    return {(photos[place].name, label): is_yes for (place, label), is_yes in found.items()}


def record(source, *answers, table=None):
    store = AnswerStore(read_collection(source), table)
    store.record(Answer(image, None, label, is_yes) for image, label, is_yes in answers)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("image,label,answer\na.png,dog,yes\ntrip/café.png,dog,no\ntrip/b.png,cat,\n", "utf-8"),
        ("Image;Label;Answer\r\na.png;dog;WAHR\r\ntrip\\café.png;Dog; 0\r\n;;\r\n", "cp1252"),
        ("June\nanswer\tlabel\timage\nY\tdog\tA.PNG\nFALSE\tdog\ttrip/cafe\u0301.png\n", "utf-16"),
    ],
)
def test_a_table_is_read_as_spreadsheets_save_it(folder, write, text, encoding):
    table = write("answers.csv", text, encoding)
    assert answers_of(folder, table) == {("a.png", "dog"): True, ("trip/café.png", "dog"): False}
    assert AnswerStore(read_collection(folder), table).labels() == ["dog"]


def test_a_later_table_outranks_an_earlier_one(folder, write):
    first = write("1.csv", "image,label,answer\na.png,dog,yes\na.png,cat,yes\n")
    second = write("2.csv", "image,label,answer\na.png,Dog,no\na.png,cat,\n")
    assert answers_of(folder, [first, second]) == {("a.png", "dog"): False, ("a.png", "cat"): True}


def test_a_workbook_is_read_but_not_written_to(folder, tmp_path):
    book = openpyxl.Workbook()
    for row in (["image", "label", "answer"], ["a.png", 2008, True], ["trip/b.png", "dog", 0]):
        book.active.append(row)
    book.save(table := tmp_path / "answers.xlsx")
    assert answers_of(folder, table) == {("a.png", "2008"): True, ("trip/b.png", "dog"): False}
    with pytest.raises(OutputError, match="only in CSV"):
        record(folder, ("a.png", "cat", True), table=table)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a.png,dog,maybe", "line 2: 'maybe' is not an answer"),
        ("a.png,,yes", "line 2: an answer needs an image and a label"),
        ("a.png,dog,yes\nA.png,Dog,no", "lines 2 and 3: 'Dog' is both yes and no"),
        ("z.png,dog,yes", "line 2: z.png is not in"),
    ],
)
def test_a_doubtful_row_is_named_with_its_line(folder, write, rows, message):
    with pytest.raises(InputError, match=message):
        answers_of(folder, write("answers.csv", f"image,label,answer\n{rows}\n"))


def test_a_removed_photo_is_named_and_the_other_answers_count(folder, write, caplog):
    table = write("answers.csv", "image,label,answer\na.png,dog,yes\ngone.png,dog,no\n")
    assert answers_of(folder, table) == {("a.png", "dog"): True}
    assert "gone.png (line 3)" in caplog.text


def test_recording_keeps_every_other_cell(folder, write):
    rows = 'My list\nimage;label;answer;note\na.png;Dog;;"one; two"\ngone.png;dog;Y;é\n=c.png;x;n\n'
    table = write("answers.csv", rows, "cp1252")
    news = ("a.png", "dog", True), ("trip/b.png", "=1+1", False), ("=c.png", "x", None)
    record(folder, *news, table=table)
    assert table.read_text("utf-8-sig").splitlines() == [
        "My list",
        "image;label;answer;note",
        'a.png;Dog;yes;"one; two"',
        "gone.png;dog;Y;é",
        "=c.png;x;;",
        "trip/b.png;'=1+1;no;",
    ]
    assert answers_of(folder, table) == {("a.png", "Dog"): True, ("trip/b.png", "=1+1"): False}


def test_questions_stay_text(folder, tmp_path):
    table = tmp_path / "questions.csv"
    table.write_bytes(questions_csv([("=c.png", "@home"), ("trip/café.png", "dog")]))
    assert table.read_bytes().startswith(b"\xef\xbb\xbf")
    assert list(csv.reader(table.read_text("utf-8-sig").splitlines()))[1] == [
        "'=c.png",
        "'@home",
        "",
    ]
    assert answers_of(folder, table) == {}
    record(folder, ("=c.png", "@home", True), table=table)
    assert answers_of(folder, table) == {("=c.png", "@home"): True}


def test_answers_follow_photos_that_are_renamed_and_moved(folder, photo):
    assert answers_of(folder) == {}
    assert not (folder / STORE_NAME).exists()
    record(folder, ("a.png", "dog", True), ("trip/b.png", "Dog", False), ("a.png", "cat", True))
    record(folder, ("a.png", "CAT", None))
    (folder / "a.png").rename(folder / "trip/z.png")
    photo("photos/a.png", format="JPEG")
    found = answers_of(folder.rename(folder.with_name("moved")))
    assert {(name, label.lower()): x for (name, label), x in found.items()} == {
        ("trip/z.png", "dog"): True,
        ("trip/b.png", "dog"): False,
    }


def test_the_latest_answer_holds_in_every_part_of_an_archive(folder):
    record(folder, ("trip/b.png", "dog", True), ("a.png", "cat", True))
    assert answers_of(folder / "trip") == {("b.png", "dog"): True}
    assert AnswerStore(read_collection(folder / "trip")).labels() == ["dog"]
    record(folder / "trip/b.png", ("b.png", "dog", False))
    shutil.move(folder / "trip/b.png", folder)
    shutil.move(folder / "trip/café.png", folder)
    assert answers_of(folder) == {("b.png", "dog"): False, ("a.png", "cat"): True}
    record(folder, ("b.png", "dog", None))
    assert answers_of(folder) == {("a.png", "cat"): True}


def test_an_answer_from_the_past_overturns_no_later_one(folder):
    record(folder, ("a.png", "dog", False))
    old = [Answer("a.png", None, label, True) for label in ("dog", "cat")]
    AnswerStore(read_collection(folder)).record(old, given_at=1e9)
    assert answers_of(folder) == {("a.png", "dog"): False, ("a.png", "cat"): True}


@pytest.mark.parametrize("name", [None, "answers.csv"])
def test_writers_at_once_lose_nothing(folder, tmp_path, name):
    table = name and tmp_path / name
    collection = read_collection(folder)

    def answer(label):
        AnswerStore(collection, table).record([Answer("a.png", None, str(label), True)])

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(answer, range(12)))
    assert len(answers_of(folder, table)) == 12


def test_a_writer_that_is_killed_leaves_the_earlier_answers(folder):
    record(folder, ("a.png", "dog", True))
    dying = """
import os, sqlite3, sys
store = sqlite3.connect(sys.argv[1])
store.execute("PRAGMA cache_size = 1")
store.execute("DELETE FROM answers")
store.executemany("INSERT INTO answers VALUES (?, 'x', 'x', 1, '', 0)", zip(range(9999)))
os._exit(0)"""
    subprocess.run([sys.executable, "-c", dying, folder / STORE_NAME], check=True)
    assert (folder / f"{STORE_NAME}-journal").exists()
    assert answers_of(folder) == {("a.png", "dog"): True}


def test_a_damaged_or_newer_store_is_refused_and_left_alone(folder):
    record(folder, ("a.png", "dog", True))
    sqlite3.connect(folder / STORE_NAME).execute(f"PRAGMA user_version = {FORMAT + 1}").close()
    with pytest.raises(InputError, match="newer metaclassify"):
        answers_of(folder)
    (folder / STORE_NAME).write_text("not a database")
    with pytest.raises(OutputError, match="store of answers cannot be used"):
        record(folder, ("a.png", "dog", False))
    assert (folder / STORE_NAME).read_text() == "not a database"


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_a_store_of_every_released_format_opens(tmp_path, number):
    archive = Path(__file__).parents[1] / "formats" / f"answers-{number}.tar.xz"
    shutil.unpack_archive(archive, tmp_path, filter="data")
    photos = [Photo(name, str(tmp_path / name)) for name in ("a.jpg", "b.jpg")]
    found = AnswerStore(Collection(tmp_path, photos, home=tmp_path)).read(
        photos, ["a" * 32, "b" * 32]
    )
    assert found == {(0, "Dog"): True, (1, "Dog"): False, (1, "café"): True}
