"""The tags or labels in each cell of a column, however the column spells its lists."""

import csv
import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from metaclassify.collection.tables.cells import as_list, cell_text, is_nested, items, separator_of
from metaclassify.collection.tables.flags import MISSING_WORDS, Words
from metaclassify.collection.tables.loaded import LoadedTable
from metaclassify.progress import log

_BRACKETED = re.compile(r"\[.*\]|\{.*\}", re.DOTALL)
_OPENS_LIST = re.compile(r"""(array\()?[\[{]\s*\{?['"]""")
_MINUS_ONE = frozenset({"-1", "-1.0"})
_NO_LIST = frozenset({"", *MISSING_WORDS, *_MINUS_ONE})


def words_in(
    table: LoadedTable, column: str, separator: str | None, *, kaggle: bool
) -> list[Words | None]:
    """Each cell's words, or ``None`` for a null."""
    cells = table[column]
    if _has_unquoted_lists(cells):
        cells = [_unquoted_list(cell) if isinstance(cell, str) else cell for cell in cells]
    separator = separator or separator_of(cells, table.path, column, kaggle=kaggle)
    return table.parsed(column, partial(_words, separator=separator), cells)


def labels_in(
    table: LoadedTable, column: str, separator: str | None, *, kaggle: bool
) -> list[Words | None]:
    """The same, but a cell that holds only ``NA`` or ``-1`` is a null too."""
    words = words_in(table, column, separator, kaggle=kaggle)
    are_two_classes = all(set(cell or ()) <= {"1", "1.0", *_MINUS_ONE} for cell in words)
    marks = MISSING_WORDS if are_two_classes else MISSING_WORDS | _MINUS_ONE
    unknown = table.parsed(column, lambda cell: cell_text(cell).casefold() in marks)
    if any(unknown):
        first = table.describe(unknown.index(True), column)
        log.info("%s is read as unknown labels (%s such cells)", first, f"{sum(unknown):,}")
    return [None if is_unknown else cell for cell, is_unknown in zip(words, unknown, strict=True)]


def _has_unquoted_lists(cells: list[Any]) -> bool:
    """Spark writes ``[sea, sky]`` and PostgreSQL ``{sea,sky}``, and they do so in every cell."""
    texts = (cell.strip() for cell in cells if isinstance(cell, str))
    return all(_BRACKETED.fullmatch(text) for text in texts if text.casefold() not in _NO_LIST)


def _unquoted_list(cell: str) -> str | list[str]:
    text = cell.strip()
    if text == "{}":
        return []
    if text.casefold() in _NO_LIST or as_list(text) is not None:
        return cell
    if _OPENS_LIST.match(text) and (text[0] == "[" or '":' in text):  # It is reported later.
        return cell
    inside = " ".join(text[1:-1].split())
    return next(
        csv.reader([inside], delimiter=";" if ";" in inside else ",", skipinitialspace=True)
    )


def _words(cell: Any, separator: str) -> Words | None:
    if cell is None:
        return None
    parts = as_list(cell)
    if parts is None and _OPENS_LIST.match(cell.lstrip()):
        raise ValueError("is a list that is cut short or wrongly quoted; write it out in full")
    if parts is None:
        return items(cell, separator)
    if is_nested(parts):
        parts = list(annotated_labels(parts))
    if any(not isinstance(part, str | int | float | None) for part in parts):
        raise ValueError("is not text; make it a list of strings")
    return items(parts)


def annotated_labels(values: list[Any]) -> Iterator[Any]:
    """The labels among Label Studio's values: choices, a taxonomy's leaves, and regions' labels."""
    for value in values:
        if not (isinstance(value, dict) and any(map(is_labels_key, value))):
            raise ValueError("holds nested values; make it a list of strings")
        for labels in (value[key] for key in value if is_labels_key(key)):
            for label in labels if isinstance(labels, list) else [labels]:
                yield label[-1] if isinstance(label, list) and label else label


def is_labels_key(key: object) -> bool:
    return str(key) in {"choices", "taxonomy"} or str(key).endswith("labels")
