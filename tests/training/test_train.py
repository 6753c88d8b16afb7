import logging
import re
import shutil

import numpy as np
import pytest
from toy import read_rows, scores_of, write_table

import metaclassify
from metaclassify.errors import InputError, SettingsError
from metaclassify.framework import keras
from metaclassify.metrics import average_precisions

QUICK = {"arch": "ltn", "epochs": 2}


@pytest.fixture
def rows(table):
    return read_rows(table)


@pytest.mark.parametrize("options", [{}, {**QUICK, "protocol": "whole"}])
def test_test_labels_and_the_tables_order_change_no_byte(trained, rows, tmp_path, options):
    changed = [row | {"labels": "red;made up"} if row["split"] == "test" else row for row in rows]
    other = metaclassify.train(write_table(tmp_path / "other.csv", changed[::-1]), **options)
    other.save(tmp_path / "other.h5")
    trained(**options).save(tmp_path / "model.h5")
    assert (tmp_path / "other.h5").read_bytes() == (tmp_path / "model.h5").read_bytes()


def test_another_seed_is_another_model(trained):
    first, second = (
        trained(**QUICK, protocol="whole", **x).model.get_weights() for x in ({}, {"seed": 1})
    )
    assert not np.allclose(first[-2], second[-2])


def test_labels_that_nothing_predicts_cannot_be_learned_from_copies(rows, tmp_path):
    """Each photo comes twice, with a tag of its own; a leak would give a perfect score."""
    luck = np.random.default_rng(0).random(len(rows)) < 0.5
    rows = [
        row | {"tags": f"only{i}", "labels": "heads" * int(luck[i]), "split": "train"}
        for i, row in enumerate(rows)
    ]
    copies = [row | {"image": shutil.copy(row["image"], tmp_path)} for row in rows]
    classifier = metaclassify.train(write_table(tmp_path / "twice.csv", rows + copies))
    assert classifier.history["validation_map_label"] < 65


@pytest.mark.parametrize("arch", ["ltwin-2rnn", "lzip"])
@pytest.mark.parametrize("seed", range(5))
def test_linear_lstms_stay_finite(table, arch, seed):
    classifier = metaclassify.train(
        table, arch=arch, seed=seed, recipe="thesis", feed="text", epochs=4
    )
    assert np.isfinite(classifier.calibration.slopes).all()
    assert all(np.isfinite(weights).all() for weights in classifier.model.get_weights())


@pytest.mark.parametrize(
    ("arch", "loss"), [("fusion", "warp"), ("visual", "softmax"), ("ltn", "pairwise")]
)
def test_ranking_losses_train_with_photos_that_have_no_label(table, arch, loss):
    classifier = metaclassify.train(table, arch=arch, loss=loss, epochs=40)
    assert metaclassify.evaluate(classifier, table).metrics["map_image"] > 80


def test_the_thesis_recipe_is_literal(trained):
    classifier = trained(arch="ltn", recipe="thesis", tau=5, epochs=1)
    recipe = classifier.history["recipe"]
    assert (recipe["optimiser"], recipe["learning_rate"], recipe["batch_size"]) == (
        "rmsprop",
        1e-4,
        64,
    )
    assert not any(isinstance(x, keras.layers.Normalization) for x in classifier.model.layers)
    assert len(classifier.bank.pool.within) == 5


def test_an_archive_teaches_its_own_keywords(rows, tmp_path, caplog):
    (tmp_path / "terms.txt").write_text(
        "[Colours]\n\tRed\n\t\t{crimson}\n\tblue\nFrance\n\tparis\ngreenish\n"
    )
    for number, row in enumerate(rows):
        keywords = f"{row['tags']};{row['labels']}".replace("red", ["red", "Crimson"][number % 2])
        row["tags"] = keywords if number >= 10 else ""
    archive = write_table(tmp_path / "archive.csv", rows, ["image", "tags"])
    with caplog.at_level(logging.WARNING):
        classifier = metaclassify.train(archive, vocabulary=tmp_path / "terms.txt")
    assert "greenish (0)" in caplog.text
    assert classifier.history["photos"] == {"train": 230, "val": 0, "unlabelled": 10}

    plain, green = (next(x["image"] for x in rows[::3] if x["labels"] == y) for y in ("", "green"))
    bare, carrying = (classifier.predict(plain, ["desk", *x]) for x in ([], ["crimson", "FRANCE"]))
    assert carrying.scores == bare.scores
    assert (bare.labels, sorted(carrying.labels), carrying.new) == ([], ["France", "Red"], [])
    assert carrying.hierarchy == {"Red": ("Colours",)}
    assert sorted(classifier.predict(plain, ["seine", "louvre"]).new) == ["France", "paris"]
    assert classifier.predict(green, []).labels == ["greenish"]
    assert classifier.predict(green, [], precision=0.9).labels == []


def test_with_no_tags_it_learns_from_pixels_and_says_so(rows, tmp_path, caplog):
    table = write_table(tmp_path / "bare.csv", rows, ["image", "labels", "split"])
    result = metaclassify.evaluate(metaclassify.train(table), table)
    assert "pixels alone" in caplog.text
    assert average_precisions(result.truth, result.scores)[result.labels.index("red")] > 0.95


def test_precomputed_features_need_no_photos_and_a_test_part_is_held_out(tmp_path):
    features = np.float32(np.random.default_rng(0).normal(size=(600, 40)))
    rows = [
        {"image": f"gone{i}.jpg", "labels": "up" if x[0] > 0 else "down"}
        for i, x in enumerate(features)
    ]
    table = write_table(tmp_path / "table.csv", rows)
    classifier = metaclassify.train(table, features=features, arch="visual", epochs=60)
    metrics = metaclassify.evaluate(classifier, table, features=features).metrics
    assert [metrics["photos"], classifier.history["photos"]["val"]] == pytest.approx(
        [90, 90], abs=2
    )
    assert metrics["map_label"] > 90
    assert classifier.predict(np.eye(40)[0] * 4).labels == ["up"]
    with pytest.raises(InputError, match="39 wide"):
        classifier.annotate(table, features=features[:, 1:])


def test_a_large_source_is_learned_whole_from_files(tmp_path, monkeypatch, run):
    monkeypatch.setattr("metaclassify.storage.arrays.MAX_BYTES_IN_MEMORY", 0)
    monkeypatch.setattr("metaclassify.training.splits.MAX_HELD_OUT", 100)
    monkeypatch.setattr("metaclassify.methods.fusion.base_level.MAX_PAIRS", 400)
    features = np.float32(np.random.default_rng(0).normal(size=(2000, 40)))
    np.save(tmp_path / "features.npy", features)
    # Only a photo's own tag gives away that it is odd, so no held-out score can know that.
    rows = [
        {"image": f"{i}.jpg", "tags": f"t{i}", "labels": "up;" * int(x[0] > 0) + "odd" * (i % 2)}
        for i, x in enumerate(features)
    ]
    table, model = write_table(tmp_path / "table.csv", rows), tmp_path / "model.h5"
    options = ["--features", tmp_path / "features.npy", "--bank-size", 300, "-o", model]
    printed = run("train", table, *options).stdout
    classifier = metaclassify.load(model)
    learned = classifier.history["photos"]["train"]
    assert learned == pytest.approx(1900, abs=3)
    assert f"{learned:,} training photos" in printed
    examples = int(
        re.search(r"^odd +([\d,]+)", run("info", model).stdout, re.M)[1].replace(",", "")
    )
    assert examples == pytest.approx(learned / 2, abs=10)
    assert classifier.history["validation_map_label"] < 85
    result = metaclassify.evaluate(classifier, table, features=tmp_path / "features.npy")
    assert average_precisions(result.truth, result.scores)[result.labels.index("up")] > 0.97


def test_neighbours_come_from_an_external_collection_or_from_albums(rows, tmp_path):
    for number, row in enumerate(rows):
        row["Albums"] = f"album{number // 8}"
    own, other = (
        write_table(tmp_path / "a.csv", rows[::2]),
        write_table(tmp_path / "b.csv", rows[1::2]),
    )
    classifier = metaclassify.train(own, external=other, neighbours_from="albums", **QUICK)
    classifier.save(tmp_path / "model.h5")
    first = next(metaclassify.load(tmp_path / "model.h5").annotate(own))
    assert {x.path for x in first.neighbours} == {row["image"] for row in rows[1:8:2]}
    assert all(x.labels == () for x in first.neighbours)


def test_a_trained_network_serves_as_a_backbone_and_travels_in_the_file(trained, table, tmp_path):
    trained(arch="alexnet", epochs=20, narrow=16).save(tmp_path / "alexnet.h5")
    metaclassify.train(table, backbone=tmp_path / "alexnet.h5", arch="visual").save(
        tmp_path / "m.h5"
    )
    (tmp_path / "alexnet.h5").unlink()
    scores = scores_of(metaclassify.load(tmp_path / "m.h5").annotate(table))
    assert (
        average_precisions(
            np.array([["blue" in x["labels"]] for x in read_rows(table)]), scores[:, :1]
        )
        > 0.9
    )


def test_only_fusion_takes_two_backbones(table):
    with pytest.raises(SettingsError, match="visual takes one backbone"):
        metaclassify.train(table, arch="visual", backbone="clip-b32+dinov2-s14")


def test_mostly_empty_cells_are_asked_about(rows, tmp_path):
    rows = [row | {"labels": ""} if number >= 60 else row for number, row in enumerate(rows)]
    table = write_table(tmp_path / "sparse.csv", rows, ["image", "tags", "labels"])
    with pytest.raises(InputError, match="none or unknown"):
        metaclassify.train(table)
    photos = metaclassify.train(table, empty_labels="unknown", **QUICK).history["photos"]
    assert photos["unlabelled"] == sum(not row["labels"] for row in rows)


@pytest.mark.parametrize(
    "options",
    [
        {"arch": "vgg"},
        {"m": 7, "M": 6},
        {"m": 0},
        {"protocol": "external"},
        {"neighbours_from": "x"},
    ],
)
def test_wrong_options_are_refused(table, options):
    with pytest.raises(SettingsError):
        metaclassify.train(table, **options)
