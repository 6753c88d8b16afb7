"""Cells that say yes, no or unknown: a column for each label, a vector, or a confidence."""

import re
from collections import Counter
from collections.abc import Sequence
from enum import StrEnum, auto
from functools import cache, lru_cache
from typing import Any

from metaclassify.collection.tables.cells import as_list, cell_text
from metaclassify.collection.tables.loaded import LoadedTable
from metaclassify.errors import InputError
from metaclassify.progress import log

Words = tuple[str, ...]
Statement = tuple[Words | None, Words | None]
"""What a row says of its photo, as ``Photo.labels`` and ``Photo.absent``."""

MISSING_WORDS = frozenset({"na", "n/a", "#n/a", "<na>", "nan", "null", "?"})
_NO_CONFIDENCE = "is no confidence from 0 to 1; correct it, or rename the column if it is none"


class Flag(StrEnum):
    YES = auto()
    NO = auto()
    MINUS_ONE = auto()
    UNKNOWN = auto()
    BLANK = auto()


_FLAGS = {
    **dict.fromkeys(("true", "yes", "y", "x", "✓", "✔"), Flag.YES),
    **dict.fromkeys(("false", "no", "n"), Flag.NO),
    **dict.fromkeys((*MISSING_WORDS, "none", "unknown"), Flag.UNKNOWN),
    "": Flag.BLANK,
}
_NUMBERS = {1.0: Flag.YES, 0.0: Flag.NO, -1.0: Flag.MINUS_ONE}


def flag_in(cell: Any) -> Flag | None:
    """What a cell says, or ``None`` if it holds something else."""
    return _flag(exact_text(cell)) if isinstance(cell, str | int | float | None) else None


def exact_text(cell: Any) -> str:
    """A cell's text, but with a spreadsheet's numbers and dates as they are stored."""
    return getattr(cell, "exact", None) or cell_text(cell)


@lru_cache(maxsize=1024)
def _flag(text: str) -> Flag | None:
    number = _number(text)
    return _FLAGS.get(text.casefold()) if number is None else _NUMBERS.get(number)


def _number(text: str) -> float | None:
    text = text.replace(",", ".").replace("\N{MINUS SIGN}", "-")
    return float(text) if re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", text) else None


def count_flags(table: LoadedTable, column: str) -> Counter[Flag | None]:
    """How often each flag stands in a column. Other cells count under ``None``."""
    return Counter(table.parsed(column, flag_in))


def from_flag_columns(table: LoadedTable, columns: list[str]) -> list[Statement]:
    flags = [table.parsed(column, _required_flag) for column in columns]
    return _statements(table, columns, list(zip(*flags, strict=True)))


def _required_flag(cell: Any) -> Flag:
    if flag := flag_in(cell):
        return flag
    raise ValueError(
        "is not 1, 0 or NA; correct it, or name each of the labels' columns with --labels-column"
    )


def from_vectors(table: LoadedTable, column: str) -> list[Statement] | None:
    """Cells such as ``[0, 1, 1]``, whose labels are their positions; ``None`` for other cells."""
    vectors = table.parsed(column, _vector)
    if None in vectors:
        return None
    lengths = set(map(len, filter(None, vectors)))
    if len(lengths) != 1 or (length := lengths.pop()) < 2:  # These are lists of class numbers.
        return None
    log.warning(
        "%s: column %r holds 0/1 vectors, so its labels are named by position, 0 to %d; "
        "for real names, make a 0/1 column for each label",
        *(table.path, column, length - 1),
    )
    rows = [vector or (Flag.UNKNOWN,) * length for vector in vectors]
    return _statements(table, list(map(str, range(length))), rows)


def _vector(cell: Any) -> tuple[Flag, ...] | None:
    parts = as_list(cell)
    if parts is None:
        parts = re.findall(r"[^\s,;|\[\]]+", cell)
    flags = tuple(filter(None, map(flag_in, parts)))
    if len(flags) < len(parts) or any(len(str(x)) == 1 and str(x).isalpha() for x in parts):
        return None
    return flags if {Flag.YES, Flag.NO, Flag.MINUS_ONE}.intersection(flags) else ()


def _statements(
    table: LoadedTable, labels: Sequence[str], rows: list[tuple[Flag, ...]]
) -> list[Statement]:
    """Where a table writes no zeros, it says no by an empty cell, or else by -1."""
    used = set().union(*set(rows))
    no = next((flag for flag in (Flag.NO, Flag.BLANK, Flag.MINUS_ONE) if flag in used), None)
    if no is Flag.MINUS_ONE:
        log.warning("%s: has no 0, so -1 is read as no; write NA for unknown", table.path)
    if used - {Flag.YES, no}:
        count = sum(len(row) - row.count(Flag.YES) - row.count(no) for row in rows)
        log.info("%s: reading %s cells of labels as unknown", table.path, f"{count:,}")

    @cache
    def statement(row: tuple[Flag, ...]) -> Statement:
        present, absent = (
            tuple(label for label, flag in zip(labels, row, strict=True) if flag is wanted)
            for wanted in (Flag.YES, no)
        )
        if len(present) + len(absent) == len(labels):
            return present, None
        return (present, absent) if present or absent else (None, None)

    return list(map(statement, rows))


def confidence_in(cell: Any) -> float | None:
    """A number from 0 to 100, or ``None`` for unknown. Anything else is a ``ValueError``."""
    if flag := flag_in(cell):
        return {Flag.YES: 1.0, Flag.NO: 0.0}.get(flag)
    text = exact_text(cell) if isinstance(cell, str | int | float) else ""
    number = _number(text.removesuffix("%").strip())
    if number is None or not 0 <= number <= 100:
        raise ValueError(_NO_CONFIDENCE)
    return number / 100 if text.endswith("%") else number


def with_confidences(
    table: LoadedTable, column: str, labels: list[Words | None], is_long: bool
) -> list[Statement]:
    """A row's labels apply from half the scale upward, and below that they are absent.

    A table that has a row for each pair that was judged says nothing of the other pairs.
    """
    confidences = table.parsed(column, confidence_in)
    above_one = [row for row, number in enumerate(confidences) if number and number > 1]
    are_percentages = len(above_one) > sum(0 < (number or 0) <= 1 for number in confidences)
    if above_one and not are_percentages:
        raise InputError(f"{table.describe(above_one[0], column)} {_NO_CONFIDENCE}")
    half = 50 if are_percentages else 0.5
    rows = list(zip(labels, confidences, strict=True))
    denied = sum(number is not None and number < half for number in confidences)
    log.info(
        "%s: reading %r under %g as absent (%s of %s rows)",
        *(table.path, column, half, f"{denied:,}", f"{len(rows):,}"),
    )
    others = () if is_long or denied else None

    def statement(words: Words | None, confidence: float | None) -> Statement:
        if not words:
            return words, others if words is not None else None
        if confidence is None:
            return None, None
        return (words, others) if confidence >= half else ((), words)

    return [statement(*row) for row in rows]
