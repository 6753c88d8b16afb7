"""The rows of a table file, whether it is delimited text, a workbook, JSON or Parquet."""

import csv
import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

from metaclassify.collection.tables.frames import parquet_records
from metaclassify.collection.tables.workbook import read_sheets
from metaclassify.errors import InputError, quoted, some_of
from metaclassify.keywords.spelling import fold
from metaclassify.progress import log
from metaclassify.storage.text import check_size, line_reader, why_unreadable

MAX_TABLE_BYTES = 2**30
MAX_TITLE_ROWS = 30
MAX_CELL_CHARACTERS = 2**24  # An annotation tool puts a whole mask into one cell.

_DELIMITERS = ",\t;|"
_JSON_START = re.compile(r'\s*(\{\s*["}]|\[\s*[\]\[{])')
_ZIP, _PARQUET = b"PK\x03\x04", b"PAR1"
# How the files begin that people take for tables, but that are not read.
_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Excel file; save it as CSV or plain .xlsx",
    b"\x1f\x8b": "a compressed file; unpack it",
    b"\xfd7zXZ": "a compressed file; unpack it",
    b"SQLite format": "a database; export its table as CSV, or give the folder of photos",
    b"ARROW1": "an Arrow file; save it as Parquet",
}

Row = tuple[int, dict[str, Any]]
"""A line number, and the cells by column: text, or any value that JSON has."""
_Line = tuple[int, list[str]]
_Text = Callable[[], Iterator[str]]

csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARACTERS))


@dataclass(frozen=True)
class Table:
    """A table's columns, as its header spells them. Each iteration parses the rows afresh."""

    path: Path
    columns: list[str]
    rows: Callable[[], Iterator[Row]]
    is_typed: bool = False
    """Whether cells may be lists, numbers and nulls, as in JSON, and not only text."""

    @classmethod
    def of(cls, path: Path, columns: list[str], records: Sequence[dict[str, Any]]) -> Table:
        """A table that is already in memory, with its rows numbered from 1."""
        return cls(path, columns, partial(enumerate, records, 1), is_typed=True)

    def __iter__(self) -> Iterator[Row]:
        return self.rows()

    def column(self, *names: str) -> str | None:
        """The column with the first of these names; case, spaces and underscores do not count."""
        columns = {plain_name(column): column for column in self.columns}
        return next((columns[name] for name in map(plain_name, names) if name in columns), None)


class HeaderError(InputError):
    """No row of the file names the column that was looked for."""


def read_table(path: Path, key_columns: Sequence[str], max_bytes: int = MAX_TABLE_BYTES) -> Table:
    """Open a table that has one of ``key_columns``, or else is empty."""
    table = open_table(path, key_columns, max_bytes)
    if table.columns and table.column(*key_columns) is None:
        raise _no_header(path, key_columns)
    return table


def open_table(path: Path, key_columns: Sequence[str], max_bytes: int = MAX_TABLE_BYTES) -> Table:
    """In text or a workbook, the header is the first row that has one of ``key_columns``.

    The content decides how it is read, and not the extension. Titles above the header, repeats
    of the header and empty rows are passed over.
    """
    start = _first_bytes(path, max_bytes)
    if start.startswith(_ZIP):
        return _from_sheets(path, read_sheets(path, max_bytes), key_columns)
    if start.startswith(_PARQUET):
        return Table.of(path, *parquet_records(path))
    for signature, advice in _OTHER_FORMATS.items():
        if start.startswith(signature):
            raise InputError(f"{path}: {advice}")
    text = partial(_without_nulls, line_reader(path, max_bytes))
    if _JSON_START.match("".join(islice(text(), MAX_TITLE_ROWS))):
        return _json_table(path, text)
    if not any(map(str.strip, text())):
        return Table.of(path, [], [])
    readings = [partial(_delimited, path, text, delimiter) for delimiter in _DELIMITERS]
    return _with_header(path, readings, key_columns)


def is_text_file(path: Path, max_bytes: int) -> bool:
    """Whether a file is in none of the binary formats in which tables are kept."""
    return not _first_bytes(path, max_bytes).startswith((_ZIP, _PARQUET, *_OTHER_FORMATS))


def _first_bytes(path: Path, max_bytes: int) -> bytes:
    try:
        check_size(path, max_bytes)
        if not path.is_file():
            raise InputError(f"{path}: a folder or a pipe; give a saved file")
        with path.open("rb") as file:
            return file.read(16)
    except OSError as error:
        raise InputError(f"{path}: {why_unreadable(error)}") from error


def plain_name(name: str) -> str:
    """The form in which columns' names are compared."""
    return re.sub(r"[ _\-]", "", fold(name))


def _without_nulls(text: _Text) -> Iterator[str]:
    return (line.replace("\0", "") for line in text())


def _delimited(path: Path, text: _Text, delimiter: str) -> Iterator[_Line]:
    reader = csv.reader(text(), delimiter=delimiter, skipinitialspace=True, strict=True)
    start = 1
    try:
        for cells in reader:
            yield start, cells
            start = reader.line_num + 1
    except csv.Error as error:
        advice = "shorten the cell, or " if "limit" in str(error) else ""
        raise InputError(
            f"{path}, line {start}: {error}; {advice}check the quotes in this row"
        ) from error


def _from_sheets(
    path: Path, sheets: Mapping[str, list[list[str]]], key_columns: Sequence[str]
) -> Table:
    keys = set(map(plain_name, key_columns))
    readings = {name: partial(enumerate, rows, 1) for name, rows in sheets.items()}
    headers = {name: found for name in sheets if (found := _find_header(readings[name](), keys))}
    if not headers:
        raise _no_header(path, key_columns)
    best = max(headers, key=lambda name: _merit(*headers[name]))
    if others := [quoted(name) for name in headers if name != best]:
        log.warning(
            "%s: reading sheet %r and not %s; save each as its own file to read them all",
            *(path, best, some_of(others)),
        )
    return _with_header(path, [readings[best]], key_columns)


def _with_header(
    path: Path, readings: Iterable[Callable[[], Iterator[_Line]]], key_columns: Sequence[str]
) -> Table:
    """Of several ways to read a file, take the one whose header has columns and comes first.

    A later one may be a row whose list of tags, cut at ``;``, holds a word such as ``photo``.
    """
    keys = set(map(plain_name, key_columns))
    headers = [(header, lines) for lines in readings if (header := _find_header(lines(), keys))]
    if not headers:
        raise _no_header(path, key_columns)
    (start, cells), lines = max(headers, key=lambda found: _merit(*found[0]))
    names = [cell.strip() for cell in cells]
    columns = list(filter(None, names))
    for name, count in Counter(map(fold, columns)).items():
        if count > 1:
            raise InputError(
                f"{path}: {count} columns are named {quoted(name)}; rename all but one"
            )
    return Table(path, columns, lambda: _named(path, lines(), start, names))


def _merit(line: int, cells: list[str]) -> tuple[bool, int, int]:
    return sum(map(bool, cells)) > 1, -line, len(cells)


def _find_header(lines: Iterator[_Line], keys: set[str]) -> _Line | None:
    """The first line with a key. A key alone on its line may be a title, so it comes last."""
    alone = None
    with suppress(InputError):  # The wrong delimiter can make nonsense of the quotes.
        for line, cells in islice(lines, MAX_TITLE_ROWS + 1):
            if keys.isdisjoint(map(plain_name, cells)):
                continue
            if sum(map(bool, cells)) > 1:
                return line, cells
            alone = line, cells
    return alone


def _no_header(path: Path, key_columns: Sequence[str]) -> HeaderError:
    return HeaderError(f"{path}: no column is named {key_columns[0]!r}; add a header that has one")


def _named(path: Path, lines: Iterator[_Line], start: int, names: list[str]) -> Iterator[Row]:
    for line, cells in lines:
        if line <= start or cells == names or not any(map(str.strip, cells)):
            continue
        if len(cells) > len(names) and any(map(str.strip, cells[len(names) :])):
            raise InputError(
                f"{path}, line {line}: {len(cells)} cells under {len(names)} columns; "
                "put quotes around a cell that holds the delimiter"
            )
        yield line, dict(zip_longest(names, cells, fillvalue=""))


def _json_table(path: Path, text: _Text) -> Table:
    """JSON Lines, which are streamed; or one document, which is a row or an array of rows."""
    first, *others = islice(filter(str.strip, text()), 2)
    rows: Callable[[], Iterator[Row]] = partial(_json_lines, path, text)
    if not (others and first.lstrip().startswith("{") and first.rstrip().endswith("}")):
        document = _parsed(path, "".join(text()), first_line=1)
        records = document if isinstance(document, list) else [document]
        rows = [(n, _object(path, n, row)) for n, row in enumerate(records, 1)].__iter__
    columns = dict.fromkeys(key for _, row in rows() for key in row)
    return Table(path, list(columns), rows, is_typed=True)


def _json_lines(path: Path, text: _Text) -> Iterator[Row]:
    for line, content in enumerate(text(), start=1):
        if content.strip():
            yield line, _object(path, line, _parsed(path, content.rstrip(), line))


def _parsed(path: Path, text: str, first_line: int) -> Any:
    try:
        return json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        raise InputError(f"{path}, line {line}: not valid JSON ({error.msg}); repair it") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: its JSON is nested too deeply, or has a huge number") from error


def _object(path: Path, line: int, row: Any) -> dict[str, Any]:
    if not isinstance(row, dict):
        raise InputError(f"{path}, line {line}: not a JSON object; write one for each photo")
    return row
