"""What was learned from a file, kept in the cache for as long as the file stays as it was."""

import json
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from metaclassify.collection.photos import MemoryFile
from metaclassify.errors import Problem
from metaclassify.keywords.limits import MAX_TEXT_BYTES, noting
from metaclassify.parallel import batched
from metaclassify.progress import progress
from metaclassify.storage import read_text
from metaclassify.storage.cache_table import CacheTable

_BATCH = 500


def file_stamp(path: str) -> str:
    """Changes whenever the file does, even if an editor restores its time (except on Windows)."""
    try:
        status = os.stat(path)
    except OSError, ValueError:
        return ""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def cached_by_file[Failure](
    name: str,
    paths: Sequence[str],
    *,
    stamp: Callable[[str], str],
    learn: Callable[[str], str | Failure],
    title: str,
) -> Iterator[str | Failure]:
    """``learn(path)`` for each path, or its answer of before if ``stamp(path)`` is the same.

    An answer that is not text is a failure. It is not kept, since its cause may pass.
    Nothing is kept for a photo in memory either.
    """
    bar = progress(title=title, unit="photos", total=len(paths))
    with _table(name) as table, bar:
        for batch in batched(paths, _BATCH):
            keys = [
                None if isinstance(path, MemoryFile) else (_key(path), stamp(path))
                for path in batch
            ]
            rows = table.find([key[0] for key in keys if key])
            known = {(path, stamp): value for path, stamp, value in rows}
            news = []
            for path, key in zip(batch, keys, strict=True):
                value = (key and known.get(key)) or learn(path)
                if key and key not in known and isinstance(value, str):
                    news.append((*key, value))
                bar.update()
                yield value
            table.put(news)


def files_with(name: str, values: Sequence[str]) -> dict[str, str]:
    """For each value that some unchanged file was found to have, that file's path."""
    paths: dict[str, str] = {}
    with _table(name) as table:
        for path, stamp, value in sorted(table.find(values, "value")):
            if value not in paths and file_stamp(os.fsdecode(path)) == stamp:
                paths[value] = os.fsdecode(path)
    return paths


def read_small_files(
    name: str, paths: Sequence[str], parse: Callable[[str], Any]
) -> Iterator[Any | Problem]:
    """``parse(text)`` for each of many text files, cached; it returns what JSON can hold."""

    def learn(path: str) -> str | Problem:
        problems: list[Problem] = []
        with noting(Path(path), problems):
            return json.dumps(parse(read_text(Path(path), MAX_TEXT_BYTES)))
        return problems[0]

    for found in cached_by_file(name, paths, stamp=file_stamp, learn=learn, title="Reading tags"):
        yield json.loads(found) if isinstance(found, str) else found


def _key(path: str) -> bytes:
    return os.fsencode(path if os.path.isabs(path) else os.path.join(os.getcwd(), path))


def _table(name: str) -> CacheTable:
    return CacheTable(name, "checked_files", ["path", "stamp", "value"])
