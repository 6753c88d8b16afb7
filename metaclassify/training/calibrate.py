"""Fit probabilities and thresholds on logits of photos that the model did not learn from."""

import numpy as np
from scipy.special import expit

from metaclassify.classifier.choice import PRECISIONS, Calibration

LEAST_FOR_OWN_THRESHOLD = 20
_LOWEST_THRESHOLD = 0.15
_ABSTAIN = 2.0


def calibrate(logits: np.ndarray, truth: np.ndarray, per_label: bool = True) -> Calibration:
    """``per_label=False`` keeps the order of each photo's labels, which a ranking loss trained."""
    logits, labels = logits.astype(float), truth.shape[1]
    lines = _platt(logits.reshape(-1, 1), truth.reshape(-1, 1), np.array([[1.0, 0.0]]), (1, 1))
    lines = np.repeat(lines, labels, axis=0)
    if per_label:
        lines = _platt(logits, truth, lines, (50 / lines[0, 0] ** 2, 4))
    slopes, intercepts = lines.T.copy()
    probabilities = expit(logits * slopes + intercepts)
    return Calibration(
        slopes,
        intercepts,
        _thresholds(probabilities, truth),
        _precision_thresholds(probabilities, truth),
    )


def _platt(
    x: np.ndarray, truth: np.ndarray, start: np.ndarray, pull: tuple[float, float]
) -> np.ndarray:
    """Each column's (slope, intercept) by damped Newton steps, pulled toward ``start``."""

    def cost(lines: np.ndarray) -> np.ndarray:
        z = x * lines[:, 0] + lines[:, 1]
        return np.asarray(
            (np.logaddexp(0, z) - truth * z).sum(axis=0) + (lines - start) ** 2 @ pull / 2
        )

    lines, damping = start.copy(), np.ones(len(start))
    current = cost(lines)
    for _ in range(60):
        p = expit(x * lines[:, 0] + lines[:, 1])
        error, weight = p - truth, p * (1 - p)
        gradient = np.stack([(error * x).sum(axis=0), error.sum(axis=0)], axis=1)
        moments = [(weight * x**power).sum(axis=0) for power in (2, 1, 1, 0)]
        curvature = np.stack(moments, axis=1).reshape(-1, 2, 2) + np.diag(pull)
        step = np.linalg.solve(curvature, (gradient + (lines - start) * pull)[..., None])[..., 0]
        step *= damping[:, None]
        if np.abs(step).max() < 1e-3:
            break
        trial = np.maximum(lines - step, [1e-3, -np.inf])  # A higher logit never scores lower.
        costs = cost(trial)
        better = costs <= current
        lines[better], current[better] = trial[better], costs[better]
        damping = np.where(better, 1, damping / 4)
    return lines


def _thresholds(probabilities: np.ndarray, truth: np.ndarray) -> np.ndarray:
    rare = truth.sum(axis=0) < LEAST_FOR_OWN_THRESHOLD
    thresholds = np.full(len(rare), _best_threshold(probabilities[:, rare], truth[:, rare]))
    for label in np.flatnonzero(~rare):
        thresholds[label] = _best_threshold(probabilities[:, label], truth[:, label])
    return thresholds


def _best_threshold(probabilities: np.ndarray, truth: np.ndarray) -> float:
    """For calibrated scores, F1 peaks at half its best value, which is steadier than the peak."""
    if not truth.any():
        return 0.5
    _, hits, chosen = _by_rank(probabilities, truth)
    return max(float((hits / (chosen + hits[-1])).max()), _LOWEST_THRESHOLD)


def _precision_thresholds(probabilities: np.ndarray, truth: np.ndarray) -> np.ndarray:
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
    order = np.argsort(-probabilities, axis=None)
    ranked = probabilities.ravel()[order]
    ends = np.flatnonzero(np.diff(ranked, append=-1))
    return ranked[ends], np.cumsum(truth.ravel()[order])[ends], ends + 1
