import subprocess
import sys
from pathlib import Path

import numpy as np
from toy import scores_of

NEW_PROCESS = """
import sys, numpy, toy, metaclassify, metaclassify.encoders
metaclassify.encoders.BACKBONES["clip-b32"] = toy.ToyBackbone()
model, table, output = sys.argv[1:]
numpy.save(output, toy.scores_of(metaclassify.load(model).annotate(table)))
print("tensorflow" in sys.modules)
"""


def test_a_converted_model_scores_as_keras_does_and_spares_later_runs_tensorflow(
    trained, model, table, tmp_path, monkeypatch
):
    tests = Path(__file__).parents[1]
    monkeypatch.setenv("PYTHONPATH", str(tests.parent))
    expected, output = scores_of(trained().annotate(table)), tmp_path / "scores.npy"
    for imports_tensorflow in ("True", "False"):
        command = [sys.executable, "-c", NEW_PROCESS, model, table, output]
        assert subprocess.check_output(command, cwd=tests, text=True).strip() == imports_tensorflow
        np.testing.assert_allclose(np.load(output), expected, atol=1e-5)
