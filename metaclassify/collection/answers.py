"""A person's yes or no to one label on one photo, kept in a table or in the source's own store."""

import math
import os
import sqlite3
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from metaclassify.collection.answer_table import AnswerTable
from metaclassify.collection.identity import identify
from metaclassify.collection.photos import Collection, MemoryFile, Photo
from metaclassify.errors import InputError, MetaclassifyError, OutputError
from metaclassify.keywords.spelling import distinct, fold
from metaclassify.storage import StrPath, check_writable
from metaclassify.storage.protected import check_outside_packages

STORE_NAME = ".metaclassify-answers.sqlite"
FORMAT = 1

AnswerTables = StrPath | Sequence[StrPath] | None
"""A table of answers, or several. With none, a source's own store is meant."""

_SCHEMA = """CREATE TABLE answers (
    id TEXT NOT NULL,
    folded_label TEXT NOT NULL,
    label TEXT NOT NULL,
    is_yes INTEGER,
    image TEXT NOT NULL,
    time REAL NOT NULL,
    PRIMARY KEY (id, folded_label)
) WITHOUT ROWID"""
_RECORD = "REPLACE INTO answers SELECT ?1, ?2, ?3, ?4, ?5, ?6"
_RECORD_UNLESS_OUTDATED = f"""{_RECORD} WHERE NOT EXISTS (
    SELECT 1 FROM answers WHERE id = ?1 AND folded_label = ?2 AND time > ?6
)"""


@dataclass(frozen=True, slots=True)
class Answer:
    """A yes or a no. ``is_yes=None`` withdraws an earlier answer."""

    image: str
    """The photo's name, as in results."""
    id: str | None
    """The photo's identity, which is looked up by the name if it is not given."""
    label: str
    is_yes: bool | None


class AnswerStore:
    """The answers about a collection: those in the tables, or else the source's own.

    Of several tables, a later one outranks an earlier one, and the last takes new answers.
    """

    def __init__(self, collection: Collection, table: AnswerTables = None) -> None:
        paths = [table] if isinstance(table, str | os.PathLike) else table or ()
        self._tables = [AnswerTable(Path(path), collection) for path in paths]
        self._own = _OwnStore(collection)
        self._kept: Sequence[AnswerTable | _OwnStore] = self._tables or [self._own]

    @property
    def path(self) -> Path:
        """Where new answers go."""
        return self._kept[-1].path

    def read(self, photos: Sequence[Photo], ids: Sequence[str]) -> dict[tuple[int, str], bool]:
        """The answers by place in ``photos`` and label; each label has one spelling."""
        places = defaultdict(list)
        for place, key in enumerate([photo.name for photo in photos] if self._tables else ids):
            places[key].append(place)
        spellings: dict[str, str] = {}
        return {
            (place, spellings.setdefault(fold(label), label)): is_yes
            for kept in self._kept
            for key, label, is_yes in kept.read()
            for place in places.get(key, ())
        }

    def labels(self) -> list[str]:
        """The labels that have an answer."""
        return list(distinct(label for kept in self._kept for label in kept.labels()))

    def prepare(self) -> None:
        """Refuse now if answers could not be recorded. A table that is missing is made."""
        check_outside_packages(self.path)
        self._kept[-1].prepare()

    def record(self, answers: Iterable[Answer], given_at: float | None = None) -> None:
        """Put all of the answers on disk, or none. Each replaces an earlier one to its question.

        ``given_at`` dates answers from the past, which replace no later one in the own store.
        """
        if not (answers := list(answers)):
            return
        if self._tables:
            self._tables[-1].record((x.image, x.label, x.is_yes) for x in answers)
        else:
            self._own.record(answers, given_at)


class _OwnStore:
    """A SQLite file in the source's folder.

    The stores of the folders above and below are read too, so that answers hold whichever part
    of an archive is the source. Where they differ, the latest answer counts.
    """

    def __init__(self, collection: Collection) -> None:
        self._collection, self._home = collection, collection.home

    @property
    def path(self) -> Path:
        if self._home is None:
            raise OutputError("photos in memory have no folder to keep answers in; name a table")
        return self._home / STORE_NAME

    def read(self) -> list[tuple[str, str, bool]]:
        """Each answer's identity, label and verdict, oldest first."""
        return _latest_answers(self._stores())

    def labels(self) -> list[str]:
        stores = self._stores()
        answers = _latest_answers(stores)
        if all(self._home in store.parents for store in stores):
            return [label for _, label, _ in answers]
        # A store further up may be about quite other photos.
        ids = set(identify([photo.path for photo in self._collection.photos]))
        return [label for identity, label, _ in answers if identity in ids]

    def prepare(self) -> None:
        try:
            check_writable(self.path)
        except OutputError as error:
            raise OutputError(f"{error} with --answers FILE") from error

    def record(self, answers: list[Answer], given_at: float | None) -> None:
        moment = min(time.time(), given_at or math.inf)
        rows = [
            (identity, fold(x.label), x.label.strip(), x.is_yes, _printable(x.image), moment)
            for x, identity in zip(answers, self._identities(answers), strict=True)
        ]
        with _opened(self.path, "rwc", OutputError) as database, database:
            database.execute("BEGIN IMMEDIATE")
            if not _format(database, self.path):
                database.execute(_SCHEMA)
                database.execute(f"PRAGMA user_version = {FORMAT}")
            database.executemany(_RECORD if given_at is None else _RECORD_UNLESS_OUTDATED, rows)

    def _identities(self, answers: list[Answer]) -> list[str]:
        names = list({answer.image for answer in answers if not answer.id})
        paths = {photo.name: photo.path for photo in self._collection.photos} if names else {}
        found = {}
        for name in names:
            if name not in paths:
                raise InputError(f"{name}: is not in {self._collection.source}; check its name")
            (identity,) = identify([paths[name]])
            if not isinstance(identity, str):
                raise InputError(str(identity))
            found[name] = identity
        return [answer.id or found[answer.image] for answer in answers]

    def _stores(self) -> list[Path]:
        if self._home is None:
            return []
        paths = (photo.path for photo in self._collection.photos)
        homes = {os.path.dirname(path) for path in paths if not isinstance(path, MemoryFile)}
        folders = {Path(os.path.abspath(home)) for home in homes} | {self._home}
        folders |= {parent for folder in folders for parent in folder.parents}
        stores = {folder / STORE_NAME for folder in folders}
        for folder in self._collection.folders:  # All photos may have left a folder with answers.
            stores.update(Path(os.path.abspath(folder)).rglob(STORE_NAME))
        return sorted(filter(os.path.isfile, stores))


def _latest_answers(stores: list[Path]) -> list[tuple[str, str, bool]]:
    rows = []
    for store in stores:
        # Not "ro", which could not roll back the half-written answer of a killed process.
        with _opened(store, "rw", InputError) as database:
            if _format(database, store):
                rows += database.execute(
                    "SELECT time, id, folded_label, label, is_yes FROM answers"
                ).fetchall()
    rows.sort(key=lambda row: row[0])
    latest = {(identity, key): (label, is_yes) for _, identity, key, label, is_yes in rows}
    return [
        (identity, label, bool(is_yes))
        for (identity, _), (label, is_yes) in latest.items()
        if is_yes is not None
    ]


@contextmanager
def _opened(
    path: Path, mode: str, failure: type[MetaclassifyError]
) -> Iterator[sqlite3.Connection]:
    try:
        uri = f"{path.as_uri()}?mode={mode}"
        with closing(sqlite3.connect(uri, uri=True, timeout=60)) as database:
            yield database
    except sqlite3.Error as error:
        raise failure(
            f"{path}: the store of answers cannot be used ({error}); check the disk and the "
            "permissions, restore it from a backup, or keep answers elsewhere with --answers FILE"
        ) from error


def _format(database: sqlite3.Connection, path: Path) -> int:
    """The store's format number, which is 0 while it is still empty."""
    (number,) = database.execute("PRAGMA user_version").fetchone()
    if number > FORMAT:
        raise InputError(f"{path}: a newer metaclassify wrote these answers; upgrade this one")
    return number


def _printable(name: str) -> str:
    return name.encode(errors="backslashreplace").decode()
