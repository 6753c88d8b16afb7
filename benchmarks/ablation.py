"""What each meta-feature adds to ``fusion``: its meta-learner is fitted again without it.

    python benchmarks/ablation.py TABLE

The figure is map_label on the training photos, cross-validated; no test photo is read.
"""

import sys

import numpy as np

from metaclassify.classifier.backbones import named_backbone
from metaclassify.collection import read_collection
from metaclassify.methods import METHODS
from metaclassify.methods.fusion.meta_features import META_FEATURES
from metaclassify.methods.fusion.stacking import fit_base_level, fit_meta_learner, recipe_for
from metaclassify.metrics import map_label
from metaclassify.training.data import training_data
from metaclassify.training.settings import DataConfig, Settings

STACKED = ["pixel learner", "tag learner", *META_FEATURES]
LEFT_OUT = {
    "nothing": [],
    "the pixel learner": ["pixel learner"],
    "the tag learner": ["tag learner"],
    "exact tags": ["tags together", "tags in favour", "tags against", "known tags"],
    "names against pixels": ["name in pixels"],
    "names against tags": ["name like a tag", "name inside a tag"],
    "neighbours": ["vote", "nearest voter", "name in neighbours' pixels"],
    "all but the pixel learner": [x for x in STACKED if x not in ("pixel learner", "label rate")],
}

if __name__ == "__main__":
    collection, settings = read_collection(sys.argv[1]), Settings()
    collection = collection.with_photos(x for x in collection.photos if x.split != "test")
    needs = METHODS["fusion"].needs(settings)
    data = training_data(collection, None, named_backbone(None), settings, DataConfig(), needs)
    network, _, examples = fit_base_level(data)
    recipe = recipe_for(settings, len(data.rows("train")), len(data.vocabulary.terms))
    start = network.meta_learner.model.get_weights()
    for name, left_out in LEFT_OUT.items():
        network.meta_learner.model.set_weights(start)
        kept = examples._replace(stacked=examples.stacked * ~np.isin(STACKED, left_out))
        logits, truth = fit_meta_learner(network.meta_learner, kept, settings, recipe)
        print(f"without {name:26} {map_label(truth, logits):.2f}", flush=True)
