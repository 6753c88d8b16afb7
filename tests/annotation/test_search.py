import json
import shutil

import numpy as np
import pytest
from sklearn.metrics.pairwise import cosine_similarity
from toy import ToyBackbone, draw, read_rows

import metaclassify
from metaclassify.collection import read_collection
from metaclassify.features.extract import extract


def test_a_phrase_finds_what_photos_show(table):
    truth = {row["image"]: row["labels"].split(";") for row in read_rows(table)}
    matches = metaclassify.search(table, "something green", n=15)
    assert len(matches) == 15
    assert all("green" in truth[match.path] for match in matches)


def test_a_keyword_puts_a_photo_before_its_copy(tmp_path):
    shutil.copy(draw(tmp_path / "a.png", ["red"], 0), tmp_path / "b.png")
    (tmp_path / "b.txt").write_text("Aunt May\n")
    assert [match.image for match in metaclassify.search(tmp_path, "aunt may")] == [
        "b.png",
        "a.png",
    ]


def test_likeness_is_the_cosine_and_leaves_out_the_photo_itself(table, tmp_path):
    found = extract(read_collection(table).photos, ToyBackbone())
    cosines = cosine_similarity(np.float32(found.blocks["features"]))[7]
    nearest = np.argsort(-cosines)[1:4]
    for like in ("photos/7.png", shutil.copy(table.parent / "photos/7.png", tmp_path / "x.png")):
        matches = metaclassify.search(table, like=like, n=3)
        assert [match.image for match in matches] == [f"photos/{row}.png" for row in nearest]
        assert [match.score for match in matches] == pytest.approx(cosines[nearest], abs=1e-4)


def test_the_command_writes_the_same_lines_to_a_file_and_a_pipe(table, run, tmp_path):
    piped = run("search", table, "blue", "-n", 4).stdout
    assert run("search", table, "blue", "-n", 4, "-o", tmp_path / "found.jsonl").exit_code == 0
    assert (tmp_path / "found.jsonl").read_text() == piped
    assert list(map(json.loads, piped.splitlines())) == [
        {"image": x.image, "score": x.score} for x in metaclassify.search(table, "blue", n=4)
    ]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "either by a phrase"),
        ([" "], "either by a phrase"),
        (["red", "--like", "7.png"], "either by a phrase"),
        (["--like", "missing.png"], "missing.png: not one photo"),
        (["red", "-o", "found.csv"], "end the name in .jsonl"),
    ],
)
def test_a_wrong_search_gets_one_clear_error(table, run, words, message):
    result = run("search", table, *words)
    assert result.exit_code and message in result.stderr
