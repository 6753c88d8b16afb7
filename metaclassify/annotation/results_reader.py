"""Read a results file for ``apply``, with the answers that a person's edits to it amount to."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from metaclassify.classifier.prediction import SCORE_PREFIX
from metaclassify.collection.tables.cells import (
    SEMICOLON,
    find_separator,
    from_text,
    is_nested,
    items,
)
from metaclassify.collection.tables.rows import Table, read_table
from metaclassify.errors import InputError, quoted
from metaclassify.keywords.fields import leaf, split_levels
from metaclassify.keywords.record import Keyword
from metaclassify.keywords.spelling import fold, without

COLUMNS = ("image", "id", "tags", "labels", "new", "hierarchy")
SUGGESTED = "suggested"
"""A CSV file's last column repeats the labels, so that ``apply`` can see what a person changed."""
MAX_RESULTS_BYTES = 2**36  # A million photos with a thousand scores each take 25 GB.

_LOST_LETTERS = re.compile(r"\?\w|\?\?|^\?$|\ufffd")


@dataclass(frozen=True, slots=True)
class Result:
    """What a results file asks ``apply`` to do for one photo."""

    image: str
    id: str
    """Empty in a file that somebody wrote without identities."""
    keywords: tuple[Keyword, ...]
    not_new: tuple[str, ...] = ()
    """The labels that ``new`` lacks: the photo has them or a synonym, or they were struck out."""
    answers: Mapping[str, bool] = field(default_factory=dict)
    """The labels that a person accepted or rejected."""


def read_results(path: Path) -> Iterator[Result]:
    """The lines of a results file, also after a spreadsheet has saved it again."""
    table = read_table(path, ["image"], MAX_RESULTS_BYTES)
    if table.columns:
        yield from _ResultsTable(table)


def shows_edits(path: Path) -> bool:
    """Whether the file itself shows that somebody has changed it."""
    try:
        return any(result.answers for result in read_results(path))
    except InputError:
        return True


class _ResultsTable:
    """Finds a results file's columns, and then turns its rows into results."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._columns = {name: table.column(name) for name in (*COLUMNS, SUGGESTED)}
        labels = self._columns["labels"] = table.column("labels", "new")
        if labels is None:
            raise InputError(f"{table.path}: has no labels column; give a file that annotate wrote")
        ours = table.is_typed or self._columns["id"] is not None
        self._separator = SEMICOLON if ours else find_separator(table, labels, kaggle=False)
        scored = [x[len(SCORE_PREFIX) :] for x in table.columns if fold(x).startswith(SCORE_PREFIX)]
        self._scored = set(map(fold, scored))
        # A spreadsheet turns the label 007 into 7, but leaves the name of its score's column.
        self._numbers = {float(x): x for x in scored if re.fullmatch(r"\d+(\.\d+)?", x, re.ASCII)}

    def __iter__(self) -> Iterator[Result]:
        for line, row in self._table:
            cells = {name: row.get(column) for name, column in self._columns.items() if column}
            try:
                yield self._result(cells, row.get("answers") if self._table.is_typed else None)
            except ValueError as error:
                raise InputError(f"{self._table.path}, line {line}: {error}") from error

    def _result(self, cells: dict[str, Any], answers: Any) -> Result:
        image = self._text(str(cells["image"] or ""))
        if not image.strip():
            raise ValueError("names no image; fill or remove the row")
        labels = self._labels(cells["labels"])
        new = labels if cells.get("new") is None else self._labels(cells["new"])
        answers = self._edits(labels, new, cells) if answers is None else _checked(answers)
        accepted = [label for label, is_yes in answers.items() if is_yes]
        labels += without(accepted, labels)
        parents = self._parents(cells.get("hierarchy"))
        keywords = [(*parents.get(fold(label), ()), *split_levels(label)) for label in labels]
        return Result(
            image,
            str(cells.get("id") or "").strip().lower(),
            tuple(filter(None, keywords)),
            tuple(without(labels, [*new, *accepted])),
            {levels[-1]: x for label, x in answers.items() if (levels := split_levels(label))},
        )

    def _edits(self, labels: list[str], new: list[str], cells: dict[str, Any]) -> dict[str, bool]:
        """A suggestion that was deleted from either cell is a no, and a typed label is a yes."""
        if not cells.get("id") or labels is new:  # No model suggested these.
            return {}
        if SUGGESTED in cells:
            marked = self._labels(cells[SUGGESTED])
            carried = [x[1:-1] for x in without(marked, labels + new) if x[0] + x[-1] == "()"]
            suggested = without(marked, [f"({label})" for label in carried])
            typed = without(labels + new, suggested + carried)
            struck = without(suggested, labels) + without(suggested, new)
            struck += without(carried, labels)
        else:  # Without the column, only some edits show.
            unscored = [x for x in new if self._scored and fold(x) not in self._scored]
            struck = without(new, labels + unscored)
            typed = without(unscored, without(new, labels))
        return dict.fromkeys(struck, False) | dict.fromkeys(typed, True)

    def _parents(self, cell: Any) -> dict[str, Keyword]:
        if isinstance(cell, dict):
            return {fold(label): self._levels(parents) for label, parents in cell.items()}
        paths = filter(None, map(split_levels, self._labels(cell)))
        return {leaf(path): path[:-1] for path in paths}

    @staticmethod
    def _levels(parents: Any) -> Keyword:
        if not (isinstance(parents, list) and all(isinstance(level, str) for level in parents)):
            raise ValueError(
                "hierarchy must give each label a list of its parents; correct this row"
            )
        return split_levels("|".join(parents))

    def _labels(self, cell: Any) -> list[str]:
        if not cell and cell != 0:
            return []
        if is_nested(cell):
            raise ValueError("labels must be a list of words; correct this row")
        labels = items(cell, self._separator)
        return list(labels if self._table.is_typed else map(self._as_written, labels))

    def _text(self, text: str) -> str:
        return text if self._table.is_typed else from_text(text)

    def _as_written(self, text: str) -> str:
        """Undo what a spreadsheet did to a label, or refuse where that would be a guess."""
        if _is_garbled(text):
            raise ValueError(
                f"{quoted(text)} has lost its accents or letters in a spreadsheet; "
                'correct it, and save the file as "CSV UTF-8" or as a workbook'
            )
        if self._numbers and fold(text) not in self._scored:
            with suppress(ValueError):
                return self._numbers.get(float(text), text)
        return from_text(text)


def _is_garbled(text: str) -> bool:
    """UTF-8 that was read as a Windows code page, or letters that such a page could not store."""
    if not text.isascii():
        with suppress(UnicodeError):
            b"".join(c.encode("latin-1" if c < "\u0100" else "cp1252") for c in text).decode()
            return True
    return bool(_LOST_LETTERS.search(text))


def _checked(answers: Any) -> dict[str, bool]:
    if not (isinstance(answers, dict) and all(isinstance(x, bool) for x in answers.values())):
        raise ValueError("answers must give each label true or false; correct this row")
    return answers
