"""Spread work over this machine's cores, or over a Dask cluster."""

import os
import pickle
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import lru_cache
from itertools import islice
from typing import Any

from threadpoolctl import threadpool_limits

from metaclassify.config import Config, config_context
from metaclassify.errors import InputError, MissingDependencyError

_client: ContextVar[Any] = ContextVar("client", default=None)
_unpickled = lru_cache(maxsize=1)(pickle.loads)
_unpickling = threading.Lock()
_halving = threading.Lock()


def cores() -> int:
    """How many cores this process may use."""
    return os.process_cpu_count() or 1


def slices(length: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


def batched[Item](items: Sequence[Item], size: int) -> Iterator[Sequence[Item]]:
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


def has_cluster() -> bool:
    return _client.get() is not None


def in_threads[Item, Result](
    work: Callable[[Item], Result], items: Iterable[Item], threads: int | None = None
) -> Iterator[Result]:
    """``map`` on this machine's cores, for work that releases the interpreter's lock."""
    return _in_order(_completed_here(work, items, threads))


def in_two_threads[Item, Result](
    work: Callable[[Item], Result], items: Sequence[Item]
) -> Iterator[Result]:
    """``map`` for work in which matrix products take turns with code that uses one core.

    Each thread gets half of the cores for its products. More threads would only take more memory.
    """
    # The limit holds for the whole process, so only the first of several callers may set it.
    if min(cores(), len(items)) < 2 or not _halving.acquire(blocking=False):
        yield from map(work, items)
        return
    try:
        with threadpool_limits(cores() // 2, "blas"):
            yield from in_threads(work, items, 2)
    finally:
        _halving.release()


def distribute[Item, Result](
    work: Callable[[Item], Result], items: Iterable[Item], threads: int | None = None
) -> Iterator[Result]:
    """``map`` on the cluster when there is one, and otherwise as :func:`in_threads`."""
    return _in_order(as_completed(work, items, threads))


def as_completed[Item, Result](
    work: Callable[[Item], Result], items: Iterable[Item], threads: int | None = None
) -> Iterator[tuple[int, Result]]:
    """As :func:`distribute`, but each result comes once it is ready, with its item's place."""
    client = _client.get()
    if client is None:
        return _completed_here(work, items, threads)
    import cloudpickle

    # As a task's result, the work reaches each worker once, and is made again if a worker dies.
    with warnings.catch_warnings(action="ignore"):  # Dask warns of any task as large as a model.
        pickled = client.submit(bytes, cloudpickle.dumps(work), pure=False)
    ahead = 4 * max(sum(client.nthreads().values()), 2)
    executor = client.get_executor(pure=False)
    return _completed(executor, _run_pickled, items, ahead, Config().resolved(), pickled)


def _run_pickled(config: Config, pickled: bytes, item: Any) -> Any:
    """Another machine does not inherit the caller's options."""
    with config_context(*config):
        with _unpickling:
            work = _unpickled(pickled)
        return work(item)


def _completed_here[Item, Result](
    work: Callable[[Item], Result], items: Iterable[Item], threads: int | None
) -> Iterator[tuple[int, Result]]:
    threads = threads or cores()
    if threads == 1:
        return enumerate(map(work, items))
    context = copy_context()
    pool = ThreadPoolExecutor(threads)
    return _completed(pool, lambda item: context.copy().run(work, item), items, 2 * threads)


def _completed[Result, Item](
    executor: Executor, work: Callable[..., Result], items: Iterable[Item], ahead: int, *shared: Any
) -> Iterator[tuple[int, Result]]:
    """Unlike ``Executor.map``, this submits only ``ahead`` items at a time, of however many."""
    waiting = enumerate(items)
    running: dict[Future[Result], int] = {}
    with executor:
        try:
            while True:
                for place, item in islice(waiting, ahead - len(running)):
                    running[executor.submit(work, *shared, item)] = place
                if not running:
                    return
                finished = wait(running, return_when=FIRST_COMPLETED).done
                for future in sorted(finished, key=running.__getitem__):
                    yield running.pop(future), future.result()
        finally:
            for future in running:
                future.cancel()


def _in_order[Result](completed: Iterable[tuple[int, Result]]) -> Iterator[Result]:
    """Results wait here for a slow one before them, so that the work itself never does."""
    early: dict[int, Result] = {}
    due = 0
    for place, result in completed:
        early[place] = result
        while due in early:
            yield early.pop(due)
            due += 1
