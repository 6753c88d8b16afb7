"""What each opinion adds to ``fusion``: its judges are fitted again without it.

    python benchmarks/ablation.py TABLE

The figure is map_label on the training photos, cross-validated; no test photo is read.
"""

import sys

import numpy as np

from metaclassify.collection import read_collection
from metaclassify.evidence import CLUES
from metaclassify.metrics import map_label
from metaclassify.training.options import sort_options
from metaclassify.training.prepare import prepare
from metaclassify.training.stacking import fit_all_but_judges, fit_judges

OPINIONS = ["pixel expert", "tag expert", *CLUES]
EXACT_TAGS = ["tags together", "tags in favour", "tags against", "known tags"]
LEFT_OUT = {
    "nothing": [],
    "the pixel expert": ["pixel expert"],
    "the tag expert": ["tag expert"],
    "exact tags": EXACT_TAGS,
    "names against pixels": ["name in pixels"],
    "names against tags": ["name like a tag", "name inside a tag"],
    "neighbours": ["vote", "nearest voter", "name in neighbours' pixels"],
    "all but the pixel expert": [x for x in OPINIONS if x not in ("pixel expert", "label rate")],
}

if __name__ == "__main__":
    collection = read_collection(sys.argv[1])
    collection = collection.with_photos(x for x in collection.photos if x.split != "test")
    lesson = prepare(collection, *sort_options({}))
    model, _, cases = fit_all_but_judges(lesson)
    judges = model.get_layer("judges")
    start = judges.get_weights()
    for name, left_out in LEFT_OUT.items():
        judges.set_weights(start)
        kept = cases._replace(opinions=cases.opinions * ~np.isin(OPINIONS, left_out))
        logits, truth = fit_judges(judges, kept, lesson)
        print(f"without {name:26} {map_label(truth, logits):.2f}", flush=True)
