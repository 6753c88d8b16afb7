"""Keep the best few matches of each query, with ties broken by the two photos' identities.

Photos stand on a ring, at their 64-bit seeds. A query starts at a point that its own seed picks,
and of two equal matches it prefers the one that it meets first. So 2,000 photos with the same
tags get different neighbours, and a search can stop early within a run of ties.
"""

from typing import NamedTuple

import numpy as np

EMPTY = -1


class Matches(NamedTuple):
    """(queries, k), nearest first; the places that no photo fills come last."""

    rows: np.ndarray
    similarities: np.ndarray

    @classmethod
    def none(cls, queries: int, k: int) -> Matches:
        return cls(np.full((queries, k), EMPTY, np.int32), np.zeros((queries, k), np.float32))

    def part(self, queries: slice = slice(None), k: int | None = None) -> Matches:
        return Matches(self.rows[queries, :k], self.similarities[queries, :k])

    def mean_of(self, values: np.ndarray, shrinkage: float) -> np.ndarray:
        """(queries, k, n) values weighed by similarity, and with a 0 of weight ``shrinkage``."""
        total = np.einsum("qk,qkn->qn", self.similarities, values)
        return np.asarray(total / (self.similarities.sum(axis=1, keepdims=True) + shrinkage))


def ring_starts(seeds: np.ndarray) -> np.ndarray:
    return seeds * np.uint64(0x9E3779B97F4A7C15)
