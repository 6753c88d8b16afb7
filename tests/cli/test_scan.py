import json
import re

import pytest
from PIL import Image


@pytest.fixture
def table(tmp_path):
    for name, colour in {"a": "red", "b": "blue", "copy": "red"}.items():
        Image.new("RGB", (8, 8), colour).save(tmp_path / f"{name}.jpg")
    (tmp_path / "b.txt").write_text("東京, sea", encoding="utf-8")
    rows = ['a.jpg,"Sea;Smith, John",beach,train', "b.jpg,,,unlabelled", "copy.jpg,007,beach,test"]
    path = tmp_path / "photos.csv"
    path.write_text("\n".join(["image,tags,labels,split", *rows]), encoding="utf-8")
    return path


def words(output):
    return [re.sub(" +", " ", line.strip()) for line in output.splitlines()]


def test_counts_sources_labels_and_leaks(run, table):
    result = run("scan", table)
    assert result.exit_code == 0
    assert set(words(result.stdout)) >= {
        *("Photos 3", "With tags 3", "from table 2", "from text sidecar 1", "Labelled 2"),
        *("Sea 2", "beach 2 1 1", "a.jpg (train) = copy.jpg (test)"),
    }


def test_its_lines_are_a_source_that_reads_the_same(run, table):
    first, second = table.with_name("first.jsonl"), table.with_name("second.jsonl")
    run("scan", table, "-o", first)
    run("scan", first, "-o", second)
    assert json.loads(first.read_bytes().splitlines()[0]) == {
        "image": "a.jpg",
        "tags": ["Sea", "Smith, John"],
        "labels": ["beach"],
        "split": "train",
    }
    assert second.read_bytes() == first.read_bytes()


def test_names_every_bad_file_and_does_the_rest(run, table):
    (table.parent / "empty.jpg").touch()
    (table.parent / "a.jpg.xmp").write_text("<broken")
    result = run("scan", table.parent)
    assert result.exit_code == 3
    assert "empty.jpg" in result.stderr
    assert "a.jpg.xmp" in result.stderr
    assert {"Photos 4", "Files with problems 2"} <= set(words(result.stdout))


def test_options_reach_the_reader(run, table):
    assert "007 1 0 1" in words(run("scan", table, "--labels-column", "tags").stdout)
    vocabulary = table.with_name("terms.txt")
    vocabulary.write_text("ocean\n\t{sea}\n")
    assert "ocean 1 1 0" in words(run("scan", table, "--vocabulary", vocabulary).stdout)


def test_never_replaces_its_source(run, table):
    source = table.with_name("metadata.jsonl")
    source.write_text('{"file_name": "a.jpg"}')
    for arguments in ((source, "-o", source), (table.parent, "-o", source), (table, "-o", table)):
        assert run("scan", *arguments).exit_code == 2
    assert source.read_text() == '{"file_name": "a.jpg"}'


def test_context_is_counted_and_its_lines_read_the_same(run, table):
    table.write_text("image,date,lat,lon,city\na.jpg,2019-05-04,38.5,-9,Lisboa\nb.jpg,,0,0,\n")
    lines = table.with_name("read.jsonl")
    result = run("scan", table, "-o", lines)
    expected = {"With a capture time 1", "With a GPS position 1", "With place names 1"}
    assert set(words(result.stdout)) >= expected
    first = json.loads(lines.read_bytes().splitlines()[0])
    lines.write_text(json.dumps({key: first[key] for key in ("image", "taken", "gps", "places")}))
    assert set(words(run("scan", lines).stdout)) >= expected
