"""The evaluation report: one HTML page with no scripts, which needs no other file."""

from base64 import b64encode
from dataclasses import dataclass

import jinja2
import numpy as np

from metaclassify import metrics
from metaclassify.collection import Photo
from metaclassify.collection.answer_table import questions_csv
from metaclassify.collection.labels import NO, UNKNOWN, YES
from metaclassify.errors import InputError
from metaclassify.evaluation import tables
from metaclassify.evaluation.result import Evaluation, LabelError
from metaclassify.features.decode import thumbnail
from metaclassify.parallel import in_threads
from metaclassify.progress import progress
from metaclassify.storage import Output

CURVE_POINTS = 40
THUMBNAIL_SIDE = 176
PICTURED_ERRORS = 14
"""Of each kind, since the surest errors of all tend to be of one."""
LISTED_ERRORS = 10_000
MOST_PICTURES = 800
"""Shared out among the labels, the weakest first, so that the page can still be mailed."""
EXAMPLES = 6
"""The most false positives, and the most misses, that one label shows."""


@dataclass(frozen=True)
class _Mistakes:
    count: int
    surest: list[LabelError]


@dataclass(frozen=True)
class _LabelResult:
    name: str
    threshold: float
    positives: int
    known: int
    average_precision: float
    precision: float
    recall: float
    curve: list[tuple[float, float]]
    false_positives: _Mistakes
    misses: _Mistakes


def write_report(evaluation: Evaluation, output: Output) -> None:
    results, errors = _label_results(evaluation), evaluation.label_errors()
    examples = [x for label in results for x in label.false_positives.surest + label.misses.surest]
    to_add = [error for error in errors if not error.is_in_truth][:PICTURED_ERRORS]
    to_remove = [error for error in errors if error.is_in_truth][:PICTURED_ERRORS]
    pictures = _pictures([x.photo for x in to_add + to_remove + examples[:MOST_PICTURES]])
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=jinja2.select_autoescape(),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"figure": tables.figure, "base64": lambda x: b64encode(x).decode()}
    pieces = environment.get_template("report.html").stream(
        evaluation=evaluation,
        tables=tables,
        results=results,
        errors=errors,
        surest_errors=to_add + to_remove,
        listed_errors=LISTED_ERRORS,
        questions=questions_csv((x.photo.name, x.label) for x in errors[:LISTED_ERRORS]),
        pictures=pictures,
        picture_numbers={path: number for number, path in enumerate(pictures)},
        calibration=list(
            zip(*metrics.reliability(evaluation.truth, evaluation.scores), strict=True)
        ),
    )
    with output.draft() as draft, draft.open("wb") as page:
        # A file name need not be valid Unicode.
        pieces.dump(page, encoding="utf-8", errors="backslashreplace")


def precision_recall_points(truth: np.ndarray, scores: np.ndarray) -> list[tuple[float, float]]:
    """One label's (recall, precision) on its known pairs, at up to `CURVE_POINTS` recalls."""
    from sklearn.metrics import precision_recall_curve

    known = truth != UNKNOWN
    precision, recall, _ = (x[::-1] for x in precision_recall_curve(truth[known], scores[known]))
    places = np.unique(np.searchsorted(recall, np.linspace(0, 1, CURVE_POINTS + 1)[1:]))
    return list(zip(recall[places].tolist(), precision[places].tolist(), strict=True))


def _label_results(evaluation: Evaluation) -> list[_LabelResult]:
    """The weakest label first, and last those that have no average precision."""
    averages = metrics.average_precisions(evaluation.truth, evaluation.scores)
    precisions, recalls = metrics.precision_recall(evaluation.truth, evaluation.chosen)
    shown = int(np.clip(MOST_PICTURES // (2 * len(averages)), 1, EXAMPLES))
    results = []
    for column in np.argsort(averages, kind="stable"):
        truth, scores = evaluation.truth[:, column], evaluation.scores[:, column]
        chosen, has_curve = evaluation.chosen[:, column], not np.isnan(averages[column])
        results.append(
            _LabelResult(
                name=evaluation.labels[column],
                threshold=evaluation.thresholds[column],
                positives=(truth == YES).sum(),
                known=(truth != UNKNOWN).sum(),
                average_precision=averages[column],
                precision=precisions[column],
                recall=recalls[column],
                curve=precision_recall_points(truth, scores) if has_curve else [],
                false_positives=_mistakes(evaluation, column, chosen & (truth == NO), shown),
                misses=_mistakes(evaluation, column, ~chosen & (truth == YES), shown),
            )
        )
    return results


def _mistakes(evaluation: Evaluation, column: int, is_wrong: np.ndarray, shown: int) -> _Mistakes:
    rows, label = np.flatnonzero(is_wrong), evaluation.labels[column]
    truth, scores = evaluation.truth[rows, column], evaluation.scores[rows, column]
    surest = np.argsort(-np.abs(truth - scores), kind="stable")[:shown]
    return _Mistakes(
        len(rows),
        [LabelError(evaluation.photos[rows[i]], label, bool(truth[i]), scores[i]) for i in surest],
    )


def _pictures(photos: list[Photo]) -> dict[str, bytes]:
    """A thumbnail for each path that has one; precomputed features need no photos."""

    def picture(path: str) -> bytes:
        try:
            return thumbnail(path, THUMBNAIL_SIDE)
        except InputError:
            return b""

    paths = list(dict.fromkeys(photo.path for photo in photos))
    made = progress(in_threads(picture, paths), title="Pictures", unit="photos", total=len(paths))
    return {path: content for path, content in zip(paths, made, strict=True) if content}
