"""Spread work over this machine's cores, or over a Dask cluster."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from metaclassify.errors import InputError, MissingDependencyError

Item = TypeVar("Item")
Result = TypeVar("Result")

_client: ContextVar[Any] = ContextVar("client", default=None)


def cores() -> int:
    """How many cores this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def slices(length: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


def batched(items: Sequence[Item], size: int) -> Iterator[Sequence[Item]]:
    return (items[part] for part in slices(len(items), size))


@contextmanager
def cluster(address: str) -> Iterator[None]:
    """Within this block, :func:`distribute` sends its work to the Dask scheduler at ``address``."""
    try:
        from distributed import Client
    except ImportError as error:
        raise MissingDependencyError(
            "a scheduler needs Dask; install it with: pip install distributed"
        ) from error
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"{address}: no Dask scheduler answers; start `dask scheduler`") from error
    token = _client.set(client)
    try:
        yield
    finally:
        _client.reset(token)
        client.close()


def in_threads(
    work: Callable[[Item], Result], items: Iterable[Item], threads: int | None = None
) -> Iterator[Result]:
    """``map`` on this machine's cores, for work that releases the interpreter's lock."""
    threads = threads or cores()
    if threads == 1:
        return map(work, items)
    return _in_order(ThreadPoolExecutor(threads), work, items, 2 * threads)


def distribute(
    work: Callable[[Item], Result], items: Iterable[Item], threads: int | None = None
) -> Iterator[Result]:
    """``map`` on the cluster when there is one, and otherwise as :func:`in_threads`."""
    client = _client.get()
    if client is None:
        return in_threads(work, items, threads)
    ahead = 4 * max(sum(client.nthreads().values()), 2)
    return _in_order(client.get_executor(pure=False), work, items, ahead)


def _in_order(
    executor: Executor, work: Callable[[Item], Result], items: Iterable[Item], ahead: int
) -> Iterator[Result]:
    """Unlike ``Executor.map``, this holds only ``ahead`` results, however many items there are."""
    running: deque[Future[Result]] = deque()
    with executor:
        try:
            for item in items:
                running.append(executor.submit(work, item))
                if len(running) >= ahead:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
        finally:
            for future in running:
                future.cancel()
