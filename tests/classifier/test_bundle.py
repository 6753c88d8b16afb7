import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
from PIL import Image
from toy import scores_of

import metaclassify

# As in a container: only the bundle's requirements can be imported, and nothing connects.
OFFLINE = """
import runpy, socket, sys
from importlib.metadata import packages_distributions
ours, bundled = (open(x).read().lower() for x in (sys.argv.pop(1), "requirements.txt"))
for module, (name, *_) in packages_distributions().items():
    name = name.lower().replace("_", "-")
    if f"{name}>=" in ours and f"{name}==" not in bundled and name != "ml-dtypes":
        sys.modules[module] = None
assert sys.modules["tensorflow"] is None
socket.socket.connect = None
runpy.run_module("metaclassify", run_name="__main__")
"""


def test_a_bundle_annotates_with_no_tensorflow_no_network_and_no_other_files(
    published, run, table, tmp_path
):
    classifier = metaclassify.train(table, arch="ltn", neighbours="text", epochs=1)
    classifier.save(tmp_path / "model.h5")
    bundle, photo = tmp_path / "offline", tmp_path / "new" / "photo.png"
    assert run("bundle", tmp_path / "model.h5", "-o", bundle).exit_code == 0
    assert "is in use" in run("bundle", tmp_path / "model.h5", "-o", bundle).output

    photo.parent.mkdir()
    Image.new("RGB", (40, 30), "teal").save(photo)
    photo.with_suffix(".txt").write_text("an unseen tag")
    requirements = Path(__file__).parents[2] / "requirements.txt"
    command = [sys.executable, "-c", OFFLINE, requirements, "annotate", photo.parent]
    environment = {"METACLASSIFY_CACHE": "cache", "HF_HOME": "absent", "PYTHONPATH": ""}
    subprocess.run(
        [*command, "--model", "model.h5", "-o", "results.jsonl"],
        cwd=bundle,
        env=os.environ | environment,
        check=True,
    )
    result = json.loads((bundle / "results.jsonl").read_text())
    assert result["tags"] == ["an unseen tag"]
    [expected] = scores_of(classifier.annotate(photo.parent))
    np.testing.assert_allclose(list(result["scores"].values()), expected, atol=1e-4)
