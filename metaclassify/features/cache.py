"""Vectors that were costly to compute, kept under the key of what they describe."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from metaclassify.storage.arrays import new_array
from metaclassify.storage.cache_table import CacheTable

STORED_AS = np.float16

Computed = Iterable[tuple[Sequence[str], np.ndarray]]


def cached_vectors(
    name: str, keys: Sequence[str], width: int, compute: Callable[[list[str]], Computed]
) -> tuple[np.ndarray, np.ndarray]:
    """A (keys, width) array, and which of its rows could be filled.

    ``compute`` gets the keys that the cache lacks, and yields some of them with their vectors.
    Each yield is committed, so a run that is killed loses only what was under way. A vector that
    fails its checksum is computed again.
    """
    vectors = new_array((len(keys), width), STORED_AS)
    first_rows: dict[str, int] = {}
    firsts = np.array([first_rows.setdefault(key, row) for row, key in enumerate(keys)], int)
    filled = np.zeros(len(keys), bool)

    def fill(found: Iterable[tuple[str, bytes]]) -> None:
        for key, blob in found:
            if (row := first_rows.pop(key, None)) is not None:
                vectors[row], filled[row] = np.frombuffer(blob, STORED_AS), True

    with CacheTable(name, "vectors", ["key", "vector"]) as table:
        fill(table.find(list(first_rows)))
        for some, computed in compute(list(first_rows)) if first_rows else ():
            fresh = list(zip(some, map(bytes, computed.astype(STORED_AS)), strict=True))
            table.put(fresh)
            fill(fresh)
    repeats = np.flatnonzero(firsts != np.arange(len(keys)))
    vectors[repeats] = vectors[firsts[repeats]]
    return vectors, filled[firsts]
