"""From logits to probabilities, and from probabilities to chosen labels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from metaclassify.errors import SettingsError
from metaclassify.metrics import top_k

PRECISIONS = np.linspace(0, 1, 201)
"""The pooled precisions that a model keeps a threshold for."""


@dataclass(frozen=True)
class Choice:
    """How to choose labels; with nothing set, the model's saved thresholds do it."""

    top_k: int | None = None
    """Each photo's best labels; with a threshold or a precision, at most so many of those."""
    threshold: float | None = None
    precision: float | None = None
    """The share of chosen labels that should be right; the model abstains where it must."""

    def __post_init__(self) -> None:
        if self.threshold is not None and self.precision is not None:
            raise SettingsError("give a threshold or a precision, not both")
        if self.top_k is not None and self.top_k < 1:
            raise SettingsError(f"top_k is {self.top_k}; give 1 or more")
        for name, value in (("threshold", self.threshold), ("precision", self.precision)):
            if value is not None and not 0 <= value <= 1:
                raise SettingsError(f"{name} is {value}; give a number from 0 to 1")


@dataclass(frozen=True)
class Calibration:
    """For each label, a line from its logit to its log-odds, and the probability that picks it."""

    slopes: np.ndarray
    intercepts: np.ndarray
    thresholds: np.ndarray
    precision_thresholds: np.ndarray | None = None
    """For each of ``PRECISIONS``, the lowest probability that gave it on validation."""
    unproven: Sequence[int] = ()
    """Labels whose scores come from elsewhere, so that no precision can be promised for them."""

    def except_for(self, labels: Sequence[int], threshold: float) -> "Calibration":
        thresholds = self.thresholds.copy()
        thresholds[list(labels)] = threshold
        return replace(self, thresholds=thresholds, unproven=labels)

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        return np.asarray(expit(logits.astype(float) * self.slopes + self.intercepts))

    def choose(self, probabilities: np.ndarray, choice: Choice) -> np.ndarray:
        """(photos, labels) booleans."""
        chosen = probabilities >= self.least(choice)
        return chosen if choice.top_k is None else chosen & top_k(probabilities, choice.top_k)

    def least(self, choice: Choice) -> np.ndarray | float:
        if choice.threshold is not None:
            return choice.threshold
        if choice.precision is None:
            return self.thresholds if choice.top_k is None else 0.0
        if self.precision_thresholds is None:
            raise SettingsError("a precision is promised only by a trained model; use --threshold")
        least = self.precision_thresholds[np.searchsorted(PRECISIONS, choice.precision - 1e-9)]
        return np.where(np.isin(np.arange(len(self.thresholds)), self.unproven), np.inf, least)
