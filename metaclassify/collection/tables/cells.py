"""Lists inside a table's cells: what separates their items, and the items themselves."""

import ast
import json
import re
import sys
import warnings
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from metaclassify.collection.tables.rows import Table
from metaclassify.errors import InputError, quoted
from metaclassify.keywords.spelling import distinct
from metaclassify.progress import log

SEMICOLON = ";"

QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_VALUE = re.compile(rf"{QUOTED}|-?\d[\d.]*+(?:e[+-]?\d+)?|True|False|None|nan|NA")
_VALUES = re.compile(rf"\s*+(?:(?:{_VALUE.pattern})(?:[\s,]++|$))*+")
_CALL = re.compile(r"(?:array|c|frozenset|list|set|tensor)\((.*?)(?:,\s*dtype=[^,]*)?\)", re.DOTALL)
_NUMPY_SCALAR = re.compile(rf"np\.\w+\(({_VALUE.pattern})\)")


def items(cell: object, separator: str = SEMICOLON) -> tuple[str, ...]:
    """A cell's distinct items. They are interned, since a large table repeats them endlessly."""
    parts = as_list(cell)
    if parts is None:
        words = str(cell).replace("\n", separator).split(separator)
    else:
        words = [cell_text(part) for part in parts]
    return tuple(map(sys.intern, distinct(words)))


def cell_text(cell: object) -> str:
    """One value as text. A whole number has no decimals, also where it was stored with some."""
    if cell is None:
        return ""
    if isinstance(cell, float):
        return "" if cell != cell else str(cell).removesuffix(".0")
    text = str(cell).replace("\0", "").strip()
    # JSON can spell half a character, which nothing could print or hash.
    return text if text.isascii() else text.encode(errors="replace").decode()


def is_nested(cell: object) -> bool:
    """Whether a JSON value holds more than a word or a list of words."""
    parts = cell if isinstance(cell, list) else [cell]
    return any(isinstance(part, dict | list | tuple) for part in parts)


def as_list(cell: object) -> list[Any] | None:
    """A typed value, or a list as JSON, Python, NumPy or R prints it. Other text gives ``None``."""
    if not isinstance(cell, str):
        return cell if isinstance(cell, list) else [cell]
    text = cell.strip()
    if not text.endswith(("]", ")", "}")):
        return None
    with suppress(ValueError, RecursionError):
        return as_list(json.loads(text))
    with (
        suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError),
        warnings.catch_warnings(action="ignore"),  # About backslashes in a string.
    ):
        return _printed_list(_NUMPY_SCALAR.sub(r"\1", text))
    return None


def _printed_list(text: str) -> list[Any] | None:
    """``['a' 'b']``, ``('a',)``, ``{'a'}``, ``array(['a'], dtype=object)`` or ``c("a", "b")``."""
    if text == "character(0)":
        return []
    if call := _CALL.fullmatch(text):
        text = call[1] if call[1].startswith(("[", "{", "(")) else f"[{call[1]}]"
    brackets, inside = text[0] + text[-1], text[1:-1]
    if brackets == "()" and inside and "," not in inside:  # "(2019)" is a word.
        return None
    if brackets in {"[]", "()", "{}"} and _VALUES.fullmatch(inside):
        return [_value(value) for value in _VALUE.findall(inside)]
    if brackets in {"[]", "{}"} and is_nested(structure := ast.literal_eval(text)):
        return as_list(structure)
    return None


def _value(text: str) -> Any:
    if text in {"nan", "NA"}:
        return None
    return text if text.isdigit() else ast.literal_eval(text)


def find_separator(table: Table, column: str, *, kaggle: bool) -> str:
    """`separator_of` a column's cells."""
    return separator_of((row.get(column) for _, row in table), table.path, column, kaggle=kaggle)


def separator_of(cells: Iterable[object], path: Path, column: str, *, kaggle: bool) -> str:
    """A semicolon, unless the column has none and its cells show that they are other lists.

    ``kaggle`` says that the table has that site's form, in which spaces are to be expected.
    """
    texts = set()
    for cell in cells:
        if isinstance(cell, str) and SEMICOLON in cell:
            return SEMICOLON
        if isinstance(cell, str) and cell not in texts and as_list(cell) is None:
            texts.add(cell.strip())
    for separator in ",| ":
        lists = [items(text, separator) for text in sorted(texts) if separator in text]
        if not lists:
            continue
        if _are_lists(lists, texts, may_be_phrases=separator == " " and not kaggle):
            log.info("%s: reading %r as lists split at %r", path, column, separator)
            return separator
        longest = max(lists, key=len)
        if kaggle if separator == " " else len(longest) > 2:
            raise InputError(
                f"{path}: {quoted(separator.join(longest))} in column {quoted(column)} may be one "
                f"item or several; give --separator {separator!r} to split it, or ';' to keep it "
                "whole"
            )
    return SEMICOLON


def _are_lists(lists: list[tuple[str, ...]], cells: set[str], *, may_be_phrases: bool) -> bool:
    """Whether the parts are items in their own right: they stand alone, or change places."""
    places = defaultdict(set)
    for parts in lists:
        for place, part in enumerate(parts):
            places[part].add(place)
    alone = len(cells.intersection(places))
    if may_be_phrases:  # "sea lion" beside "sea" and "lion" proves nothing.
        return len(lists) > 2 and alone > len(places) / 2
    return alone > 0 or any(len(found) > 1 for found in places.values())


def as_text(text: str) -> str:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    return f"'{text}" if _is_like_formula(text) else text


def from_text(cell: str) -> str:
    """What `as_text` was given."""
    return cell.removeprefix("'") if _is_like_formula(cell) else cell


def _is_like_formula(text: str) -> bool:
    return text.lstrip("'").startswith(("=", "+", "-", "@", "\t", "\r"))
