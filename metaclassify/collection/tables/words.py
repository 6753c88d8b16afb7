"""The tags or labels in each cell of a column, however the column spells its lists."""

import csv
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from metaclassify.collection.tables.cells import (
    QUOTED,
    as_list,
    cell_text,
    is_nested,
    items,
    separator_of,
)
from metaclassify.collection.tables.flags import MISSING_WORDS, Words
from metaclassify.collection.tables.loaded import LoadedTable
from metaclassify.errors import InputError
from metaclassify.progress import log

_BRACKETED = re.compile(r"\[.*\]|\{.*\}", re.DOTALL)
_QUOTED_WORDS = re.compile(rf"(?:(?:{QUOTED})(?:[\s,;]++|$))++")
_SCORE = re.compile(r"(.*[:=] ?)?0\.\d+")
_OPENS_LIST = re.compile(r"""(array\()?[\[{]\s*\{?['"]""")
_MINUS_ONE = frozenset({"-1", "-1.0"})
_NO_LIST = frozenset({"", *MISSING_WORDS, *_MINUS_ONE})


def words_in(
    table: LoadedTable, column: str, separator: str | None, *, kaggle: bool
) -> list[Words | None]:
    """Each cell's words, or ``None`` for a null."""
    cells = table[column]
    if respell := _respelling(cells):
        cells = [respell(cell.strip()) if _is_filled(cell) else cell for cell in cells]
    separator = separator or separator_of(cells, table.path, column, kaggle=kaggle)
    return table.parsed(column, partial(_words, separator=separator), cells)


def labels_in(
    table: LoadedTable, column: str, separator: str | None, *, kaggle: bool
) -> list[Words | None]:
    """The same, but a cell that holds only ``NA`` or ``-1`` is a null too."""
    words = words_in(table, column, separator, kaggle=kaggle)
    if scored := {x for x in set(words) if x and len(x) > 1 and any(map(_SCORE.fullmatch, x))}:
        row = next(row for row, cell in enumerate(words) if cell in scored)
        raise InputError(
            f"{table.describe(row, column)} holds scores; list the labels that apply, or give "
            "each label a row with a confidence column"
        )
    are_two_classes = all(set(cell or ()) <= {"1", "1.0", *_MINUS_ONE} for cell in words)
    marks = MISSING_WORDS if are_two_classes else MISSING_WORDS | _MINUS_ONE
    unknown = table.parsed(column, lambda cell: cell_text(cell).casefold() in marks)
    if any(unknown):
        first = table.describe(unknown.index(True), column)
        log.info("%s is read as unknown labels (%s such cells)", first, f"{sum(unknown):,}")
    return [None if is_unknown else cell for cell, is_unknown in zip(words, unknown, strict=True)]


def _is_filled(cell: Any) -> bool:
    return isinstance(cell, str) and cell.strip().casefold() not in _NO_LIST


def _respelling(cells: list[Any]) -> Callable[[str], Any] | None:
    """How to read lists that could pass for a word, and that only their whole column reveals.

    Spark writes ``[sea, sky]``, PostgreSQL ``{sea,sky}``, and some scripts ``'sea', 'sky'``.
    """
    texts = [cell.strip() for cell in cells if _is_filled(cell)]
    if all(map(_QUOTED_WORDS.fullmatch, texts)) and any(re.findall(QUOTED, x)[1:] for x in texts):
        return lambda text: [word[1:-1] for word in re.findall(QUOTED, text)]
    if any(re.search("[,;]", text) and not _BRACKETED.fullmatch(text) for text in texts):
        return None
    bracketed = list(filter(_BRACKETED.fullmatch, texts))
    if any(re.search("[,;]", text) for text in bracketed):
        return partial(_unbracketed, has_separators=True)
    return partial(_unbracketed, has_separators=False) if bracketed == texts else None


def _unbracketed(text: str, has_separators: bool) -> str | list[str]:
    if text == "{}":
        return []
    is_broken = _OPENS_LIST.match(text) and (text[0] == "[" or '":' in text)  # Reported later.
    if is_broken or not _BRACKETED.fullmatch(text) or as_list(text) is not None:
        return text
    inside = " ".join(text[1:-1].split())
    if not has_separators:
        return inside
    delimiter = ";" if ";" in inside else ","
    return next(csv.reader([inside], delimiter=delimiter, skipinitialspace=True))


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
