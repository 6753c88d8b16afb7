"""From photo files to classic features, a block at a time, since unreduced bags are large."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from math import ceil

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from metaclassify.experiments.classic.learned import Codebook, KernelReduction
from metaclassify.experiments.classic.local import local_descriptors
from metaclassify.experiments.classic.whole import colour_histogram, gist
from metaclassify.features.decode import open_photo
from metaclassify.progress import log, progress

KINDS = 9
SHORTEST_SIDE, LONGEST_SIDE = 48, 256
DESCRIPTORS_PER_WORD = 20
DESCRIPTORS_PER_PHOTO = 50  # For the codebooks; more only when there are few photos.
KERNEL_PHOTOS = 4000
_BLOCK_PHOTOS = 500


def compute(
    paths: Sequence[str], learn_from: np.ndarray, words: int, components: int, seed: int
) -> np.ndarray:
    """Learn from a sample of the ``learn_from`` rows, then describe every photo."""
    sample = np.random.default_rng(seed).permutation(learn_from)[:KERNEL_PHOTOS]
    others = np.setdiff1d(np.arange(len(paths)), sample)
    features = np.empty((len(paths), KINDS * components), dtype=np.float32)
    log.info(f"Learning codebooks of {words:,} visual words, then describing the photos")
    with _workers() as pool, progress(title="Describing", unit="photos", total=len(paths)) as bar:
        codebooks = _learn_codebooks(pool, [paths[row] for row in sample], words, seed)

        def describe(rows: np.ndarray) -> list[np.ndarray]:
            photos = []
            for photo in pool.map(lambda row: _histograms(paths[row], codebooks), rows):
                photos.append(photo)
                bar.update()
            return [np.array(kind) for kind in zip(*photos, strict=True)]

        def reduce(kinds: list[np.ndarray]) -> np.ndarray:
            return np.hstack(list(pool.map(KernelReduction.transform, reductions, kinds)))

        examples = describe(sample)
        reductions = list(pool.map(lambda kind: KernelReduction(kind, components, seed), examples))
        features[sample] = reduce(examples)
        for start in range(0, len(others), _BLOCK_PHOTOS):
            block = others[start : start + _BLOCK_PHOTOS]
            features[block] = reduce(describe(block))
    return features


@contextmanager
def _workers() -> Iterator[Executor]:
    """A thread for each core. The libraries start none, which also makes their sums repeat."""
    one_thread = partial(threadpool_limits, 1, "openmp")  # This limit is per thread.
    with (
        threadpool_limits(1),
        ThreadPoolExecutor(cv2.getNumberOfCPUs(), initializer=one_thread) as pool,
    ):
        yield pool


def _learn_codebooks(pool: Executor, paths: list[str], words: int, seed: int) -> list[Codebook]:
    wanted = DESCRIPTORS_PER_WORD * words
    paths = paths[: ceil(wanted / DESCRIPTORS_PER_PHOTO)]
    share = ceil(wanted / len(paths))

    def some_descriptors(place: int) -> list[np.ndarray]:
        random = np.random.default_rng([seed, place])
        kinds = local_descriptors(_pixels(paths[place]))
        return [kind[random.permutation(len(kind))[:share]] for kind in kinds]

    kinds = zip(*pool.map(some_descriptors, range(len(paths))), strict=True)
    return list(pool.map(lambda kind: Codebook(np.concatenate(kind), words, seed), kinds))


def _histograms(path: str, codebooks: list[Codebook]) -> list[np.ndarray]:
    pixels = _pixels(path)
    bags = map(Codebook.bag, codebooks, local_descriptors(pixels), strict=True)
    return [gist(pixels), *bags, colour_histogram(pixels)]


def _pixels(path: str) -> np.ndarray:
    """The photo within `LONGEST_SIDE`; a sliver is widened until patches fit."""
    photo = open_photo(path, LONGEST_SIDE)
    scale = min(1, LONGEST_SIDE / max(photo.size))
    width, height = (max(SHORTEST_SIDE, round(side * scale)) for side in photo.size)
    return np.asarray(photo.resize((width, height), reducing_gap=3))
