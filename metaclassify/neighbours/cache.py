"""Searches kept on disk, so that the runs of an experiment share their neighbours."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np
import xxhash

from metaclassify.neighbours.ranking import Matches
from metaclassify.storage import atomic_path, cache_folder
from metaclassify.storage.checksums import append_checksum, has_checksum

_is_caching: ContextVar[bool] = ContextVar("is_caching", default=False)


@contextmanager
def caching_neighbours() -> Iterator[None]:
    token = _is_caching.set(True)
    try:
        yield
    finally:
        _is_caching.reset(token)


def cached_search(
    search: Callable[[], Matches], depends_on: Callable[[], Iterable[object]]
) -> Matches:
    """``search()``, or what it gave before when all that it depends on was the same."""
    if not _is_caching.get():
        return search()
    digest = xxhash.xxh3_128()
    for part in depends_on():
        array = np.ascontiguousarray(part)
        digest.update(f"{array.shape}".encode())
        digest.update(array.reshape(-1).view(np.uint8).data)
    path = cache_folder("neighbours") / f"{digest.hexdigest()}.npz"
    if not has_checksum(path):
        with atomic_path(path) as draft:
            np.savez(draft, *search())
            append_checksum(draft)
    with np.load(path) as saved:
        return Matches(*saved.values())
