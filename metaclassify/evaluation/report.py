"""The evaluation report: one HTML page of metrics, curves and likely label errors."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np

from metaclassify.collection.photos import Photo
from metaclassify.errors import InputError
from metaclassify.evaluation.page import write_page
from metaclassify.features.decode import thumbnail
from metaclassify.metrics import (
    TOP_KS,
    average_precisions,
    calibration_error,
    choice_metrics,
    precision_recall,
    reliability,
)
from metaclassify.storage import StrPath

CURVE_STEPS = 32
DISAGREEMENTS = 18  # Of each kind.
THUMBNAIL_SIDE = 200


@dataclass(frozen=True)
class _LabelResult:
    name: str
    positives: int
    average_precision: float
    precision: float
    recall: float
    curve: list[tuple[float, float]]
    """(recall, precision) at falling thresholds."""


@dataclass(frozen=True)
class _Disagreement:
    photo: Photo
    label: str
    score: float
    picture: bytes | None


def write_report(
    path: StrPath,
    *,
    labels: list[str],
    photos: Sequence[Photo],
    truth: np.ndarray,
    scores: np.ndarray,
    chosen: np.ndarray,
    metrics: Mapping[str, Any],
    baselines: Mapping[str, tuple[float, float, float]] | None = None,
) -> None:
    """Write the page.

    ``truth``, the probabilities in ``scores``, and ``chosen`` have shape (photos, labels).
    ``metrics`` holds what `summarise` gives, and ``baselines`` maps a name to its ``map_label``
    and the low and high ends of its interval.
    """
    # All that follows reads one label at a time.
    truth, chosen = (np.asfortranarray(array, dtype=bool) for array in (truth, chosen))
    scores = np.asfortranarray(scores)
    results = _label_results(labels, truth, scores, chosen)
    write_page(
        path,
        Path(__file__).with_name("report.html"),
        title="Evaluation report",
        photo_count=len(photos),
        metrics=metrics,
        top_ks=TOP_KS,
        choice=choice_metrics(truth, chosen),
        baselines=baselines,
        calibration_error=calibration_error(truth, scores),
        calibration_bins=list(zip(*reliability(truth, scores), strict=True)),
        results=sorted(results, key=lambda result: -result.average_precision),
        unmeasured=[labels[column] for column in np.flatnonzero(~truth.any(axis=0))],
        added=_disagreements(labels, photos, scores, chosen & ~truth, sign=1),
        missed=_disagreements(labels, photos, scores, truth & ~chosen, sign=-1),
    )


def precision_recall_steps(truth: np.ndarray, scores: np.ndarray) -> list[tuple[float, float]]:
    """One label's (recall, precision) at up to `CURVE_STEPS` of its positives' scores."""
    positives = np.sort(scores[truth])
    places = np.linspace(0, len(positives), CURVE_STEPS, endpoint=False).astype(int)
    thresholds = np.unique(positives[places])[::-1]
    hits = len(positives) - np.searchsorted(positives, thresholds)
    retrieved = len(scores) - np.searchsorted(np.sort(scores), thresholds)
    return list(zip((hits / len(positives)).tolist(), (hits / retrieved).tolist(), strict=True))


def _label_results(
    labels: list[str], truth: np.ndarray, scores: np.ndarray, chosen: np.ndarray
) -> list[_LabelResult]:
    averages, positives = average_precisions(truth, scores), truth.sum(axis=0)
    precision, recall = precision_recall(truth, chosen)
    return [
        _LabelResult(
            name=labels[column],
            positives=positives[column],
            average_precision=averages[column],
            precision=precision[column],
            recall=recall[column],
            curve=precision_recall_steps(truth[:, column], scores[:, column]),
        )
        for column in np.flatnonzero(positives)
    ]


def _disagreements(
    labels: list[str], photos: Sequence[Photo], scores: np.ndarray, wrong: np.ndarray, sign: int
) -> list[_Disagreement]:
    """The wrong cells with the highest ``sign * score``: one a photo, and few for any one label."""
    per_label = max(3, ceil(DISAGREEMENTS / max(1, int(wrong.any(axis=0).sum()))))
    cells = []
    for column in range(len(labels)):
        rows = np.flatnonzero(wrong[:, column])
        surest = np.argsort(-sign * scores[rows, column], kind="stable")[:per_label]
        cells += [(row, column) for row in rows[surest]]
    columns: dict[int, int] = {}
    for row, column in sorted(cells, key=lambda cell: -sign * scores[cell]):
        columns.setdefault(row, column)
    return [
        _Disagreement(photos[row], labels[column], scores[row, column], _picture(photos[row]))
        for row, column in list(columns.items())[:DISAGREEMENTS]
    ]


def _picture(photo: Photo) -> bytes | None:
    try:
        return thumbnail(photo.path, THUMBNAIL_SIDE)
    except InputError:  # Precomputed features need no photo.
        return None
