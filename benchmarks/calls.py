"""Library calls that speed.py times, each in a process of its own: calls.py NAME [ARGUMENTS].

Each prepares its input, and returns the work to time. A peer's runs in the peers' environment.
"""

import os
import sys
import time
from pathlib import Path

import numpy as np

NEIGHBOURS = 24


def tag_sets(photos: str) -> list[set[str]]:
    """About 8 tags a photo, from 100,000 whose use falls off as in Zipf's law."""
    random, odds = np.random.default_rng(0), 1 / np.arange(10, 100_010)
    ends = np.cumsum(random.poisson(8, int(photos)))
    tags = random.choice(len(odds), ends[-1], p=odds / odds.sum()).astype(str)
    return [set(part.tolist()) for part in np.split(tags, ends[:-1])]


def jaccard(photos: str):
    from metaclassify.neighbours.jaccard import JaccardIndex
    from metaclassify.semantics.tagsets import TagSets

    tags = TagSets.of(tag_sets(photos))
    seeds = np.random.default_rng(0).integers(2**64, size=len(tags), dtype=np.uint64)
    return lambda: JaccardIndex(tags, seeds).search(tags, seeds, NEIGHBOURS)


def sparse_dot_topn(photos: str):
    from sklearn.preprocessing import MultiLabelBinarizer, normalize
    from sparse_dot_topn import sp_matmul_topn

    matrix = MultiLabelBinarizer(sparse_output=True).fit_transform(tag_sets(photos))
    matrix = normalize(matrix.astype(np.float32))
    return lambda: sp_matmul_topn(
        matrix, matrix.T.tocsr(), NEIGHBOURS, sort=True, n_threads=os.cpu_count()
    )


def texts(file: str):
    from metaclassify.encoders import find_backbone
    from metaclassify.features.texts import text_vectors

    clip = find_backbone("clip-b32")
    text_vectors(["warm up"], clip)
    return lambda: text_vectors(Path(file).read_text(encoding="utf-8").splitlines(), clip)


def _ltwin():
    from metaclassify.models.feed import ModelInputs
    from metaclassify.models.registry import ARCHITECTURES
    from metaclassify.models.spec import ModelSpec, Scaling

    random, photos = np.random.default_rng(0), 4000
    own = {name: random.standard_normal((photos, 512), np.float32) for name in ("features", "tags")}
    pool = {f"neighbour_{name}": vectors for name, vectors in own.items()}
    nearest = random.integers(photos, size=(photos, 6))
    model = ARCHITECTURES["ltwin"].build(ModelSpec(24, *map(Scaling.of, own.values())))
    return model, ModelInputs(own, np.arange(photos, dtype=np.uint64), nearest, pool, 3)


def scoring():
    from metaclassify.models.scoring import Scorer

    model, inputs = _ltwin()
    score = Scorer(model)
    score(inputs)
    return lambda: score(inputs)


def ten_passes():
    from metaclassify.models.feed import Feed

    model, inputs = _ltwin()
    model.predict(Feed(inputs), verbose=0)
    return lambda: [model.predict(Feed(inputs), verbose=0) for _ in range(10)]


if __name__ == "__main__":
    work = globals()[sys.argv[1]](*sys.argv[2:])
    start = time.perf_counter()
    work()
    print("seconds", time.perf_counter() - start)
