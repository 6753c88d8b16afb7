"""What each meta-feature adds to ``fusion``: its meta-learner is fitted again without it.

    python benchmarks/ablation.py TABLE

The figure is map_label on the training photos, cross-validated; no test photo is read.
"""

import sys
from unittest.mock import patch

import numpy as np

import metaclassify
from metaclassify.collection import read_collection
from metaclassify.methods.fusion import stacking
from metaclassify.methods.fusion.meta_features import META_FEATURES
from metaclassify.methods.fusion.stacking import MetaLearner, OutOfFold, fit_meta_learner
from metaclassify.metrics import map_label
from metaclassify.training.recipes import Recipe
from metaclassify.training.settings import Settings

STACKED = ["pixel learner", "tag learner", *META_FEATURES]
LEFT_OUT = {
    "nothing": [],
    "the pixel learner": ["pixel learner"],
    "the tag learner": ["tag learner"],
    "exact tags": ["tags together", "tags in favour", "tags against", "known tags"],
    "the name's own score": ["name"],
    "names against tags": ["name like a tag", "name inside a tag"],
    "neighbours": ["vote", "nearest voter", "name in neighbours' pixels"],
    "all but the pixel learner": [x for x in STACKED if x not in ("pixel learner", "label rate")],
}


def fit_without_each(
    meta_learner: MetaLearner, examples: OutOfFold, settings: Settings, recipe: Recipe
) -> tuple[np.ndarray, np.ndarray]:
    start = meta_learner.model.get_weights()
    for name, left_out in LEFT_OUT.items():
        meta_learner.model.set_weights(start)
        kept = examples._replace(stacked=examples.stacked * ~np.isin(STACKED, left_out))
        logits, truth = fit_meta_learner(meta_learner, kept, settings, recipe)
        print(f"without {name:26} {map_label(truth, logits):.2f}", flush=True)
    return logits, truth


if __name__ == "__main__":
    collection = read_collection(sys.argv[1])
    with patch.object(stacking, "fit_meta_learner", fit_without_each):
        metaclassify.train(
            collection.with_photos(x for x in collection.photos if x.split != "test")
        )
