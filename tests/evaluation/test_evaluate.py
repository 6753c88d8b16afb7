import csv
import json
import logging
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import average_precision_score, recall_score
from toy import read_rows, scores_of, write_table

import metaclassify
from metaclassify.collection import read_collection
from metaclassify.collection.answers import Answer, AnswerStore
from metaclassify.collection.vocabulary import Vocabulary
from metaclassify.errors import InputError, OutputError

LABELS = ["blue", "green", "paris", "red", "rome"]


def truth_in(rows, labels):
    return np.array([[label in row["labels"] for label in labels] for row in rows])


def resized(row, path):
    Image.open(row["image"]).resize((64, 64), Image.Resampling.NEAREST).save(path)
    return row | {"image": str(path)}


def test_it_measures_the_scores_that_annotate_gives(trained, table):
    classifier, rows = trained(arch="visual"), read_rows(table)
    scores = scores_of(classifier.annotate(table))[4::5]
    expected = 100 * average_precision_score(truth_in(rows[4::5], classifier.labels), scores)
    evaluation = metaclassify.evaluate(classifier, table)
    assert evaluation.metrics["map_label"] == pytest.approx(expected)
    assert not evaluation.warnings and not evaluation.subsets


def test_without_splits_it_scores_neither_learned_photos_nor_their_copies(trained, table, tmp_path):
    rows, columns = read_rows(table), ["image", "tags", "labels"]
    unsplit = write_table(
        tmp_path / "a.csv", [*rows, resized(rows[0], tmp_path / "x.png")], columns
    )
    photos = metaclassify.evaluate(trained(), unsplit).photos
    assert [photo.name for photo in photos] == [row["image"] for row in rows[4::5]]
    with pytest.raises(InputError, match="learned from all"):
        metaclassify.evaluate(trained(), write_table(tmp_path / "b.csv", rows[:3], columns))


def test_copies_in_a_test_split_are_named_first_with_the_figure_without_them(
    run, trained, table, tmp_path
):
    trained(arch="visual").save(model := tmp_path / "visual.h5")
    clean, rows = metaclassify.evaluate(model, table).metrics, read_rows(table)
    copies = [resized(rows[n], tmp_path / f"{n}.png") for n in (0, 1, 2)]
    leaked = [row | {"split": "test"} for row in (*copies, rows[5])]
    source = write_table(tmp_path / "t.csv", rows[4::5] + leaked)
    files = ["--json", tmp_path / "m.json", "--report", tmp_path / "r.html"]
    result = run("eval", model, source, *files)

    written = json.loads((tmp_path / "m.json").read_text())
    (warning,) = next(iter(written.values()))
    assert "52 photos, the model learned from 1, and 3 are near copies" in warning
    assert f"{clean['map_label']:.1f} without them" in warning
    assert (written["photos"], written["without_copies"]["photos"]) == (52, 48)
    assert written["without_copies"]["map_label"] == pytest.approx(clean["map_label"])
    assert result.output.index(warning) < result.output.index("map_image")
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert page.index("visual.h5") < page.index(warning) < page.index("map_image")


def test_copies_of_photos_that_a_small_bank_lacks_are_found_too(trained, table, tmp_path):
    rows = read_rows(table)
    copies = [resized(rows[n], tmp_path / f"{n}.png") | {"split": "test"} for n in range(0, 50, 5)]
    source = write_table(tmp_path / "t.csv", rows + copies)
    evaluation = metaclassify.evaluate(trained(arch="visual", bank_size=10), source)
    assert evaluation.metrics["learned_or_copies"] == len(copies)


def test_the_protocol_comes_from_the_model(trained, table):
    classifier = trained(arch="ltn", epochs=2, protocol="whole")
    own, source, bank = (
        metaclassify.evaluate(classifier, table, pool=pool).scores
        for pool in (None, "source", "bank")
    )
    np.testing.assert_allclose(own, source, atol=1e-6)
    assert not np.allclose(own, bank, atol=1e-3)


def test_unknown_cells_are_not_scored(trained, table, tmp_path):
    rows, classifier = read_rows(table)[4::5], trained(arch="visual")
    cells = truth_in(rows, LABELS).astype(int)
    cells[np.random.default_rng(0).random(cells.shape) < 0.3] = -1
    flagged = [
        {"image": row["image"], **dict(zip(LABELS, flags, strict=True))}
        for row, flags in zip(rows, cells, strict=True)
    ]
    evaluation = metaclassify.evaluate(classifier, write_table(tmp_path / "t.csv", flagged))
    cells = cells[(cells >= 0).any(axis=1)]
    expected = [
        average_precision_score(truth[truth >= 0], scores[truth >= 0])
        for truth, scores in zip(cells.T, evaluation.scores.T, strict=True)
    ]
    assert evaluation.metrics["map_label"] == pytest.approx(100 * np.mean(expected))
    assert evaluation.metrics["known_pairs"] == (cells >= 0).sum()
    assert not evaluation.is_disputed[cells < 0].any()


def test_incomplete_keywords_are_explained_and_give_the_figures_that_hold(table, tmp_path, caplog):
    rows = read_rows(table)
    for row in rows[::2]:
        row["tags"] += ";" + row["labels"]
    source = write_table(tmp_path / "t.csv", rows, ["image", "tags", "split"])
    (terms := tmp_path / "terms.txt").write_text("\n".join(LABELS))
    classifier = metaclassify.train(source, vocabulary=terms, arch="visual")
    asked = rows[9::10]
    given = [
        {"image": x["image"], "label": "red", "answer": "yes" if "red" in x["labels"] else "no"}
        for x in asked
    ]
    answers = write_table(tmp_path / "answers.csv", given)
    evaluation = metaclassify.evaluate(classifier, source, answers=answers, top_k=2)

    assert "never written counts as an error" in evaluation.warnings[0]
    assert ("metaclassify", logging.WARNING, evaluation.warnings[0]) in caplog.record_tuples
    written = evaluation.subsets["written_keywords"].metrics
    expected = recall_score(truth_in(rows[4::10], LABELS), evaluation.chosen[::2], average="micro")
    assert written["recall_overall"] == pytest.approx(100 * expected)
    assert np.isnan([written[key] for key in ("precision_overall", "map_label", "map_image")]).all()
    expected = average_precision_score(truth_in(asked, ["red"]), evaluation.scores[1::2, 3])
    assert evaluation.subsets["answered"].metrics["map_label"] == pytest.approx(100 * expected)
    unanswered = metaclassify.evaluate(classifier, source)
    np.testing.assert_array_equal(unanswered.scores, evaluation.scores)
    evaluation.write_json(tmp_path / "m.json")
    assert "NaN" not in (tmp_path / "m.json").read_text()


def test_a_sources_own_answers_are_a_truth(trained, table, tmp_path):
    rows = read_rows(table)[4::5]
    source = write_table(tmp_path / "t.csv", rows, ["image", "tags"])
    with pytest.raises(InputError, match="no photo to score has labels"):
        metaclassify.evaluate(trained(), source)
    answers = [Answer(row["image"], None, "Red", "red" in row["labels"]) for row in rows[:20]]
    AnswerStore(read_collection(source)).record(answers)
    evaluation = metaclassify.evaluate(trained(), source)
    assert (evaluation.metrics["photos"], evaluation.metrics["labels_left_out"]) == (20, 4)
    assert evaluation.metrics["map_label"] > 95 and np.isnan(evaluation.metrics["map_image"])
    assert "seldom a random sample" in evaluation.warnings[0]


def test_flipped_labels_become_questions_whose_answers_mend_the_truth(run, model, table, tmp_path):
    rows = read_rows(table)[4::5]
    flipped = [row | {"labels": ";".join({*row["labels"].split(";")} ^ {"red"})} for row in rows]
    source, questions = write_table(tmp_path / "t.csv", flipped[:8] + rows[8:]), tmp_path / "q.csv"
    run("eval", model, source, "--questions", questions)
    asked = list(csv.DictReader(questions.read_text().splitlines()))
    assert {(x["image"], "red") for x in rows[:8]} <= {(x["image"], x["label"]) for x in asked}

    labels = {row["image"]: row["labels"] for row in rows}
    write_table(questions, [x | {"answer": x["label"] in labels[x["image"]]} for x in asked])
    mended = metaclassify.evaluate(model, source, answers=questions)
    np.testing.assert_array_equal(mended.truth, truth_in(rows, mended.labels))
    assert not mended.label_errors()
    with pytest.raises(OutputError, match="has been changed"):
        mended.write_questions(questions)


def test_known_and_new_events_are_scored_apart(trained, table, tmp_path):
    rows = read_rows(table)
    for number, row in enumerate(rows):
        is_new = row["split"] == "test" and number < 100
        row["date"] = f"{2001 if is_new else 2020}-01-{number // 20 + 1:02} 10:00:{number % 20:02}"
    evaluation = metaclassify.evaluate(trained(), write_table(tmp_path / "t.csv", rows))
    photos = {key: subset.metrics["photos"] for key, subset in evaluation.subsets.items()}
    assert photos == {"known_events": 28, "new_events": 20}
    assert "On the photos of new events" in evaluation.warnings[0]


def test_applying_the_suggestions_does_not_change_the_figures(table):
    collection = read_collection(table)
    casual = collection.with_photos(
        replace(x, tags=x.tags + x.labels * (x.row % 2), labels=None) for x in collection.photos
    )
    model = metaclassify.train(casual, vocabulary=Vocabulary.of(LABELS))
    pairs = zip(casual.photos, model.annotate(casual), strict=True)
    applied = casual.with_photos(replace(x, added=tuple(found.new)) for x, found in pairs)
    before, after = (metaclassify.evaluate(model, x).metrics for x in (casual, applied))
    assert after["precision_overall"] == before["precision_overall"] < 70
