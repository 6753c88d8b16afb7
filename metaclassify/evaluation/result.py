"""What an evaluation found, and the files that it can be written to."""

import json
from dataclasses import dataclass
from math import isnan
from typing import Any, NamedTuple

import numpy as np

from metaclassify.collection import Photo
from metaclassify.collection.answer_table import questions_csv
from metaclassify.errors import Problem
from metaclassify.evaluation.comparison import Measurement
from metaclassify.storage import Output, StrPath

Metrics = dict[str, Any]


class Subset(NamedTuple):
    """The metrics on a part of the photos or of their labels."""

    title: str
    metrics: Metrics


class LabelError(NamedTuple):
    """A label that the model and the truth disagree on."""

    photo: Photo
    label: str
    is_in_truth: bool
    score: float


@dataclass(frozen=True, repr=False, eq=False)
class Evaluation:
    """What :func:`metaclassify.evaluate` returns. Its arrays have the shape (photos, labels)."""

    metrics: Metrics
    """In percent, but for the counts and ``calibration_error``; NaN where nothing measures one."""
    warnings: list[str]
    """What a reader must know before trusting the metrics."""
    subsets: dict[str, Subset]
    """The metrics again on the parts that the warnings speak of, such as ``without_copies``."""
    about: dict[str, str]
    """The model, the source, the split and the rule that chose the labels, in words."""
    labels: list[str]
    """The model's labels, in the order of the arrays' columns."""
    photos: list[Photo]
    """The photos that were scored, in the order of the arrays' rows."""
    truth: np.ndarray
    """As it was scored: 1 for yes, 0 for no and -1 for unknown."""
    scores: np.ndarray
    """The model's probabilities."""
    chosen: np.ndarray
    """Whether each label was chosen."""
    thresholds: np.ndarray
    """For each label, the lowest score at which it could be chosen."""
    is_disputed: np.ndarray
    """Where the model, at its saved thresholds, contradicts a truth that is not an answer."""
    baselines: dict[str, Measurement]
    """``map_label`` with its 95% interval, for the model and each simpler method."""
    conclusion: str
    """What the baselines say about the tags and the model; empty without baselines."""
    problems: list[Problem]
    """The files that were passed over, and why."""

    def __repr__(self) -> str:
        return f"<Evaluation, {len(self.photos)} photos, map_label {self.metrics['map_label']:.2f}>"

    def label_errors(self) -> list[LabelError]:
        """Every likely error in the truth, beginning with those that the model is surest of."""
        rows, columns = np.nonzero(self.is_disputed)
        truth, scores = self.truth[rows, columns], self.scores[rows, columns]
        return [
            LabelError(self.photos[rows[i]], self.labels[columns[i]], bool(truth[i]), scores[i])
            for i in np.argsort(-np.abs(truth - scores), kind="stable")
        ]

    def write_questions(self, path: StrPath, *, force: bool = False) -> None:
        """Write the likely label errors as a table of questions, which ``answers=`` takes back.

        Only with ``force`` does this, or any other method here, replace a file that was edited.
        """
        table = questions_csv((x.photo.name, x.label) for x in self.label_errors())
        Output.at(path, "questions", force).write(table)

    def write_json(self, path: StrPath, *, force: bool = False) -> None:
        """Write the warnings, if there are any, and then every figure."""
        content: dict[str, Any] = {"warnings": self.warnings} if self.warnings else {}
        content |= _nan_as_null(self.metrics)
        content |= {key: _nan_as_null(subset.metrics) for key, subset in self.subsets.items()}
        if self.baselines:
            content["baselines"] = {
                name: _nan_as_null({"map_label": value, "low": low, "high": high})
                for name, (value, low, high) in self.baselines.items()
            }
            content["conclusion"] = self.conclusion
        content["about"] = self.about
        Output.at(path, "metrics", force).write(json.dumps(content, indent=2) + "\n")

    def write_report(self, path: StrPath, *, force: bool = False) -> None:
        """Write one HTML page that holds its own pictures, and so can be mailed."""
        from metaclassify.evaluation.report import write_report

        write_report(self, Output.at(path, "report", force))


def _nan_as_null(metrics: Metrics) -> Metrics:
    return {name: None if isnan(value) else value for name, value in metrics.items()}
