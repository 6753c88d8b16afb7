import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from toy import scores_of

import metaclassify
from metaclassify.encoders import runtime

NEW_PROCESS = """
import sys, numpy, toy, metaclassify, metaclassify.encoders
metaclassify.encoders.BACKBONES["clip-b32"] = toy.ToyBackbone()
model, table, output = sys.argv[1:]
numpy.save(output, toy.scores_of(metaclassify.load(model).annotate(table)))
print("tensorflow" in sys.modules)
"""


@pytest.fixture(autouse=True)
def under_litert(cache, monkeypatch):
    monkeypatch.setattr("metaclassify.classifier.network.exact_lite", runtime.exact_lite)


@pytest.mark.parametrize("arch", ["ltwin", "lzip"])
def test_a_model_with_neighbours_scores_under_litert_as_in_keras(trained, table, arch, monkeypatch):
    classifier = trained(arch=arch)
    expected = scores_of(classifier.annotate(table))
    network = pickle.loads(pickle.dumps(classifier.network))
    monkeypatch.setattr("metaclassify.framework.network_from_bytes", None)
    monkeypatch.setattr(classifier, "network", pickle.loads(pickle.dumps(network)))
    np.testing.assert_allclose(scores_of(classifier.annotate(table)), expected, atol=1e-4)


def test_weights_that_are_changed_in_keras_are_the_ones_that_score(model, table):
    classifier = metaclassify.load(model)
    before = scores_of(classifier.annotate(table))
    classifier.model.set_weights([weight * 2 for weight in classifier.model.get_weights()])
    assert np.abs(scores_of(classifier.annotate(table)) - before).max() > 0.1


def test_a_converted_model_scores_as_keras_does_and_spares_later_runs_tensorflow(
    trained, model, table, tmp_path, monkeypatch
):
    tests = Path(__file__).parents[1]
    monkeypatch.setenv("PYTHONPATH", str(tests.parent))
    expected, output = scores_of(trained().annotate(table)), tmp_path / "scores.npy"
    metaclassify.load(model)
    command = [sys.executable, "-c", NEW_PROCESS, model, table, output]
    assert subprocess.check_output(command, cwd=tests, text=True).strip() == "False"
    np.testing.assert_allclose(np.load(output), expected, atol=1e-5)
