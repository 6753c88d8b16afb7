"""Keep the best few matches of each query, with ties broken by the two photos' identities.

Photos stand on a ring, at their 64-bit seeds. A query starts at a point that its own seed picks,
and of two equal matches it prefers the one that it meets first. So 2,000 photos with the same
tags get different neighbours, and a search can stop early within a run of ties.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

EMPTY = -1


class Matches(NamedTuple):
    """(queries, k), nearest first; the places that no photo fills come last."""

    rows: np.ndarray
    similarities: np.ndarray

    @classmethod
    def none(cls, queries: int, k: int) -> "Matches":
        return cls(np.full((queries, k), EMPTY, np.int32), np.zeros((queries, k), np.float32))

    def part(self, queries: slice = slice(None), k: int | None = None) -> "Matches":
        return Matches(self.rows[queries, :k], self.similarities[queries, :k])

    def mean_of(self, values: np.ndarray, shrinkage: float) -> np.ndarray:
        """(queries, k, n) values weighed by similarity, and with a 0 of weight ``shrinkage``."""
        total = np.einsum("qk,qkn->qn", self.similarities, values)
        return np.asarray(total / (self.similarities.sum(axis=1, keepdims=True) + shrinkage))


def ring_starts(seeds: np.ndarray) -> np.ndarray:
    return seeds * np.uint64(0x9E3779B97F4A7C15)


@njit(nogil=True, cache=True, inline="always")
def beats(similarity: float, wait: np.uint64, other: float, other_wait: np.uint64) -> bool:
    return bool(similarity > other or (similarity == other and wait < other_wait))


@njit(nogil=True, cache=True, inline="always")
def offer(
    row: int,
    similarity: float,
    wait: np.uint64,
    rows: np.ndarray,
    similarities: np.ndarray,
    waits: np.ndarray,
) -> None:
    """Put a match into one query's sorted lists; ``wait`` is how far round the ring it is."""
    place = len(rows)
    while place and beats(similarity, wait, similarities[place - 1], waits[place - 1]):
        place -= 1
        if place + 1 < len(rows):
            rows[place + 1], waits[place + 1] = rows[place], waits[place]
            similarities[place + 1] = similarities[place]
    if place < len(rows):
        rows[place], similarities[place], waits[place] = row, similarity, wait
