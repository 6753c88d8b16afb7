"""The table ``image,label,answer``, which people fill in with a spreadsheet."""

import csv
import io
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import xxhash

from metaclassify.collection.photos import Collection
from metaclassify.collection.tables.cells import as_text, from_text
from metaclassify.collection.tables.rows import MAX_TABLE_BYTES, read_table
from metaclassify.errors import InputError, OutputError, some_of
from metaclassify.keywords.spelling import fold
from metaclassify.progress import log
from metaclassify.storage import cache_folder, check_writable, read_text, write_atomically
from metaclassify.storage.folders import locked

COLUMNS = ("image", "label", "answer")

# A spreadsheet writes TRUE and FALSE in its user's language.
_YES = ("yes", "y", "1", "1.0", "true", "t", "wahr", "vrai", "verdadero", "vero", "waar", "ja")
_NO = ("no", "n", "0", "0.0", "false", "f", "falsch", "faux", "falso", "onwaar", "nein")
_VERDICTS = {"": None} | dict.fromkeys(_YES, True) | dict.fromkeys(_NO, False)
_WORDS = {True: "yes", False: "no", None: ""}


class _Row(NamedTuple):
    line: int
    image: str
    label: str
    is_yes: bool


class AnswerTable:
    """A file of answers about the photos of one collection, which it knows by their names."""

    def __init__(self, path: Path, collection: Collection) -> None:
        self.path = path
        self._collection = collection
        self._has_warned = False

    def read(self) -> list[tuple[str, str, bool]]:
        """Each answer's photo, as the collection names it, its label and its verdict."""
        answers: dict[tuple[str, str], _Row] = {}
        strangers = []
        for row in _answered_rows(self.path):
            name = self._name_of(row.image)
            if name is None:
                strangers.append(row)
                continue
            first = answers.setdefault((name, fold(row.label)), row)
            if first.is_yes != row.is_yes:
                raise InputError(
                    f"{self.path}, lines {first.line} and {row.line}: {row.label!r} is both yes "
                    f"and no for {name}; correct one of them"
                )
        if strangers:
            self._report(strangers, are_all=not answers)
        return [(name, row.label, row.is_yes) for (name, _), row in answers.items()]

    def labels(self) -> list[str]:
        return [label for _, label, _ in self.read()]

    def prepare(self) -> None:
        check_writable(self.path)
        self._cells()
        if not self.path.exists():
            self.record([])
        self.read()

    def record(self, answers: Iterable[tuple[str, str, bool | None]]) -> None:
        """Fill in each answer's cell, or add a row for it. Every other cell stays as it is."""
        news = {(image, fold(label)): (label, is_yes) for image, label, is_yes in answers}
        name = xxhash.xxh3_64_hexdigest(os.fsencode(os.path.realpath(self.path)))
        with locked(cache_folder("locks") / name):
            rows, delimiter, header = self._cells()
            image, label, answer = map([*map(fold, rows[header])].index, COLUMNS)
            unasked = dict(news)
            for row in filter(None, rows[header + 1 :]):
                row += [""] * (len(rows[header]) - len(row))
                key = self._name_of(_text(row[image])) or "", fold(_text(row[label]))
                if key in news:
                    row[answer] = _WORDS[news[key][1]]
                    unasked.pop(key, None)
            for (photo, _), (spelling, is_yes) in unasked.items():
                if is_yes is not None:
                    row = [""] * len(rows[header])
                    row[image], row[label] = as_text(photo), as_text(spelling)
                    row[answer] = _WORDS[is_yes]
                    rows.append(row)
            write_atomically(self.path, _csv(rows, delimiter))

    def _cells(self) -> tuple[list[list[str]], str, int]:
        """Every row of the file, titles and remarks too; its delimiter; and its header's place."""
        if self.path.suffix.lower() not in (".csv", ".tsv", ".txt"):
            raise OutputError(f"{self.path}: answers are recorded only in CSV; save it as .csv")
        text = read_text(self.path, MAX_TABLE_BYTES) if self.path.exists() else ""
        for delimiter in ",\t;|":
            lines = io.StringIO(text if text.strip() else ",".join(COLUMNS), newline="")
            with suppress(csv.Error):  # The wrong delimiter can make nonsense of the quotes.
                rows = list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True))
                for place, row in enumerate(rows):
                    if set(map(fold, row)).issuperset(COLUMNS):
                        return rows, delimiter, place
        raise _no_header(self.path)

    def _name_of(self, image: str) -> str | None:
        """The photo that a cell means, even if another system spelled its name."""
        if image in self._names:
            return image
        names = self._names_by_spelling.get(_loose(image), ())
        return next(iter(names)) if len(names) == 1 else None

    @cached_property
    def _names(self) -> set[str]:
        return {photo.name for photo in self._collection.photos}

    @cached_property
    def _names_by_spelling(self) -> dict[str, set[str]]:
        names = defaultdict(set)
        for photo in self._collection.photos:
            names[_loose(photo.name)].add(photo.name)
            names[_loose(photo.path)].add(photo.name)
        return names

    def _report(self, strangers: list[_Row], *, are_all: bool) -> None:
        """Photos come and go, so only a table that fits none of them is an error."""
        source = self._collection.source
        if are_all:
            raise InputError(
                f"{self.path}, line {strangers[0].line}: {strangers[0].image} is not in {source}, "
                "nor is any other answered photo; name the photos as results do"
            )
        if not self._has_warned:
            some = some_of(f"{row.image} (line {row.line})" for row in strangers)
            message = "%s: %d of the answers are not used, as %s lacks their photos: %s"
            log.warning(message, self.path, len(strangers), source, some)
        self._has_warned = True


def questions_csv(questions: Iterable[tuple[str, str]]) -> bytes:
    """A table with a row and an empty answer for each image and label."""
    rows = [[as_text(image), as_text(label), ""] for image, label in questions]
    return _csv([list(COLUMNS), *rows], ",")


def _answered_rows(path: Path) -> Iterator[_Row]:
    table = read_table(path, ["image"])
    columns = list(filter(None, map(table.column, COLUMNS)))
    if table.columns and len(columns) < len(COLUMNS):
        raise _no_header(path)
    for line, cells in table:
        image, label, answer = (_text(cells.get(column)) for column in columns)
        if fold(answer) not in _VERDICTS:
            raise InputError(
                f"{path}, line {line}: {answer!r} is not an answer; write yes or no, or nothing"
            )
        if (is_yes := _VERDICTS[fold(answer)]) is None:
            continue
        if not (image and label):
            raise InputError(f"{path}, line {line}: an answer needs an image and a label; add them")
        yield _Row(line, image, label, is_yes)


def _csv(rows: list[list[str]], delimiter: str) -> bytes:
    lines = io.StringIO()
    csv.writer(lines, delimiter=delimiter).writerows(rows)
    text = lines.getvalue()
    # Excel takes a file for UTF-8 only if it starts with a byte order mark.
    encoding = "ascii" if text.isascii() else "utf-8-sig"
    return text.encode(encoding, errors="backslashreplace")


def _no_header(path: Path) -> InputError:
    return InputError(f"{path}: needs the columns image, label and answer; add them to its header")


def _text(cell: Any) -> str:
    return "" if cell is None else from_text(str(cell).replace("\0", "").strip())


def _loose(name: str) -> str:
    printable = name.encode(errors="backslashreplace").decode()
    return fold(printable).replace("\\", "/").removeprefix("./")
