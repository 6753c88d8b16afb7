"""Results files, as CSV or JSON Lines: written as predictions arrive, and read for ``apply``."""

import csv
import heapq
import io
import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, TextIO

from metaclassify.classifier.prediction import Prediction, Reason
from metaclassify.collection.cells import (
    SEMICOLON,
    as_text,
    find_separator,
    from_text,
    is_nested,
    items,
)
from metaclassify.collection.rows import Table, read_table
from metaclassify.errors import InputError, SettingsError
from metaclassify.keywords.fields import split_levels
from metaclassify.keywords.record import Keyword
from metaclassify.keywords.spelling import fold
from metaclassify.storage import Output, StrPath

COLUMNS = ("image", "id", "tags", "labels", "new", "hierarchy")
SCORE = "%#.7g"  # All that a float32 holds, so that rounding makes no ties.
MAX_RESULTS_BYTES = 2**36  # A million photos with a thousand scores each take 25 GB.

_json = json.JSONEncoder(ensure_ascii=False).encode


@dataclass(frozen=True, slots=True)
class Result:
    """What a results file asks ``apply`` to do for one photo."""

    image: str
    id: str
    """Empty in a file that somebody wrote without identities."""
    keywords: tuple[Keyword, ...]
    not_new: tuple[str, ...] = ()
    """The labels that ``new`` lacks: the photo has them or a synonym, or they were struck out."""


def check_results_path(path: Path) -> None:
    """Refuse a name that says no format now, rather than after the long work."""
    _writer_for(path)


def write_results(
    predictions: Iterable[Prediction], path: StrPath | None, max_scores: int | None = None
) -> int:
    """Write a line for each photo, and return how many. With no path, CSV goes to standard output.

    ``max_scores`` keeps only each photo's best scores.
    """
    if path is None:
        if isinstance(sys.stdout, io.TextIOWrapper):  # A pipe on Windows is not UTF-8, and adds \r.
            sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="")
        return _write_csv(predictions, sys.stdout, max_scores)
    write = _writer_for(Path(path))
    with (
        Output.at(path, "results").draft() as draft,
        # A file name need not be valid Unicode.
        draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        return write(predictions, file, max_scores)


def read_results(path: Path) -> Iterator[Result]:
    """The lines of a results file, also after a spreadsheet has saved it again."""
    table = read_table(path, ["image"], MAX_RESULTS_BYTES)
    if table.columns:
        yield from _ResultsTable(table)


def _writer_for(path: Path) -> Callable[[Iterable[Prediction], TextIO, int | None], int]:
    writers = {".csv": _write_csv, ".jsonl": _write_json_lines}
    if path.suffix.lower() not in writers:
        raise SettingsError(
            f"{path}: results are CSV or JSON Lines; end the name in .csv or .jsonl"
        )
    return writers[path.suffix.lower()]


def _best(scores: dict[str, float], count: int | None) -> dict[str, float]:
    if count is None or count >= len(scores):
        return scores
    return {label: scores[label] for label in heapq.nlargest(count, scores, key=scores.__getitem__)}


def _write_json_lines(predictions: Iterable[Prediction], file: TextIO, cap: int | None) -> int:
    count = 0
    for prediction in predictions:
        scores = _best(prediction.scores, cap)
        numbers = _scores_format(tuple(scores)) % tuple(scores.values())
        file.write(f'{_json(_json_line(prediction))[:-1]}, "scores": {{{numbers}}}}}\n')
        count += 1
    return count


@lru_cache(maxsize=256)
def _scores_format(labels: tuple[str, ...]) -> str:
    """Scores are most of a line, and one format string writes them faster than ``json`` does."""
    return ", ".join(f"{_json(label).replace('%', '%%')}: {SCORE}" for label in labels)


def _json_line(prediction: Prediction) -> dict[str, Any]:
    line: dict[str, Any] = {
        "image": prediction.image,
        "id": prediction.id,
        "tags": prediction.tags,
        "labels": prediction.labels,
        "new": prediction.new,
    }
    if prediction.hierarchy:
        line["hierarchy"] = prediction.hierarchy
    if prediction.reasons:
        line["reasons"] = {label: _json_reason(why) for label, why in prediction.reasons.items()}
    return line


def _json_reason(reason: Reason) -> dict[str, Any]:
    return {
        "tags": [{"tag": tag, "effect": round(float(effect), 4)} for tag, effect in reason.tags],
        "neighbours": [
            {
                "id": neighbour.id,
                "labels": neighbour.labels,
                "shared_tags": neighbour.shared_tags,
                "effect": round(float(effect), 4),
            }
            for neighbour, effect in reason.neighbours
        ],
    }


def _write_csv(predictions: Iterable[Prediction], file: TextIO, cap: int | None) -> int:
    table = csv.writer(file, lineterminator="\n")
    count, columns = 0, _ScoreColumns([])
    for prediction in predictions:
        if not count:
            columns = _ScoreColumns(list(prediction.scores) if cap != 0 else [])
            table.writerow([*COLUMNS, *(f"score:{label}" for label in columns.labels)])
        numbers = columns.text(_best(prediction.scores, cap))
        file.write(f"{_csv_line(_csv_cells(prediction))}{numbers}\n")
        count += 1
    if not count:
        table.writerow(COLUMNS)
    return count


class _ScoreColumns:
    """Scores need no quotes, so they bypass the ``csv`` module, which would scan each digit."""

    def __init__(self, labels: list[str]) -> None:
        self.labels = labels
        self._places = {label: place for place, label in enumerate(labels)}
        self._format = f",{SCORE}" * len(labels)

    def text(self, scores: dict[str, float]) -> str:
        if list(scores) == self.labels:
            return self._format % tuple(scores.values())
        cells = [","] * len(self.labels)
        for label in scores.keys() & self._places.keys():
            cells[self._places[label]] += SCORE % scores[label]
        return "".join(cells)


def _csv_line(cells: list[str]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(cells)
    return line.getvalue().removesuffix("\r\n")


def _csv_cells(prediction: Prediction) -> list[str]:
    paths = ["|".join((*parents, label)) for label, parents in prediction.hierarchy.items()]
    lists = (prediction.tags, prediction.labels, prediction.new, paths)
    return [as_text(prediction.image), prediction.id, *map(_list_cell, lists)]


def _list_cell(texts: Sequence[str]) -> str:
    """Each item is guarded, because in many countries a spreadsheet splits CSV at semicolons."""
    guarded = list(map(as_text, texts))
    cell = SEMICOLON.join(guarded)
    if (
        cell.count(SEMICOLON) >= max(1, len(texts))
        or cell.startswith("[")
        or not cell.isprintable()
    ):
        return _json(guarded).replace(SEMICOLON, r"\u003b")
    return cell


class _ResultsTable:
    """Finds a results file's columns, and then turns its rows into results."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._columns = {name: table.column(name) for name in COLUMNS}
        labels = self._columns["labels"] = table.column("labels", "new")
        if labels is None:
            raise InputError(f"{table.path}: has no labels column; give a file that annotate wrote")
        self._is_json = table.path.suffix.lower() in (".jsonl", ".ndjson", ".json")
        ours = self._is_json or self._columns["id"] is not None
        self._separator = SEMICOLON if ours else find_separator(table, labels, kaggle=False)

    def __iter__(self) -> Iterator[Result]:
        for line, row in self._table:
            cells = {name: row.get(column) for name, column in self._columns.items() if column}
            try:
                yield self._result(cells)
            except ValueError as error:
                raise InputError(f"{self._table.path}, line {line}: {error}") from error

    def _result(self, cells: dict[str, Any]) -> Result:
        image = self._text(str(cells["image"] or ""))
        if not image.strip():
            raise ValueError("names no image; fill or remove the row")
        labels = self._items(cells["labels"])
        parents = self._parents(cells.get("hierarchy"))
        keywords = [(*parents.get(fold(label), ()), *split_levels(label)) for label in labels]
        identity = str(cells.get("id") or "").strip().lower()
        return Result(image, identity, tuple(filter(None, keywords)), self._not_new(labels, cells))

    def _parents(self, cell: Any) -> dict[str, Keyword]:
        if isinstance(cell, dict):
            return {fold(label): self._levels(parents) for label, parents in cell.items()}
        paths = filter(None, map(split_levels, self._items(cell)))
        return {fold(path[-1]): path[:-1] for path in paths}

    @staticmethod
    def _levels(parents: Any) -> Keyword:
        if not (isinstance(parents, list) and all(isinstance(level, str) for level in parents)):
            raise ValueError(
                "hierarchy must give each label a list of its parents; correct this row"
            )
        return split_levels("|".join(parents))

    def _not_new(self, labels: list[str], cells: dict[str, Any]) -> tuple[str, ...]:
        if cells.get("new") is None:
            return ()
        new = set(map(fold, self._items(cells["new"])))
        return tuple(label for label in labels if fold(label) not in new)

    def _items(self, cell: Any) -> list[str]:
        if is_nested(cell):
            raise ValueError("labels must be a list of words; correct this row")
        return list(map(self._text, items(cell, self._separator)))

    def _text(self, text: str) -> str:
        return text if self._is_json else from_text(text)
