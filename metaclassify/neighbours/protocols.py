"""Which photos a split's neighbours come from."""

import numpy as np

from metaclassify.neighbours.ranking import ring_starts

PROTOCOLS = ("bank", "whole", "closed", "disjoint", "external")
_DISJOINT_POOLS = {"train": 0, "val": 1, "test": 2}


def pool_rows(
    protocol: str, split: str, splits: np.ndarray, hashes: np.ndarray
) -> np.ndarray | None:
    """The rows of a collection that ``split`` searches, or ``None`` for the model's own pool."""
    if protocol == "whole":
        return np.arange(len(splits))
    if protocol == "closed":
        return np.flatnonzero(splits == split)
    if protocol == "disjoint":
        return np.flatnonzero((hashes * 3).astype(int) == _DISJOINT_POOLS.get(split, 2))
    return None


def uniform_hash(seeds: np.ndarray, seed: int) -> np.ndarray:
    """A number in [0, 1) for each photo, which only its identity and ``seed`` decide."""
    salt = np.random.SeedSequence(seed).generate_state(1, np.uint64)
    return np.asarray((ring_starts(seeds ^ salt) >> np.uint64(11)) / 2.0**53)
