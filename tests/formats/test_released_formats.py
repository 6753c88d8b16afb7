"""What users stored with a release opens in every later one. Never make these archives again."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from toy import scores_of

import metaclassify
from metaclassify.collection import read_collection


@pytest.fixture(params=sorted(Path(__file__).parent.glob("format-*.tar.xz")), ids=lambda x: x.name)
def stored(request, tmp_path):
    shutil.unpack_archive(request.param, tmp_path, filter="data")
    return tmp_path


def test_every_kind_of_model_gives_the_scores_that_it_gave(stored):
    expected = json.loads((stored / "scores.json").read_text())
    assert len(expected) >= 15
    for name, scores in expected.items():
        features = stored / "features.npy" if name == "precomputed" else None
        classifier = metaclassify.load(stored / f"{name}.h5")
        predictions = classifier.annotate(stored / "photos.csv", features=features)
        np.testing.assert_allclose(scores_of(predictions), scores, atol=1e-3, err_msg=name)


def test_applied_keywords_are_known_as_added_and_can_be_undone(stored, run):
    folder = stored / "applied"
    assert read_collection(folder).photos[0].added == ("harbour",)
    assert run("undo", folder).exit_code == 0
    assert [path.name for path in folder.iterdir()] == ["1.png"]
