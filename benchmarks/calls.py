"""Library calls that speed.py times, each in a process of its own: calls.py NAME [ARGUMENTS].

Each prepares its input, and returns the work to time or, having timed it, the seconds with a note.
A peer's runs in the peers' environment.
"""

import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np

NEIGHBOURS = 24
SAMPLE = 25
"""Cosine search is timed on one query in so many, and scaled up."""
CHECKED, RECALL = 1000, 0.99
EFFORTS = [round(32 * 1.08**step) for step in range(46)]
BANK = 100_000
STEPS, WARM_UP = 50, 10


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
    few = tags.take(slice(9))
    JaccardIndex(few, seeds[:9]).search(few, seeds[:9], 1)  # Loads the code.
    return lambda: JaccardIndex(tags, seeds).search(tags, seeds, NEIGHBOURS)


def sparse_dot_topn(photos: str):
    from sklearn.preprocessing import MultiLabelBinarizer, normalize
    from sparse_dot_topn import sp_matmul_topn

    matrix = MultiLabelBinarizer(sparse_output=True).fit_transform(tag_sets(photos))
    matrix = normalize(matrix.astype(np.float32))
    return lambda: sp_matmul_topn(
        matrix, matrix.T.tocsr(), NEIGHBOURS, sort=True, n_threads=os.cpu_count()
    )


def seconds_of(work) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def _searching(build, search, vectors: np.ndarray):
    """The seconds to build an index and to search it for every vector, with its recall."""
    start = time.perf_counter()
    index = build(vectors)
    building = time.perf_counter() - start
    queries = np.ascontiguousarray(vectors[::SAMPLE])
    cosines = (part @ vectors.T for part in np.split(queries[:CHECKED], 10))
    least = np.concatenate([np.partition(x, -NEIGHBOURS)[:, -NEIGHBOURS] for x in cosines])

    def recall(rows: np.ndarray) -> float:
        found = np.einsum("qw,qkw->qk", queries[:CHECKED], vectors[rows[:CHECKED]])
        return np.mean((found >= least[:, None] - 1e-4) & (rows[:CHECKED] >= 0))

    for effort in EFFORTS:  # Finding the least effort that is enough is not timed.
        if (reached := recall(search(index, queries[:CHECKED], effort))) >= RECALL:
            break
    searching = SAMPLE * seconds_of(lambda: search(index, queries, effort))
    return building + searching, f"recall {reached:.4f}, built in {building:.1f} s"


def _ours(kind, vectors: np.ndarray):
    """Ours has no setting for its effort."""
    seeds = np.random.default_rng(0).integers(2**64, size=len(vectors), dtype=np.uint64)

    def search(index, queries: np.ndarray, _: float) -> np.ndarray:
        return index.search(queries, seeds[: len(queries)], NEIGHBOURS).rows

    search(kind(vectors[:9], seeds[:9]), vectors[:9], 0)  # Loads the code.
    return _searching(lambda x: kind(x, seeds), search, vectors)


def exact(file: str):
    from metaclassify.neighbours.cosine import CosineIndex

    return _ours(CosineIndex, np.load(file)[:BANK])


def approximate(file: str):
    from metaclassify.neighbours.approximate import ApproximateIndex

    return _ours(ApproximateIndex, np.load(file))


def flat(file: str):
    import faiss

    def build(vectors: np.ndarray):
        (index := faiss.IndexFlatIP(vectors.shape[1])).add(vectors)
        return index

    return _searching(build, lambda x, y, _: x.search(y, NEIGHBOURS)[1], np.load(file)[:BANK])


def faiss_index(file: str, kind: str):
    """Each has the fastest of the settings that were tried. IVF-PQ ranks its short list exactly."""
    import faiss

    def build(vectors: np.ndarray):
        recipe = "PiPNN32" if kind == "PiPNN" else "RR300,IVF1056,PQ150x4fs,RFlat"
        index = faiss.index_factory(vectors.shape[1], recipe, faiss.METRIC_INNER_PRODUCT)
        if kind == "IVF-PQ":
            lists = faiss.downcast_index(faiss.extract_index_ivf(index))
            lists.cp.niter, lists.pq.cp.niter, index.k_factor = 5, 5, 6
            index.train(vectors[::4])
        index.add(vectors)
        return index

    def search(index, queries: np.ndarray, effort: int) -> np.ndarray:
        if kind == "PiPNN":
            index.pipnn.search_L = effort
        else:
            faiss.extract_index_ivf(index).nprobe = effort
        with ThreadPoolExecutor(os.cpu_count(), "", faiss.omp_set_num_threads, (1,)) as threads:
            batches = np.split(queries, range(256, len(queries), 256))
            return np.vstack(list(threads.map(lambda x: index.search(x, NEIGHBOURS)[1], batches)))

    return _searching(build, search, np.load(file))


def texts(file: str):
    from metaclassify.encoders import find_backbone
    from metaclassify.features.texts import text_vectors

    clip = find_backbone("clip-b32")
    text_vectors(["warm up"], clip)
    return lambda: text_vectors(Path(file).read_text(encoding="utf-8").splitlines(), clip)


def _model(arch: str = "ltwin", feed: str = "text", m: str = "3"):
    from metaclassify.methods import METHODS
    from metaclassify.models.inputs import ModelInputs
    from metaclassify.models.spec import ModelSpec, Scaling
    from metaclassify.semantics.binary import BinarySpace
    from metaclassify.semantics.space import SpaceSettings
    from metaclassify.semantics.tagsets import TagSets

    random, photos = np.random.default_rng(0), 4000
    own = {name: random.standard_normal((photos, 512), np.float32) for name in ("features", "tags")}
    scalings = list(map(Scaling.of, own.values()))
    if feed == "id":
        tags = TagSets.of(tag_sets(photos))
        own["tags"] = BinarySpace.fit(feed, tags, SpaceSettings(5000, "")).encode(tags)
        scalings[1] = Scaling.binary(5000)
    pool = {f"neighbour_{name}": vectors for name, vectors in own.items()}
    nearest = random.integers(photos, size=(photos, 2 * int(m)))
    model = METHODS[arch].build(ModelSpec(24, *scalings, m=int(m)))
    return model, ModelInputs(own, np.arange(photos, dtype=np.uint64), nearest, pool, int(m))


def _recipe_and_feed(inputs):
    """The default recipe for 12,000 photos, of which only the first steps are taken."""
    from metaclassify.methods import METHODS
    from metaclassify.models.feed import TrainingFeed
    from metaclassify.training.settings import Settings

    recipe = replace(METHODS["ltwin"].recipe(Settings("ltwin"), 12_000, 512), check_every=WARM_UP)
    truth = np.random.default_rng(0).random((len(inputs), 24)) < 0.15
    return recipe, TrainingFeed(inputs, truth, recipe.batch_size, STEPS, seed=0)


def _rate(times: list[float], batch_size: int):
    seconds = times[-1] - times[0]
    return seconds, f"{(STEPS - WARM_UP) * batch_size / seconds:.0f} photos/s"


def training(*kind: str):
    from metaclassify.models.sparse import keep_sparse, sparse_clone
    from metaclassify.training.loop import fit

    (model, inputs), times = _model(*kind), []
    recipe, feed = _recipe_and_feed(keep_sparse(inputs))
    clone = sparse_clone(model, feed.inputs.left_sparse)
    fit(clone, feed, "bce", recipe, validate=lambda: times.append(time.perf_counter()) or 0.0)
    return _rate(times, recipe.batch_size)


def plain_fit(*kind: str):
    from metaclassify.framework import keras
    from metaclassify.models.losses import bce
    from metaclassify.training.loop import optimiser_for

    (model, inputs), times = _model(*kind), []
    recipe, feed = _recipe_and_feed(inputs)
    clock = keras.callbacks.LambdaCallback(
        on_train_batch_end=lambda step, logs: times.append(time.perf_counter())
    )
    model.compile(optimiser_for(recipe), bce)
    model.fit(feed, shuffle=False, verbose=0, callbacks=[clock])
    return _rate(times[WARM_UP - 1 :], recipe.batch_size)


def scoring():
    from metaclassify.models.scoring import Scorer

    model, inputs = _model()
    score = Scorer(model)
    score(inputs)
    return lambda: score(inputs)


def ten_passes():
    from metaclassify.models.feed import Feed

    model, inputs = _model()
    model.predict(Feed(inputs), verbose=0)
    return lambda: [model.predict(Feed(inputs), verbose=0) for _ in range(10)]


def predicting(model: str, table: str):
    import metaclassify
    from metaclassify.collection import read_collection

    classifier, (first, *photos) = metaclassify.load(model), read_collection(table).photos[-101:]
    classifier.predict(first.path, first.tags)
    return seconds_of(lambda: [classifier.predict(x.path, x.tags) for x in photos]) / 100, ""


if __name__ == "__main__":
    outcome = globals()[sys.argv[1]](*sys.argv[2:])
    print("seconds", *([seconds_of(outcome)] if callable(outcome) else outcome))
