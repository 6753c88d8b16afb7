"""Lists inside a table's cells: what separates their items, and the items themselves."""

import ast
import json
import sys
from collections import defaultdict
from contextlib import suppress

from metaclassify.collection.rows import Table
from metaclassify.errors import InputError
from metaclassify.keywords.spelling import distinct
from metaclassify.progress import log

SEMICOLON = ";"


def items(cell: object, separator: str = SEMICOLON) -> tuple[str, ...]:
    """A cell's distinct items. They are interned, since a large table repeats them endlessly."""
    parts = _as_list(cell)
    if parts is None:
        words = str(cell).replace("\n", separator).split(separator)
    else:  # JSON can spell half a character, which nothing could print or hash.
        words = [str(part).encode(errors="replace").decode() for part in parts if part is not None]
    return tuple(map(sys.intern, distinct(words)))


def is_nested(cell: object) -> bool:
    """Whether a JSON value holds more than a word or a list of words."""
    parts = cell if isinstance(cell, list) else [cell]
    return any(isinstance(part, dict | list) for part in parts)


def _as_list(cell: object) -> list | None:
    """A JSON value, or a list as pandas writes it into a cell: ``['beach', 'dog']``."""
    if not isinstance(cell, str):
        return cell if isinstance(cell, list) else [cell]
    if cell.startswith("[") and cell.endswith("]"):
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
                if isinstance(parsed := parse(cell), list):
                    return parsed
    return None


def find_separator(table: Table, column: str, *, kaggle: bool) -> str:
    """A semicolon, unless the column has none and its cells show that they are other lists.

    ``kaggle`` says that the table has that site's form, in which spaces are to be expected.
    """
    cells = set()
    for _, row in table:
        cell = row.get(column)
        if isinstance(cell, str) and SEMICOLON in cell:
            return SEMICOLON
        if isinstance(cell, str) and _as_list(cell) is None:
            cells.add(cell.strip())
    for separator in ",| ":
        lists = [items(cell, separator) for cell in sorted(cells) if separator in cell]
        if not lists:
            continue
        if _are_lists(lists, cells, may_be_phrases=separator == " " and not kaggle):
            log.info("%s: reading %r as lists split at %r", table.path, column, separator)
            return separator
        longest = max(lists, key=len)
        if kaggle if separator == " " else len(longest) > 2:
            raise InputError(
                f"{table.path}: {separator.join(longest)!r} in column {column!r} may be one item "
                f"or several; give --separator {separator!r} to split it, or ';' to keep it whole"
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
