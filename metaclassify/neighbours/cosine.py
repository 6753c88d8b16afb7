"""Exact nearest neighbours by cosine similarity."""

import numpy as np

from metaclassify.features.geometry import unit
from metaclassify.neighbours.ranking import Matches, ring_starts
from metaclassify.parallel import in_two_threads, slices

# Unit vectors times this, rounded, have dot products below 2**24, which float32 sums exactly.
# Equal vectors then tie exactly, whatever the size of the batch or the order of the sum.
_LENGTH = 4000
_QUERY_BATCH_SIZE = 512
_BLOCK_SIZE = 4096


def whole_numbers(vectors: np.ndarray) -> np.ndarray:
    return np.rint(unit(vectors) * np.float32(_LENGTH))


def as_cosines(found: Matches) -> Matches:
    """From the products of `whole_numbers`."""
    return Matches(found.rows, np.minimum(found.similarities / _LENGTH**2, 1))


class CosineIndex:
    def __init__(self, vectors: np.ndarray, seeds: np.ndarray) -> None:
        self._parts = slices(len(vectors), _BLOCK_SIZE)
        self._blocks = [whole_numbers(vectors[part]) for part in self._parts]
        self._seeds = seeds

    def search(self, vectors: np.ndarray, seeds: np.ndarray, k: int) -> Matches:
        """The ``k`` photos nearest to each query, among those at less than a right angle."""
        from metaclassify.neighbours.kernels import select_largest

        starts, found = ring_starts(seeds), Matches.none(len(vectors), k)

        def search(some: slice) -> None:
            queries = whole_numbers(vectors[some])
            lists = (
                found.rows[some],
                found.similarities[some],
                np.zeros((len(queries), k), np.uint64),
            )
            for part, block in zip(self._parts, self._blocks, strict=True):
                select_largest(
                    queries @ block.T, part.start, self._seeds[part], starts[some], *lists
                )

        list(in_two_threads(search, slices(len(vectors), _QUERY_BATCH_SIZE)))
        return as_cosines(found)
