"""Cosine search in a large pool: a query is compared only with the clusters nearest to it."""

import numpy as np
from numba import njit
from scipy import sparse

from metaclassify.neighbours.clusters import centroids_of, grouped, members
from metaclassify.neighbours.cosine import as_cosines, whole_numbers
from metaclassify.neighbours.kernels import beats, offer
from metaclassify.neighbours.ranking import EMPTY, Matches, ring_starts
from metaclassify.parallel import in_two_threads, slices

_CLUSTERS_SEARCHED = 85
_VECTORS_A_CLUSTER = 76
_MAX_CLUSTERS = 4096
_COPIES = 4
_BATCH_SIZE = 512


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
        count = min(len(firsts) // _VECTORS_A_CLUSTER + 1, _MAX_CLUSTERS)
        centroids = centroids_of(self._distinct, count)
        self._members = members(self._distinct, centroids, _COPIES)
        self._centroids = whole_numbers(centroids)  # So that a query's company changes nothing.

    def search(self, vectors: np.ndarray, seeds: np.ndarray, k: int) -> Matches:
        """As `CosineIndex.search`, but for the one neighbour in a hundred that it misses.

        All the queries that search a cluster share one matrix product, so many at once are faster.
        """
        queries, count = whole_numbers(vectors), len(self._centroids)

        def nearest_clusters(part: slice) -> np.ndarray:
            last = -min(_CLUSTERS_SEARCHED, count)
            return np.argpartition(queries[part] @ self._centroids.T, last)[:, last:].copy()

        parts = slices(len(queries), _BATCH_SIZE)
        searchers = grouped(np.vstack(list(in_two_threads(nearest_clusters, parts))), count)

        def best_in(clusters: range) -> Matches:
            best = Matches.none(len(queries), k)
            for cluster in clusters:
                if len(asking := _row(searchers, cluster)):
                    kinds = _row(self._members, cluster)
                    products = queries[asking] @ self._distinct[kinds].astype(np.float32).T
                    _keep_best(products, asking, kinds, *best)
            return best

        halves = in_two_threads(best_in, [range(0, count, 2), range(1, count, 2)])
        kinds, products = map(np.hstack, zip(*halves, strict=True))
        found = Matches.none(len(queries), k)
        _spread(kinds, products, ring_starts(seeds), self._starts, self._rows, self._seeds, *found)
        return as_cosines(found)


def _row(matrix: sparse.csr_array, row: int) -> np.ndarray:
    return matrix.indices[matrix.indptr[row] : matrix.indptr[row + 1]]


@njit(nogil=True, cache=True)
def _keep_best(
    products: np.ndarray,
    queries: np.ndarray,
    kinds: np.ndarray,
    all_kinds: np.ndarray,
    all_products: np.ndarray,
) -> None:
    """Add to each query's best distinct vectors, which it may have met in another cluster."""
    no_waits = np.zeros(all_kinds.shape[1], np.uint64)
    for line, query in enumerate(queries):
        least, better = all_products[query, -1], 0
        for place in range(len(kinds)):  # Most lines have none, and counting them is vectorised.
            better += products[line, place] > least
        for place in range(len(kinds) if better else 0):
            if products[line, place] > least and kinds[place] not in all_kinds[query]:
                kept, best = all_kinds[query], all_products[query]
                offer(kinds[place], products[line, place], no_waits[0], kept, best, no_waits)
                least = all_products[query, -1]


@njit(nogil=True, cache=True)
def _spread(
    kinds: np.ndarray,
    products: np.ndarray,
    ring: np.ndarray,
    starts: np.ndarray,
    photos: np.ndarray,
    seeds: np.ndarray,
    all_rows: np.ndarray,
    all_similarities: np.ndarray,
) -> None:
    """From distinct vectors to the photos that have them."""
    for query, listed in enumerate(kinds):
        rows, similarities = all_rows[query], all_similarities[query]
        waits = np.zeros(len(rows), np.uint64)
        for rank, kind in enumerate(listed):
            if kind == EMPTY or kind in listed[:rank]:
                continue
            first, count = starts[kind], starts[kind + 1] - starts[kind]
            nearest = np.searchsorted(seeds[first : first + count], ring[query])
            for step in range(count):
                place = first + (nearest + step) % count
                wait = seeds[place] - ring[query]
                if not beats(products[query, rank], wait, similarities[-1], waits[-1]):
                    break
                offer(photos[place], products[query, rank], wait, rows, similarities, waits)
