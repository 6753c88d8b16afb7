"""Cosine search in a large pool: faiss makes a short list, which is then ranked exactly."""

from typing import Any

import numpy as np
from numba import njit

from metaclassify.errors import MissingDependencyError
from metaclassify.features.geometry import unit
from metaclassify.neighbours.cosine import as_cosines, whole_numbers
from metaclassify.neighbours.kernels import beats, offer
from metaclassify.neighbours.ranking import Matches, ring_starts
from metaclassify.parallel import in_threads, slices

# A sum of unrelated tags lies between clusters, so 99% of its neighbours take this many to find.
_CLUSTERS_SEARCHED = 440
_CLUSTER_SIZE = 180
_SHORT_LIST = 128
_BATCH_SIZE = 4096
_QUERIES = 256  # The look-up tables of so many stay in the processor's cache.


class ApproximateIndex:
    """Equal vectors are indexed once, so thousands of equal tag sets cost no more than one."""

    def __init__(self, vectors: np.ndarray, seeds: np.ndarray) -> None:
        parts = slices(len(vectors), _BATCH_SIZE)
        whole = np.concatenate([whole_numbers(vectors[part]).astype(np.int16) for part in parts])
        _, firsts, kinds = np.unique(
            whole.view(f"V{whole[0].nbytes}")[:, 0], return_index=True, return_inverse=True
        )
        self._distinct = whole[firsts]
        self._rows = np.lexsort((seeds, kinds))
        self._seeds = seeds[self._rows]
        self._starts = np.searchsorted(kinds[self._rows], np.arange(len(firsts) + 1))
        self._index = _faiss_index(self._distinct)

    def search(self, vectors: np.ndarray, seeds: np.ndarray, k: int) -> Matches:
        """As `CosineIndex.search`, but for the one neighbour in a hundred that it misses."""
        import faiss

        found, pool = Matches.none(len(vectors), k), (self._starts, self._rows, self._seeds)

        def search(part: slice) -> None:
            faiss.omp_set_num_threads(1)  # For this thread only; the cores have a batch each.
            queries = whole_numbers(vectors[part]).astype(np.int16)
            listed = self._index.search(unit(queries), _SHORT_LIST + k)[1]
            outputs = found.rows[part], found.similarities[part]
            _rank(queries, ring_starts(seeds[part]), listed, self._distinct, *pool, *outputs)

        list(in_threads(search, slices(len(vectors), _QUERIES)))
        return as_cosines(found)


def _faiss_index(vectors: np.ndarray) -> Any:
    try:
        import faiss
    except ImportError as error:
        raise MissingDependencyError(
            "cosine search in a pool this large needs faiss; pip install faiss-cpu"
        ) from error
    count, width = vectors.shape
    clusters, pairs = count // _CLUSTER_SIZE, -(-width // 2)
    recipe = f"RR{2 * pairs},IVF{clusters},PQ{pairs}x4fs" if clusters > 8 else "Flat"
    index: Any = faiss.index_factory(width, recipe, faiss.METRIC_INNER_PRODUCT)
    if not index.is_trained:
        lists: Any = faiss.downcast_index(index.index)
        lists.nprobe, lists.cp.niter, lists.pq.cp.niter = _CLUSTERS_SEARCHED, 5, 5
        index.train(unit(vectors[::4]))
    for part in slices(count, 16 * _BATCH_SIZE):
        index.add(unit(vectors[part]))
    return index


@njit(nogil=True, cache=True)
def _rank(
    queries: np.ndarray,
    ring: np.ndarray,
    listed: np.ndarray,
    distinct: np.ndarray,
    starts: np.ndarray,
    photos: np.ndarray,
    seeds: np.ndarray,
    all_rows: np.ndarray,
    all_similarities: np.ndarray,
) -> None:
    for query, vector in enumerate(queries):
        rows, similarities = all_rows[query], all_similarities[query]
        waits = np.zeros(len(rows), np.uint64)
        for kind in listed[query][listed[query] >= 0]:
            product = np.int32(0)
            for axis, value in enumerate(vector):
                product = np.int32(product + value * distinct[kind, axis])
            first, count = starts[kind], starts[kind + 1] - starts[kind]
            nearest = np.searchsorted(seeds[first : first + count], ring[query])
            for step in range(count):
                place = first + (nearest + step) % count
                wait = seeds[place] - ring[query]
                if not beats(np.float32(product), wait, similarities[-1], waits[-1]):
                    break
                offer(photos[place], np.float32(product), wait, rows, similarities, waits)
