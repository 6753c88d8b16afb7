"""The API as a notebook or a service uses it."""

import io
import logging
import os
import pickle
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from toy import COLOURS, draw, read_rows, scores_of

import metaclassify
from metaclassify import MetaclassifyError
from metaclassify.collection import read_collection
from metaclassify.collection.answers import STORE_NAME


@pytest.fixture
def names():
    return metaclassify.from_names(COLOURS)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "Photos").mkdir()
    for number in range(9):
        draw(tmp_path / "Photos" / f"{number}.png", [COLOURS[number % 3]], number)
    return tmp_path / "Photos"


def forms_of(path):
    content = path.read_bytes()
    picture = Image.open(io.BytesIO(content)).convert("RGB")
    return [content, io.BytesIO(content), picture, np.asarray(picture), np.asarray(picture) / 255]


def test_a_photo_in_memory_scores_as_its_file(trained, names, folder):
    for classifier in (trained(), names):
        expected = scores_of([classifier.predict(folder / "1.png")] * 5)
        each = [classifier.predict(photo) for photo in forms_of(folder / "1.png")]
        np.testing.assert_allclose(scores_of(each), expected, atol=1e-6)
        together = classifier.annotate(forms_of(folder / "1.png"))
        np.testing.assert_allclose(scores_of(together), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("photo", "options", "message"),
    [
        (3, {}, "int is not a photo"),
        ([], {}, "give a list to annotate"),
        (np.zeros(12), {}, "one row of values"),
        (np.zeros((8, 8)), {"tags": 3}, "give a string or a list of strings"),
        (np.zeros((8, 8)), {"tags": b"sea"}, "give a string or a list of strings"),
        (np.zeros((8, 8)), {"top_k": 1.5}, "whole number"),
        (np.zeros((8, 8)), {"threshold": "high"}, "from 0 to 1"),
    ],
)
def test_bad_input_gets_a_clear_error(names, photo, options, message):
    with pytest.raises(MetaclassifyError, match=message):
        names.predict(photo, **options)


def test_an_empty_path_is_not_the_current_folder(names, folder, monkeypatch):
    monkeypatch.chdir(folder)
    with pytest.raises(MetaclassifyError, match="path is empty"):
        names.annotate("")


def test_missing_cells_are_no_tags(names, folder):
    assert names.predict(folder / "0.png", float("nan")).tags == []
    assert names.predict(folder / "0.png", ["sea", None, 2019]).tags == ["sea", "2019"]


def test_no_unrelated_folder_is_read_for_answers(names, folder, tmp_path, monkeypatch):
    for unrelated in (tmp_path / "work", tmp_path / "work" / "below", tmp_path / "Other"):
        unrelated.mkdir()
        (unrelated / STORE_NAME).write_text("Opening this would be an error.")
    monkeypatch.chdir(tmp_path / "work")
    photo, beside = folder / "0.png", draw(tmp_path / "beside.png", [], 0)
    content = photo.read_bytes()
    assert names.predict(content).labels == ["red"]
    frames = [pd.DataFrame({"image": [each]}) for each in (content, str(photo))]
    for source in ([content], [photo, content], [photo, beside], *frames):
        assert next(names.annotate(source)).labels == ["red"]


def test_a_new_sidecar_is_seen_at_once_in_a_folder_that_was_settled(names, folder, monkeypatch):
    later = time.time() + 60
    monkeypatch.setattr("time.time", lambda: later)
    assert names.predict(folder / "0.png").tags == []
    with monkeypatch.context() as patch:
        patch.setattr(os, "listdir", None)
        assert read_collection(folder / "1.png").photos[0].tags == ()
    (folder / "0.txt").write_text("harbour")
    assert names.predict(folder / "0.png").tags == ["harbour"]


def test_results_keep_a_frames_index_past_an_unreadable_photo(names, folder):
    photos = [folder / "0.png", b"no photo", folder / "2.png"]
    frame = pd.DataFrame({"image": photos}, index=[30, 20, 10])
    annotations = names.annotate(frame)
    scores = scores_of(annotations)
    results = annotations.to_frame()
    assert results["labels"].to_dict() == {30: ["red"], 10: ["blue"]}
    np.testing.assert_array_equal(results[[f"score:{x}" for x in COLOURS]], scores)
    assert names.annotate(photos).to_frame().index.tolist() == [0, 2]


def test_a_frame_of_pictures_trains_and_measures_as_its_table(trained, table):
    frame = pd.DataFrame(read_rows(table))
    frame["image"] = [Path(path).read_bytes() for path in frame["image"]]
    expected = metaclassify.evaluate(trained(), table).scores
    scores = metaclassify.evaluate(metaclassify.train(frame), frame).scores
    np.testing.assert_allclose(scores, expected, atol=1e-4)


@pytest.mark.parametrize("kind", ["trained", "loaded", "names", "fusion.h5", "ltwin.h5"])
def test_a_classifier_pickles_and_serves_threads(kind, trained, model, names, table, tmp_path):
    classifier = {"trained": trained(), "names": names}.get(kind)
    if kind.endswith(".h5"):
        archive = Path(__file__).parents[1] / "formats" / "format-1.tar.xz"
        shutil.unpack_archive(archive, tmp_path, filter="data")
        model = tmp_path / kind
    classifier, rows = classifier or metaclassify.load(model), read_rows(table)[:12]

    def scores(classifier, each=map):
        def predict(row):
            return classifier.predict(Path(row["image"]).read_bytes(), row["tags"].split(";"))

        return scores_of(each(predict, rows))

    expected = scores(classifier)
    with ThreadPoolExecutor(6) as threads:
        shared = scores(pickle.loads(pickle.dumps(classifier)), threads.map)
    np.testing.assert_allclose(shared, expected, atol=1e-6)


def test_a_choice_that_selects_nothing_says_so(run, model, table, names, folder, caplog):
    said = run("annotate", table, "--model", model, "--precision", "1").stderr
    assert "No score reached a precision of 1 on held-out photos, so no label is chosen" in said
    assert "No score reached" in run("eval", model, table, "--precision", "1").stderr
    assert "chosen" not in run("annotate", table, "--model", model, "--precision", "0.6").stderr
    best = scores_of(names.annotate(folder, threshold=1)).max()
    assert f"at a threshold of 1. The best score left out is {best:.3g}" in caplog.text


def test_labels_that_no_precision_chooses_are_named(trained, folder, caplog):
    classifier = trained()
    classifier = replace(classifier, calibration=classifier.calibration.except_for([0], []))
    classifier.predict(folder / "0.png", precision=1)
    assert f"these are not chosen: {', '.join(classifier.labels[1:])}." in caplog.text


@pytest.mark.parametrize(
    ("column", "cell", "is_said"),
    [("tags", "sea", False), ("caption", "A harbour", False), ("date", "2020-12-31", True)],
)
def test_photos_without_any_words_are_pointed_out(names, folder, caplog, column, cell, is_said):
    caplog.set_level("INFO", "metaclassify")
    names.annotate(pd.DataFrame({"image": [folder / "0.png"], column: [cell]}))
    assert ("No photo has tags" in caplog.text) == is_said


def test_saved_answers_reach_later_runs(names, folder, tmp_path):
    learner = names.learner(pd.DataFrame({"image": sorted(folder.iterdir())}))
    learner.answer(0, "Red", False)
    assert learner.save_answers() == folder / STORE_NAME
    assert names.predict(folder / "0.png").scores["red"] == 0

    learner = names.learner(folder)
    learner.answer(1, "blue", True)
    table = learner.save_answers(tmp_path / "answers.csv")
    assert sorted(table.read_text().split()[1:]) == ["0.png,red,no", "1.png,blue,yes"]
    learner.answer(0, "red", None)
    learner.save_answers()
    assert np.argwhere(names.learner(folder).answers != -1).tolist() == [[1, 2]]


def test_answers_about_photos_in_memory_need_a_table(names, folder, tmp_path):
    photos = [path.read_bytes() for path in sorted(folder.iterdir())]
    learner = names.learner(photos)
    learner.answer(1, "blue", True)
    with pytest.raises(MetaclassifyError, match="name a table"):
        learner.save_answers()
    table = learner.save_answers(tmp_path / "answers.csv")
    assert list(names.annotate(photos, answers=table))[1].scores["blue"] == 1


def test_slips_in_answers_are_named(names, folder, tmp_path, caplog):
    learner = names.learner(folder)
    for answer, message in [
        ((0, "gren", True), "use 'green', or"),
        ((9, "red", True), "below 9"),
        ((0, "red", "no"), "True, False or None"),
    ]:
        with pytest.raises(MetaclassifyError, match=message):
            learner.answer(*answer)
    (tmp_path / "answers.csv").write_text("image,label,answer\n0.png,gren,yes\n")
    names.annotate(folder, answers=tmp_path / "answers.csv")
    assert "The answers to 'gren' are not used" in caplog.text


def test_saving_leaves_the_callers_logging_unconfigured(trained, tmp_path, monkeypatch):
    monkeypatch.setattr(logging.root, "handlers", [])
    trained().save(tmp_path / "model.h5")
    assert logging.root.handlers == []
