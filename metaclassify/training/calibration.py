"""From logits to probabilities and chosen labels, fitted on held-out photos."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import permutations
from numbers import Integral, Real

import numpy as np
from scipy.special import expit

from metaclassify.collection.labels import UNKNOWN, YES
from metaclassify.errors import SettingsError
from metaclassify.metrics import top_k

PRECISIONS = np.linspace(0, 1, 201)
"""The pooled precisions that a model keeps a threshold for."""
LEAST_FOR_OWN_THRESHOLD = 20
_LOWEST_THRESHOLD = 0.15
_ABSTAIN = 2.0


@dataclass(frozen=True)
class Choice:
    """How to choose labels; with nothing set, the model's saved thresholds do it."""

    top_k: int | None = None
    """Each photo's best labels; with a threshold or a precision, at most so many of those."""
    threshold: float | None = None
    precision: float | None = None
    """The share of chosen labels that should be right; the model abstains where it must."""

    def __post_init__(self) -> None:
        if not isinstance(self.top_k, Integral | None):
            raise SettingsError(f"top_k is {self.top_k!r}; give a whole number")
        if self.threshold is not None and self.precision is not None:
            raise SettingsError("give a threshold or a precision, not both")
        if self.top_k is not None and self.top_k < 1:
            raise SettingsError(f"top_k is {self.top_k}; give 1 or more")
        for name, value in (("threshold", self.threshold), ("precision", self.precision)):
            if not isinstance(value, Real | None):
                raise SettingsError(f"{name} is {value!r}; give a number from 0 to 1")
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
    zero_shot: Sequence[int] = ()
    """Labels that are scored by their names, for which no precision can be promised."""
    estimated: Sequence[int] = ()
    """Labels with no held-out truth, whose logits are log-odds as they stand."""

    @classmethod
    def identity(cls, labels: int) -> Calibration:
        return cls(np.ones(labels), np.zeros(labels), np.full(labels, 0.5), PRECISIONS)

    def except_for(self, labels: Sequence[int], zero_shot: Sequence[int]) -> Calibration:
        """With these labels chosen wherever they are more likely right than wrong."""
        is_kept = ~np.isin(np.arange(len(self.slopes)), labels)
        return Calibration(
            np.where(is_kept, self.slopes, 1),
            np.where(is_kept, self.intercepts, 0),
            np.where(is_kept, self.thresholds, 0.5),
            self.precision_thresholds,
            list(zero_shot),
            list(labels),
        )

    def with_one_more(self) -> Calibration:
        """With one more label, whose logits are log-odds as they stand."""
        return replace(
            self,
            slopes=np.append(self.slopes, 1),
            intercepts=np.append(self.intercepts, 0),
            thresholds=np.append(self.thresholds, 0.5),
            estimated=[*self.estimated, len(self.slopes)],
        )

    def with_estimated(self, thresholds: np.ndarray) -> Calibration:
        """With these thresholds, if they are lower, for the labels that have no held-out truth."""
        is_estimated = np.isin(np.arange(len(thresholds)), self.estimated)
        lowest = np.minimum(thresholds, self.thresholds)
        return replace(self, thresholds=np.where(is_estimated, lowest, self.thresholds))

    def log_odds(self, logits: np.ndarray) -> np.ndarray:
        return np.asarray(logits * self.slopes + self.intercepts, np.float32)

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        return np.asarray(expit(self.log_odds(logits), dtype=float))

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
        pooled = self.precision_thresholds[np.searchsorted(PRECISIONS, choice.precision - 1e-9)]
        least = np.full(len(self.thresholds), pooled)
        least[list(self.estimated)] = max(choice.precision, 0.5)
        least[list(self.zero_shot)] = np.inf
        return least


def calibrate(logits: np.ndarray, truth: np.ndarray, per_label: bool = True) -> Calibration:
    """Platt scaling, and thresholds, from logits of photos that the model did not learn from.

    ``per_label=False`` keeps the order of each photo's labels, which a ranking loss trained.
    """
    logits, known = logits.astype(float), truth != UNKNOWN
    pooled = logits[known][:, None], truth[known][:, None]
    shared = np.repeat(_platt(*pooled, np.array([[1.0, 0.0]]), (1, 1)), truth.shape[1], axis=0)

    def lines_from(rows: slice) -> np.ndarray:
        if not per_label:
            return shared
        return _platt(logits[rows], truth[rows], shared, (50 / shared[0, 0] ** 2, 4))

    # A rare label's line fits its own few examples too well to judge thresholds on those.
    probabilities = np.empty_like(logits)
    for fitted, judged in permutations([slice(0, None, 2), slice(1, None, 2)]):
        slopes, intercepts = lines_from(fitted).T
        probabilities[judged] = expit(logits[judged] * slopes + intercepts)
    slopes, intercepts = lines_from(slice(None)).T.copy()
    return Calibration(
        slopes,
        intercepts,
        _mostly_right(_f1_thresholds(probabilities, truth), probabilities, truth),
        precision_thresholds(probabilities[known], truth[known]),
    )


def _platt(
    x: np.ndarray, truth: np.ndarray, prior: np.ndarray, penalty: tuple[float, float]
) -> np.ndarray:
    """Each column's (slope, intercept) by damped Newton steps, shrunk toward ``prior``.

    scikit-learn shrinks only toward zero, and fits one label at a time.
    """
    known, positive = truth != UNKNOWN, truth == YES

    def cost(lines: np.ndarray) -> np.ndarray:
        z = x * lines[:, 0] + lines[:, 1]
        losses = (np.logaddexp(0, z) - positive * z) * known
        return np.asarray(losses.sum(axis=0) + (lines - prior) ** 2 @ penalty / 2)

    lines, damping = prior.copy(), np.ones(len(prior))
    current = cost(lines)
    for _ in range(60):
        p = expit(x * lines[:, 0] + lines[:, 1]) * known
        error, weight = p - positive, p * (1 - p)
        gradient = np.stack([(error * x).sum(axis=0), error.sum(axis=0)], axis=1)
        moments = [(weight * x**power).sum(axis=0) for power in (2, 1, 1, 0)]
        curvature = np.stack(moments, axis=1).reshape(-1, 2, 2) + np.diag(penalty)
        step = np.linalg.solve(curvature, (gradient + (lines - prior) * penalty)[..., None])[..., 0]
        step *= damping[:, None]
        if np.abs(step).max() < 1e-3:
            break
        trial = np.maximum(lines - step, [1e-3, -np.inf])  # A higher logit never scores lower.
        costs = cost(trial)
        better = costs <= current
        lines[better], current[better] = trial[better], costs[better]
        damping = np.where(better, 1, damping / 4)
    return lines


def _f1_thresholds(probabilities: np.ndarray, truth: np.ndarray) -> np.ndarray:
    rare = (truth == YES).sum(axis=0) < LEAST_FOR_OWN_THRESHOLD
    thresholds = np.full(len(rare), _f1_threshold(probabilities[:, rare], truth[:, rare]))
    for label in np.flatnonzero(~rare):
        thresholds[label] = _f1_threshold(probabilities[:, label], truth[:, label])
    return thresholds


def _f1_threshold(probabilities: np.ndarray, truth: np.ndarray) -> float:
    """For calibrated scores, F1 peaks at half its best value, which is steadier than the peak."""
    if not (truth == YES).any():
        return 0.5
    known = truth != UNKNOWN
    _, hits, chosen = _by_rank(probabilities[known], truth[known])
    return max(float((hits / (chosen + hits[-1])).max()), _LOWEST_THRESHOLD)


def _mostly_right(
    thresholds: np.ndarray, probabilities: np.ndarray, truth: np.ndarray
) -> np.ndarray:
    """Raise the lowest thresholds until most of all the chosen labels are right.

    A hard label's best F1 lies at a low precision, and a vocabulary of many would flood a photo.
    """
    chosen = (probabilities >= thresholds) & (truth != UNKNOWN)
    scores, is_right = probabilities[chosen], truth[chosen] == YES
    for floor in np.arange(_LOWEST_THRESHOLD, 0.5, 0.01):
        kept = is_right[scores >= floor]
        if 2 * kept.sum() >= len(kept):
            return np.asarray(np.maximum(thresholds, floor))
    return np.asarray(np.maximum(thresholds, 0.5))


def precision_thresholds(probabilities: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Each precision must hold one standard error down, so that it holds on new photos too."""
    ranked, hits, chosen = _by_rank(probabilities, truth)
    smoothed = (hits + 1) / (chosen + 2)
    assured = smoothed - np.sqrt(smoothed * (1 - smoothed) / chosen)
    best_from_here = np.maximum.accumulate(assured[::-1])
    places = np.searchsorted(best_from_here, PRECISIONS)
    # Many sure hits leave room for hopeless guesses, which must not be made up to fill it.
    return np.maximum(np.append(ranked[::-1], _ABSTAIN)[places], PRECISIONS / 2)


def _by_rank(probabilities: np.ndarray, truth: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each distinct probability from the top, with the hits and the choices down to it."""
    from sklearn.metrics import confusion_matrix_at_thresholds

    _, wrong, _, hits, ranked = confusion_matrix_at_thresholds(truth == YES, probabilities)
    return ranked, hits, hits + wrong
