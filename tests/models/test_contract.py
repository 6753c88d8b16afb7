"""What holds for every registered architecture."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from toy import COLOURS, PLACES, scores_of

import metaclassify
from metaclassify.classifier.network import Network
from metaclassify.methods import METHODS
from metaclassify.metrics import average_precisions
from metaclassify.models.scoring import Scorer
from metaclassify.neighbours.sampling import draw_fixed

OPTIONS = {name: {"arch": name, "epochs": 12} for name in METHODS}
OPTIONS |= {"fusion": {}, "visual": {"arch": "visual"}}
OPTIONS["alexnet"] |= {"narrow": 16, "epochs": 20}
PLAIN_KERAS = """
import pathlib, sys, keras, numpy
for path in pathlib.Path(sys.argv[1]).glob("*.h5"):
    inputs = dict(numpy.load(path.with_suffix(".npz")))
    numpy.save(path.with_suffix(".npy"), keras.models.load_model(path)(inputs))
assert "metaclassify" not in sys.modules
"""
every_architecture = pytest.mark.parametrize("name", METHODS)


@every_architecture
def test_it_learns_what_its_inputs_show(trained, table, name):
    result = metaclassify.evaluate(trained(**OPTIONS[name]), table)
    precisions = dict(
        zip(result.labels, average_precisions(result.truth, result.scores), strict=True)
    )
    assert np.mean([precisions[colour] for colour in COLOURS]) > 0.9
    if name == "fusion" or METHODS[name].tags:
        assert np.mean([precisions[place] for place in PLACES]) > 0.9


@every_architecture
def test_its_file_alone_gives_the_same_scores(trained, table, name, tmp_path, monkeypatch):
    photo, classifier = table.parent / "photos" / "4.png", trained(**OPTIONS[name])
    before = classifier.predict(photo, ["seine", "unseen"])
    classifier.save(tmp_path / "model.h5")
    monkeypatch.setenv("METACLASSIFY_CACHE", str(tmp_path / "empty"))
    after = metaclassify.load(tmp_path / "model.h5").predict(photo, ["seine", "unseen"])
    np.testing.assert_allclose(scores_of([after]), scores_of([before]), atol=1e-6)
    assert after.labels == before.labels


@pytest.mark.parametrize("name", ["fusion", "lzip", "ltwin-rnn"])
def test_batches_in_threads_give_the_scores_of_one_batch(trained, table, name, monkeypatch):
    classifier = trained(**OPTIONS[name])
    whole = scores_of(classifier.annotate(table))
    monkeypatch.setattr("metaclassify.classifier.source_scores.BATCH_SIZE", 32)
    untraced = replace(classifier, network=Network(lambda: classifier.model))
    np.testing.assert_allclose(scores_of(untraced.annotate(table)), whole, atol=1e-5)


def test_plain_keras_opens_every_file_and_agrees(trained, table, tmp_path):
    expected = {}
    for name, options in OPTIONS.items():
        classifier = trained(**options)
        classifier.save(tmp_path / f"{name}.h5")
        inputs = classifier.inputs(table)[0]
        np.savez(tmp_path / name, **inputs)
        expected[name] = classifier.model(inputs)
    subprocess.run([sys.executable, "-c", PLAIN_KERAS, tmp_path], check=True, capture_output=True)
    for name, logits in expected.items():
        np.testing.assert_allclose(np.load(tmp_path / f"{name}.npy"), logits, atol=1e-4)


@pytest.mark.parametrize(
    "name", [name for name, x in METHODS.items() if getattr(x, "neighbours", 0)]
)
def test_fast_scoring_is_the_mean_of_plain_passes_and_masks_hold(trained, table, name):
    classifier = trained(**OPTIONS[name])
    inputs = classifier.inputs(table).inputs
    for found in range(6):
        inputs.nearest[found, found:] = -1
    draws, weights = draw_fixed(inputs.nearest[:8], 3, inputs.seeds[:8])
    mean = 0
    for draw in range(10):
        batch = inputs.batch(np.arange(8), draws[:, draw])
        batch["neighbour_features"][batch["mask"] == 0] = 5.0
        mean += weights[:, draw, None] * np.asarray(classifier.model(batch))
    np.testing.assert_allclose(Scorer(classifier.model)(inputs)[:8], mean, atol=1e-3, rtol=1e-4)
