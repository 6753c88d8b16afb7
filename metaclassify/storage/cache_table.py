"""Rows that were costly to compute, in a SQLite file of the cache that mends itself."""

import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, Self

from metaclassify.errors import OutputError
from metaclassify.progress import log
from metaclassify.storage.checksums import checksum
from metaclassify.storage.folders import cache_folder

Row = tuple[Any, ...]
"""Each value is text or bytes."""

_VALUES_PER_QUERY = 900
_NOT_DAMAGE = ("BUSY", "LOCKED", "FULL", "IOERR", "CANTOPEN", "PERM", "NOMEM", "READONLY_DIRECTORY")


class CacheTable:
    """It survives a kill, and serves several processes at once. Use it in a ``with`` block.

    The first of ``columns`` is the key. A row that fails its checksum is not found, and a file
    that SQLite finds damaged starts again empty. The journal is the rollback kind, because a
    write-ahead log fails on shared file systems.
    """

    def __init__(self, file: str, table: str, columns: Sequence[str]) -> None:
        self._path = cache_folder() / f"{file}.sqlite"
        self._table, self._columns = table, columns
        self._connection: sqlite3.Connection | None = None
        self._opened: os.stat_result | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._close()

    def find(self, values: Sequence[str | bytes], column: str | None = None) -> Iterator[Row]:
        """The rows that have one of ``values`` as their key, or in another column."""
        if column:
            index = f"CREATE INDEX IF NOT EXISTS {self._table}_{column} ON {self._table} ({column})"
            self._run(sqlite3.Connection.execute, index, ())
        for start in range(0, len(values), _VALUES_PER_QUERY):
            some = values[start : start + _VALUES_PER_QUERY]
            condition = f"{column or self._columns[0]} IN ({','.join('?' * len(some))})"
            query = f"SELECT * FROM {self._table} WHERE {condition}"
            for *row, stored in self._run(sqlite3.Connection.execute, query, some):
                if stored == _checksum(row):
                    yield tuple(row)

    def put(self, rows: Iterable[Row]) -> None:
        """Commit these rows, in place of any with the same keys."""
        if checked := [(*row, _checksum(row)) for row in rows]:
            query = f"REPLACE INTO {self._table} VALUES ({','.join('?' * len(checked[0]))})"
            self._run(sqlite3.Connection.executemany, query, checked)

    def _run(self, how: Callable[..., sqlite3.Cursor], query: str, values: Any) -> list[Row]:
        def attempt() -> list[Row]:
            with self._connected() as connection:
                return how(connection, query, values).fetchall()

        try:
            try:
                return attempt()
            except (sqlite3.Error, UnicodeDecodeError) as error:
                if not self._is_damage(error):
                    raise
                self._discard()
                return attempt()
        except (sqlite3.Error, OSError) as error:
            raise OutputError(
                f"{self._path}: the cache cannot be used ({error}); "
                "free some space, or move it with METACLASSIFY_CACHE"
            ) from error

    def _connected(self) -> sqlite3.Connection:
        if self._connection is None:
            self._connection = sqlite3.connect(self._path, timeout=600)
            self._opened = self._path.stat()
            self._connection.text_factory = lambda text: text.decode(errors="replace")
            key, *others = self._columns
            columns = ", ".join([f"{key} PRIMARY KEY", *others, "checksum"])
            self._connection.execute(f"CREATE TABLE IF NOT EXISTS {self._table} ({columns})")
        return self._connection

    def _is_damage(self, error: Exception) -> bool:
        cause = getattr(error, "sqlite_errorname", "").removeprefix("SQLITE_")
        is_read_only = self._path.exists() and not os.access(self._path, os.W_OK)
        return not (cause.startswith(_NOT_DAMAGE) or is_read_only)

    def _discard(self) -> None:
        self._close()
        with suppress(FileNotFoundError):  # Another process may have been quicker.
            if self._opened and os.path.samestat(self._opened, self._path.stat()):
                log.warning("%s was damaged, so it is filled again", self._path)
                self._path.unlink()

    def _close(self) -> None:
        if self._connection is not None:
            self._connection.close()
        self._connection = None


def _checksum(row: Iterable[Any]) -> bytes:
    return checksum(b"".join(x if isinstance(x, bytes) else str(x).encode() for x in row))
