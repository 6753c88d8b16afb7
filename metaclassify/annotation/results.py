"""Results files, as CSV or JSON Lines: written as predictions arrive."""

import csv
import heapq
import io
import json
import sys
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, TextIO

from metaclassify.annotation.results_reader import COLUMNS, SUGGESTED, shows_edits
from metaclassify.classifier.prediction import SCORE_PREFIX, Prediction, Reason
from metaclassify.collection.tables.cells import SEMICOLON, as_text
from metaclassify.errors import SettingsError
from metaclassify.storage import Output, StrPath
from metaclassify.storage.outputs import EDITED

SCORE = "%#.7g"  # All that a float32 holds, so that rounding makes no ties.

_json = json.JSONEncoder(ensure_ascii=False).encode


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
    output = Output.at(path, "results")
    if output.lacks_record and shows_edits(output.path):
        raise output.refusal(EDITED)
    encoding = "utf-8-sig" if write is _write_csv else "utf-8"  # Excel needs the mark.
    with (
        output.draft() as draft,
        # A file name need not be valid Unicode.
        draft.open("w", encoding=encoding, errors="backslashreplace", newline="") as file,
    ):
        return write(predictions, file, max_scores)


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
            table.writerow([*COLUMNS, *(SCORE_PREFIX + x for x in columns.labels), SUGGESTED])
        numbers = columns.text(_best(prediction.scores, cap))
        suggested = [x if x in prediction.new else f"({x})" for x in prediction.labels]
        last = _csv_line(["", _list_cell(suggested)])
        file.write(f"{_csv_line(_csv_cells(prediction))}{numbers}{last}\n")
        count += 1
    if not count:
        table.writerow([*COLUMNS, SUGGESTED])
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
