import csv
import io
import json
import tracemalloc

import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from metaclassify.collection.tables.rows import read_table
from metaclassify.errors import InputError

quickly = settings(
    max_examples=60, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
cells = st.text("ab1 é東\u2028,;\t|\"'\n", max_size=8).map(str.strip)


def contents(path):
    table = read_table(path, ["image"])
    return [[row[column] for column in table.columns] for _, row in table]


@quickly
@given(st.lists(st.tuples(cells, cells), max_size=4), st.sampled_from(",;\t|"))
def test_reads_back_what_the_csv_module_wrote(write, body, delimiter):
    expected = [[f"{number}.jpg", *row] for number, row in enumerate(body)]
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([["image", "tags", "labels"], *expected])
    assert contents(write("t.csv", text.getvalue())) == expected


def test_a_tag_that_could_name_a_column_makes_no_header(write):
    path = write("t.csv", "image,tags\na.jpg,sea;image;dusk;pier\nb.jpg,sky\n")
    assert contents(path) == [["a.jpg", "sea;image;dusk;pier"], ["b.jpg", "sky"]]


@quickly
@given(st.lists(st.lists(cells, max_size=3), min_size=1, max_size=4))
def test_reads_back_json_lines(write, lists):
    lines = (json.dumps({"image": "a", "tags": tags}, ensure_ascii=False) for tags in lists)
    assert contents(write("t.jsonl", "\r\n\r\n".join(lines))) == [["a", tags] for tags in lists]


@quickly
@given(st.binary(max_size=40), st.sampled_from(["csv", "jsonl", "xlsx"]))
def test_junk_gives_rows_or_a_message_that_names_the_file(tmp_path, junk, suffix):
    path = tmp_path / f"t.{suffix}"
    path.write_bytes(b"image,tags\n" + junk)
    try:
        assert all("image" in row for _, row in read_table(path, ["image"]))
    except InputError as error:
        assert str(error).startswith(str(path))


@pytest.mark.parametrize(
    "text",
    [
        "Images\nexported, in May\n\nimage,tags\na.jpg,Café\n",
        "sep=;\r\nIMAGE;Tags\r\n;\r\na.jpg;Café\r\n;\r\n",
        "image,tags\ra.jpg,Café",
        ",image, tags,\n0,a.jpg, Café,\n",
        "image,tags\na.jpg,Café\nimage,tags\n",
        '[\n  {"image": "a.jpg",\n   "tags": "Café"}\n]',
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_the_ways_that_a_table_gets_saved(write, text, encoding):
    name = "t.json" if text.startswith("[") else "t.csv"
    assert contents(write(name, text, encoding)) == [["a.jpg", "Café"]]


def test_finds_the_sheet_with_the_table(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet()
    for row in (["Archive"], [], ["Image", "Tags"], ["a.jpg", 1984], ["b.jpg", "007"], ["c.jpg"]):
        sheet.append(row)
    book.save(tmp_path / "t.xlsx")
    assert contents(tmp_path / "t.xlsx") == [["a.jpg", "1984"], ["b.jpg", "007"], ["c.jpg", ""]]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("t.csv", "image,tags\na.jpg,sea,sky\n", "line 2: 3 cells under 2 columns"),
        ("t.csv", 'image,tags\na.jpg,"sea\nb.jpg,sky\n', "line 2: .* check the quotes"),
        ("t.csv", "image,tags,Tags\n", "2 columns are named 'tags'"),
        ("t.csv", "a.jpg,sea\n", "no column is named 'image'"),
        ("t.jsonl", '{"image": "a"}\n{"image": ', "line 2: not valid JSON"),
        ("t.jsonl", "[" * 100_000, "nested too deeply"),
        ("t.json", '[\n{"image": "a"},\n]', "line [23]: not valid JSON"),
        ("t.csv", "SQLite format 3", "a database"),
    ],
    ids=lambda value: value[:20],
)
def test_refusals_name_the_cause(write, name, text, cause):
    with pytest.raises(InputError, match=cause):
        contents(write(name, text))


def test_a_table_past_the_limit_is_refused(write):
    with pytest.raises(InputError, match="limit"):
        read_table(write("t.csv", "image\na.jpg\n"), ["image"], max_bytes=10)


@pytest.mark.parametrize(
    ("name", "header", "row"), [("t.csv", "image\n", "%s\n"), ("t.jsonl", "", '{"image": "%s"}\n')]
)
def test_rows_are_streamed(write, monkeypatch, name, header, row):
    monkeypatch.setattr("metaclassify.storage.text._SAMPLE_BYTES", 2**16)
    path = write(name, header + row % ("x" * 10_000) * 400)
    tracemalloc.start()
    try:
        assert sum(1 for _ in read_table(path, ["image"])) == 400
        assert tracemalloc.get_traced_memory()[1] < path.stat().st_size / 2
    finally:
        tracemalloc.stop()
