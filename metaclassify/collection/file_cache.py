"""What was learned from a file, kept in the cache for as long as the file stays as it was."""

import json
import os
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

from metaclassify.collection.photos import MemoryFile
from metaclassify.errors import Problem
from metaclassify.keywords.limits import MAX_TEXT_BYTES, noting
from metaclassify.parallel import batched
from metaclassify.progress import progress
from metaclassify.storage import cache_database, read_text

_SCHEMA = "CREATE TABLE IF NOT EXISTS files (path BLOB PRIMARY KEY, stamp TEXT, value TEXT)"
_BATCH = 500

Failure = TypeVar("Failure")


def file_stamp(path: str) -> str:
    """Changes whenever the file does, even if an editor restores its time (except on Windows)."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return ""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def cached_by_file(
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
    with cache_database(name, _SCHEMA) as database, bar:
        for batch in batched(paths, _BATCH):
            keys = [
                None if isinstance(path, MemoryFile) else (_key(path), stamp(path))
                for path in batch
            ]
            known = _recall(database, [key[0] for key in keys if key])
            news = []
            for path, key in zip(batch, keys, strict=True):
                value = (key and known.get(key)) or learn(path)
                if key and key not in known and isinstance(value, str):
                    news.append((*key, value))
                bar.update()
                yield value
            if news:
                with database:
                    database.executemany("REPLACE INTO files VALUES (?, ?, ?)", news)


def files_with(name: str, values: Sequence[str]) -> dict[str, str]:
    """For each value that some unchanged file was remembered to have, that file's path."""
    paths: dict[str, str] = {}
    with cache_database(name, _SCHEMA) as database:
        database.execute("CREATE INDEX IF NOT EXISTS by_value ON files (value)")
        for batch in batched(values, _BATCH):
            query = f"SELECT * FROM files WHERE value IN ({','.join('?' * len(batch))})"
            for path, stamp, value in sorted(database.execute(query, batch)):
                if value not in paths and file_stamp(os.fsdecode(path)) == stamp:
                    paths[value] = os.fsdecode(path)
    return paths


def read_small_files(
    name: str, paths: Sequence[str], parse: Callable[[str], Any]
) -> Iterator[Any | Problem]:
    """``parse(text)`` for each of many text files, remembered; it returns what JSON can hold."""

    def learn(path: str) -> str | Problem:
        problems: list[Problem] = []
        with noting(Path(path), problems):
            return json.dumps(parse(read_text(Path(path), MAX_TEXT_BYTES)))
        return problems[0]

    for found in cached_by_file(name, paths, stamp=file_stamp, learn=learn, title="Reading tags"):
        yield json.loads(found) if isinstance(found, str) else found


def _key(path: str) -> bytes:
    return os.fsencode(path if os.path.isabs(path) else os.path.join(os.getcwd(), path))


def _recall(database: sqlite3.Connection, paths: list[bytes]) -> dict[tuple[bytes, str], str]:
    query = f"SELECT * FROM files WHERE path IN ({','.join('?' * len(paths))})"
    return {(path, stamp): value for path, stamp, value in database.execute(query, paths)}
