import numpy as np
import pytest
from PIL import Image
from toy import draw, read_rows, scores_of, write_table

import metaclassify
from metaclassify.classifier import source_scores
from metaclassify.errors import InputError, SettingsError


@pytest.fixture
def photo(tmp_path):
    return draw(tmp_path / "new.png", ["red"], 999)


@pytest.mark.parametrize("options", [{}, {"arch": "ltwin", "epochs": 12}])
def test_order_batch_size_and_company_change_nothing(
    trained, table, tmp_path, monkeypatch, options
):
    classifier, rows = trained(**options), read_rows(table)
    scores = scores_of(classifier.annotate(table))
    monkeypatch.setattr(source_scores, "BATCH_SIZE", 7)
    some = scores_of(classifier.annotate(write_table(tmp_path / "some.csv", rows[::-5])))
    np.testing.assert_allclose(some, scores[::-5], atol=1e-5)
    one = classifier.predict(rows[3]["image"], rows[3]["tags"].split(";")[::-1])
    np.testing.assert_allclose(scores_of([one])[0], scores[3], atol=1e-5)


def test_neither_a_training_photo_nor_its_export_votes_for_it(trained, table, tmp_path):
    classifier, row = trained(), read_rows(table)[0]
    Image.open(row["image"]).resize((64, 64), Image.Resampling.NEAREST).save(tmp_path / "big.png")
    original = classifier.predict(row["image"], row["tags"].split(";"))
    export = classifier.predict(tmp_path / "big.png", original.tags)
    assert export.id != original.id
    assert original.id not in {x.id for x in original.neighbours + export.neighbours}

    # The photo's own labels in the bank are turned over, and neither score moves.
    classifier.save(tmp_path / "model.h5")
    tampered = metaclassify.load(tmp_path / "model.h5")
    tampered.bank.votes[tampered.bank.voters.photos.ids == original.id.encode()] ^= 1
    for before in (original, export):
        assert tampered.predict(before.path, before.tags).scores == pytest.approx(before.scores)


def test_one_string_is_one_tag_and_none_reads_the_sidecar(trained, photo):
    assert trained().predict(photo, tags="beach").tags == ["beach"]
    photo.with_suffix(".txt").write_text("louvre, seine")
    assert sorted(trained().predict(photo).labels) == ["paris", "red"]


def test_a_label_on_the_photo_is_not_new(trained, photo):
    prediction = trained().predict(photo, ["RED", "louvre", "seine"])
    assert (sorted(prediction.labels), prediction.new) == (["paris", "red"], ["paris"])


def test_reasons_are_what_the_score_loses_without_them(trained, photo):
    prediction = trained().predict(photo, ["noise1", "forum"], top_k=2, reasons=True)
    tag, effect = prediction.reasons["rome"].tags[0]
    without = trained().predict(photo, ["noise1"]).scores["rome"]
    assert (tag, effect) == ("forum", pytest.approx(prediction.scores["rome"] - without, abs=1e-5))
    assert all("rome" in x.labels for x in prediction.neighbours if "forum" in x.shared_tags)


def test_a_neighbour_is_a_reason_for_a_model_that_has_nothing_else(trained, photo):
    classifier = trained(arch="ltn", epochs=12)
    prediction = classifier.predict(photo, ["forum"], threshold=0, reasons=True)
    named = [x for reason in prediction.reasons.values() for x, _ in reason.neighbours]
    assert named
    assert set(named) <= set(prediction.neighbours)


def test_ways_to_choose(trained, photo):
    assert len(trained().predict(photo, top_k=3).labels) == 3
    assert trained().predict(photo, top_k=3, threshold=0.9).labels == ["red"]
    with pytest.raises(SettingsError):
        trained().predict(photo, threshold=0.5, precision=0.9)


def test_foreign_tags_find_neighbours_in_the_source_and_those_bring_no_labels(trained, tmp_path):
    rows = [
        {"image": draw(tmp_path / f"{x}.png", [], 500 + x), "tags": "foreign", "labels": "red"}
        for x in range(4)
    ]
    table = write_table(tmp_path / "foreign.csv", rows)
    assert next(trained().annotate(table)).neighbours == []
    for pool in ("source", "both"):
        neighbours = next(trained().annotate(table, pool=pool)).neighbours
        assert [(x.labels, x.shared_tags) for x in neighbours] == [((), ("foreign",))] * 3


def test_predicting_in_a_loop_builds_and_traces_nothing(trained, photo, monkeypatch):
    classifier = trained()
    for _ in range(2):
        classifier.predict(photo, ["louvre"])
    traces = classifier.model.predict_function
    monkeypatch.setattr("metaclassify.neighbours.pool.JaccardIndex", None)
    assert "paris" in classifier.predict(photo, ["seine", "eiffel"]).labels
    assert classifier.model.predict_function is traces


def test_a_missing_or_broken_photo_is_an_error(trained, tmp_path):
    (tmp_path / "empty.jpg").touch()
    for name in ("empty.jpg", "gone.jpg"):
        with pytest.raises(InputError, match=name):
            trained().predict(tmp_path / name)


@pytest.mark.parametrize("options", [{}, {"arch": "ltwin", "epochs": 12}], ids=["fusion", "ltwin"])
def test_a_loop_of_predictions_builds_no_index_and_traces_no_graph(
    trained, table, options, monkeypatch
):
    classifier, photos = trained(**options), table.parent / "photos"
    for number, tags in enumerate([["seine"], ["unseen"], ["seine", "forum", "noise1"]]):
        classifier.predict(photos / f"{number}.png", tags)
    monkeypatch.setattr("metaclassify.neighbours.pool.JaccardIndex", None)
    monkeypatch.setattr("keras.layers.Dense.call", None)
    for number, tags in enumerate([["tiber"], [], ["desk", "noise2"]], start=5):
        assert classifier.predict(photos / f"{number}.png", tags).scores


def test_what_is_no_photo_or_source_is_named(trained, table):
    for photo, cause in [(np.zeros((3, 8, 8)), "height, width"), (table.parent, "use annotate")]:
        with pytest.raises(metaclassify.MetaclassifyError, match=cause):
            trained().predict(photo)
