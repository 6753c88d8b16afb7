"""Learning from names, incomplete keywords and answers, with a model and without."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from toy import COLOURS, read_rows, scores_of, write_table

import metaclassify
from metaclassify.collection import read_collection
from metaclassify.collection.vocabulary import Vocabulary


@pytest.fixture
def archive(table):
    """Makes the toy photos an archive in which a share of the red ones have a private keyword."""
    collection = read_collection(table)
    is_red = np.array(["red" in photo.labels for photo in collection.photos])

    def keyworded(share):
        written = is_red & (np.random.default_rng(0).random(len(is_red)) < share)
        photos = (
            replace(photo, tags=photo.tags + ("granny",) * int(x), labels=None, split=None)
            for photo, x in zip(collection.photos, written, strict=True)
        )
        return collection.with_photos(photos), is_red, written

    return keyworded


def f1(chosen, truth):
    return 2 * (chosen & truth).sum() / (chosen.sum() + truth.sum())


def test_a_casual_keyword_spreads_to_the_photos_that_lack_it(archive):
    source, is_red, written = archive(0.4)
    model = metaclassify.train(source, vocabulary=Vocabulary.of("granny"))
    for classifier in (metaclassify.from_names("granny"), model):
        new = np.array([bool(x.new) for x in classifier.annotate(source)])
        assert f1(new, is_red & ~written) > 0.75
    assert model.history["labels"]["granny"]["coverage"] == pytest.approx(0.4, abs=0.15)


def test_a_careful_archivists_missing_keyword_is_a_no_until_a_photo_is_new(archive):
    source, is_red, _ = archive(1)
    unseen = [replace(x, tags=()) if row < 40 else x for row, x in enumerate(source.photos)]
    learner = metaclassify.from_names("granny").learner(source.with_photos(unseen))
    new = learner.chosen[:, 0] & ~learner.carried[:, 0]
    assert not new[40:].any()
    assert f1(new[:40], is_red[:40]) > 0.9


def test_a_keyword_that_nothing_explains_lands_on_no_other_photo(table):
    collection = read_collection(table)
    lucky = np.random.default_rng(1).random(len(collection)) < 0.3
    photos = (
        replace(x, tags=("canon",) * int(y)) for x, y in zip(collection.photos, lucky, strict=True)
    )
    predictions = metaclassify.from_names("canon").annotate(collection.with_photos(photos))
    assert sum(bool(x.new) for x in predictions) <= 10


def test_annotating_never_reads_a_labels_column(table, tmp_path):
    rows = read_rows(table)
    bare = write_table(tmp_path / "bare.csv", rows, ["image", "tags"])
    whole = write_table(tmp_path / "whole.csv", rows)
    names = metaclassify.from_names(COLOURS)
    np.testing.assert_array_equal(scores_of(names.annotate(bare)), scores_of(names.annotate(whole)))


def test_questions_teach_a_label_whose_name_says_nothing_and_none_is_asked_twice(archive):
    source, is_red, _ = archive(0)
    learner, asked = metaclassify.from_names("granny").learner(source), []
    before = learner.estimate("granny")
    for _ in range(6):
        for row in learner.questions("granny", 5):
            learner.answer(row, "Granny", is_red[row])
            asked.append(row)
    after = learner.estimate("granny")
    assert len(set(asked)) == after.answers == 30 > before.answers
    assert f1(learner.chosen_for("granny"), is_red) > 0.9
    assert (learner.chosen_for("granny") == learner.chosen[:, 0]).all()
    assert after.precision_interval[0] <= is_red[learner.chosen[:, 0]].mean()


def test_an_answer_is_final_and_can_be_withdrawn(trained, table):
    learner = trained().learner(table)
    before, column = learner.probabilities, learner.labels.index("red")
    best, worst = before[:, column].argmax(), before[:, column].argmin()
    learner.answer(best, "red", False)
    learner.answer(worst, "red", True)
    rejected, accepted = learner.predictions([best, worst])
    assert "red" not in rejected.labels
    assert "red" in accepted.new
    for row in (best, worst):
        learner.answer(row, "red", None)
    np.testing.assert_array_equal(learner.probabilities, before)


def test_a_label_can_join_a_model(trained, table):
    learner = trained().learner(table)
    learner.add_label("greenish")
    assert f1(learner.chosen_for("greenish"), learner.chosen_for("green")) > 0.9


def test_the_commands_ask_and_then_learn_from_the_table(run, table, tmp_path):
    rows = read_rows(table)
    source = write_table(tmp_path / "bare.csv", rows, ["image", "tags"])
    is_red, given = {row["image"]: "red" in row["labels"] for row in rows}, []
    for name in ("q1.csv", "q2.csv", "q3.csv"):
        path = tmp_path / name
        result = run("ask", source, "--labels", "granny", "-n", 12, *given, "-o", path)
        assert "expected precision" in result.stdout
        asked = read_rows(path)
        assert [row["answer"] for row in asked] == [""] * 12
        write_table(path, [x | {"answer": "Yes" if is_red[x["image"]] else "no"} for x in asked])
        given += ["--answers", path]
    assert run("train", source, *given, "-o", tmp_path / "m.h5").exit_code == 0

    model, truth = metaclassify.load(tmp_path / "m.h5"), np.array([*is_red.values()])
    assert (model.labels, model.by_name) == (["granny"], [])
    saved = scores_of(model.annotate(source))[:, 0]
    assert f1(saved >= model.calibration.thresholds[0], truth) > 0.9
    logits = model.model.predict(model.inputs(source), verbose=0)
    np.testing.assert_allclose(model.calibration.probabilities(logits)[:, 0], saved, atol=1e-4)
    live = scores_of(metaclassify.from_names("granny").annotate(source, answers=given[1::2]))[:, 0]
    is_open = (live > 0) & (live < 1)
    np.testing.assert_allclose(saved[is_open], live[is_open], atol=0.02)


def test_train_and_scan_find_the_keywords_worth_learning(run, archive, tmp_path):
    source, _, _ = archive(0.5)
    rows = [
        {"image": photo.path, "tags": ";".join([*photo.tags, "2008", "Canon EOS"][: 4 + row % 3])}
        for row, photo in enumerate(source.photos)
    ]
    table = write_table(tmp_path / "archive.csv", rows)
    unmeasured = run("scan", table).stdout.partition("worth learning")[2]
    assert "granny" in unmeasured
    assert "2008" not in unmeasured
    assert metaclassify.train(table).labels == ["granny"]
    _, measured = run("scan", table).stdout.partition("worth learning")[2].splitlines()
    assert measured.split()[::2] == ["granny", "well"]


def test_unknown_cells_are_not_noes(table, tmp_path):
    rows = [
        {"image": row["image"], **{x: int(x in row["labels"]) for x in COLOURS}}
        for row in read_rows(table)
    ]
    patchy = [row | {"red": -1} if number % 3 else row for number, row in enumerate(rows)]
    model = metaclassify.train(write_table(tmp_path / "patchy.csv", patchy))
    chosen = np.array(["red" in x.labels for x in model.annotate(table)])
    assert f1(chosen, np.array([row["red"] == 1 for row in rows])) > 0.95


def test_a_model_that_saw_only_red_and_green_photos_calls_blue_ones_neither(table):
    collection = read_collection(table)

    def only(*colours):
        photos = (
            replace(x, labels=(*{*x.labels} & {*COLOURS},), tags=()) for x in collection.photos
        )
        return collection.with_photos(x for x in photos if x.labels in [*zip(colours)])

    model = metaclassify.train(only("red", "green"))
    assert not any(x.labels for x in model.annotate(only("blue")))
    assert all(x.labels == ["red"] for x in model.annotate(only("red")))


def test_learning_on_the_spot_needs_no_tensorflow(table):
    code = """
import sys, toy, metaclassify, metaclassify.encoders
metaclassify.encoders.BACKBONES["clip-b32"] = toy.ToyBackbone()
learner = metaclassify.from_names(["louvre", "red"]).learner(sys.argv[1])
learner.answer(learner.questions("red")[0], "red", True)
assert learner.chosen.any() and not {"tensorflow", "keras"} & {*sys.modules}
"""
    tests = Path(__file__).parents[1]
    subprocess.run([sys.executable, "-c", code, table], cwd=tests, check=True)
