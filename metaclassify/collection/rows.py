"""The rows of a table file, whether it is delimited text, a workbook or JSON Lines."""

import csv
import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

from metaclassify.errors import InputError
from metaclassify.keywords.spelling import fold
from metaclassify.storage.text import line_reader, why_unreadable

MAX_TABLE_BYTES = 2**30
MAX_TITLE_ROWS = 30

_DELIMITERS = ",\t;|"

Row = tuple[int, dict[str, Any]]
"""A line number, and the cells by column: text, or whatever a JSON line holds."""
_Line = tuple[int, list[str]]
_Text = Callable[[], Iterator[str]]


@dataclass(frozen=True)
class Table:
    """A table's columns, as its header spells them. Each iteration parses the rows afresh."""

    path: Path
    columns: list[str]
    rows: Callable[[], Iterator[Row]]

    def __iter__(self) -> Iterator[Row]:
        return self.rows()

    def column(self, *names: str) -> str | None:
        """The column with the first of these names; case, spaces and underscores do not count."""
        columns = {_plain(column): column for column in self.columns}
        return next((columns[name] for name in map(_plain, names) if name in columns), None)


class HeaderError(InputError):
    """No row of the file names the column that was looked for."""


def read_table(path: Path, key_columns: Sequence[str], max_bytes: int = MAX_TABLE_BYTES) -> Table:
    """Open a table whose header is the first row that has one of ``key_columns``.

    Titles above the header, repeats of the header and empty rows are passed over.
    """
    suffix = path.suffix.lower()
    if suffix in {".xls", ".ods", ".numbers", ".parquet"}:
        raise InputError(f"{path}: {suffix} files are not read; save it as CSV or .xlsx")
    if suffix in {".xlsx", ".xlsm"}:
        return _with_header(path, _sheets(path), key_columns)
    text = partial(_without_nulls, line_reader(path, max_bytes))
    if suffix in {".jsonl", ".ndjson", ".json"} or next(text(), "").startswith('{"'):
        return _json_table(path, text, key_columns)
    readings = [partial(_delimited, path, text, delimiter) for delimiter in _DELIMITERS]
    return _with_header(path, readings, key_columns)


def _plain(name: str) -> str:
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
        raise InputError(f"{path}, line {start}: {error}; check the quotes in this row") from error


def _sheets(path: Path) -> list[Callable[[], Iterator[_Line]]]:
    import openpyxl

    try:
        with path.open("rb") as file:
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            return [_sheet_lines(sheet).__iter__ for sheet in book.worksheets]
    except (FileNotFoundError, PermissionError) as error:
        raise InputError(f"{path}: {why_unreadable(error)}") from error
    except Exception as error:  # A damaged workbook fails in zip, XML or openpyxl's own ways.
        raise InputError(f"{path}: not a readable workbook ({error}); save it again") from error


def _sheet_lines(sheet: Any) -> list[_Line]:
    sheet.reset_dimensions()  # Some programs state too few rows.
    texts = (["" if cell is None else str(cell) for cell in row] for row in sheet.values)
    return list(enumerate(texts, start=1))


def _with_header(
    path: Path, readings: Iterable[Callable[[], Iterator[_Line]]], key_columns: Sequence[str]
) -> Table:
    """Of several ways to read a file, take the one whose header has columns and comes first.

    A later one may be a row whose list of tags, cut at ``;``, holds a word such as ``photo``.
    """
    keys = set(map(_plain, key_columns))
    headers = [(header, lines) for lines in readings if (header := _find_header(lines(), keys))]
    if not headers:
        raise _no_header(path, key_columns)
    (start, cells), lines = max(headers, key=lambda found: _merit(*found[0]))
    names = [cell.strip() for cell in cells]
    columns = list(filter(None, names))
    for name, count in Counter(map(fold, columns)).items():
        if count > 1:
            raise InputError(f"{path}: {count} columns are named {name!r}; rename all but one")
    return Table(path, columns, lambda: _named(path, lines(), start, names))


def _merit(line: int, cells: list[str]) -> tuple[bool, int, int]:
    return sum(map(bool, cells)) > 1, -line, len(cells)


def _find_header(lines: Iterator[_Line], keys: set[str]) -> _Line | None:
    """The first line with a key. A key alone on its line may be a title, so it comes last."""
    alone = None
    with suppress(InputError):  # The wrong delimiter can make nonsense of the quotes.
        for line, cells in islice(lines, MAX_TITLE_ROWS + 1):
            if keys.isdisjoint(map(_plain, cells)):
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


def _json_table(path: Path, text: _Text, key_columns: Sequence[str]) -> Table:
    rows = partial(_json_rows, path, text)
    table = Table(path, list(dict.fromkeys(key for _, row in rows() for key in row)), rows)
    if table.columns and table.column(*key_columns) is None:
        raise _no_header(path, key_columns)
    return table


def _json_rows(path: Path, text: _Text) -> Iterator[Row]:
    """The object on each line; or those of one array, numbered as if each had a line."""
    rows: Iterable[tuple[int, Any]]
    if next(text(), "").startswith("[") and isinstance(array := _parsed("".join(text())), list):
        rows = enumerate(array, start=1)
    else:
        lines = enumerate(text(), start=1)
        rows = ((line, _parsed(content)) for line, content in lines if content.strip())
    for line, row in rows:
        if not isinstance(row, dict):
            raise InputError(
                f"{path}, line {line}: not a JSON object; put a whole one on each line"
            )
        yield line, row


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None
