"""Learning from yeses and noes how far the other photos of a group correct a photo's score."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit, logit

from metaclassify.neighbours.events import Grouping

_PRIOR_PHOTOS = 2
"""A group's share of yeses is shrunk toward what content expects, as by this many photos."""
_MIN_Z_SCORE = 3
_MIN_LOG_LIKELIHOOD_GAIN = 4
_PENALTY = 0.5
_TINY = 1e-4


def group_effects(
    groupings: Sequence[Grouping], is_yes: np.ndarray, is_no: np.ndarray, logits: np.ndarray
) -> list[tuple[Grouping, np.ndarray]]:
    """The groupings that are worth believing, each with what it adds to every photo's logit.

    Each kind offers its best scale, and a logistic regression on the known photos weighs the
    kinds. No photo's own label counts for it, so a kind that carries nothing is left out.
    """
    known = is_yes | is_no
    truth = is_yes[known]
    # Logits that are too high or too flat everywhere must not pass for an effect of the groups.
    base = np.column_stack([np.ones(len(logits)), logits])
    correction, base_loss = _fit(base[known], logits[known], truth)
    expected = expit(logits + base @ correction).clip(_TINY, 1 - _TINY)

    best: dict[str, tuple[float, Grouping, np.ndarray]] = {}
    for grouping in groupings:
        surplus = _surplus(grouping, is_yes, known, expected)
        z_score = _z_score(surplus[known], truth, expected[known])
        if z_score > best.get(grouping.kind, (_MIN_Z_SCORE,))[0]:
            best[grouping.kind] = z_score, grouping, surplus
    if not best:
        return []
    inputs = np.column_stack([base, *(surplus for *_, surplus in best.values())])
    weights, loss = _fit(inputs[known], logits[known], truth)
    if base_loss - loss < _MIN_LOG_LIKELIHOOD_GAIN:
        return []
    return [
        (grouping, weight * surplus)
        for (_, grouping, surplus), weight in zip(best.values(), weights[2:], strict=True)
        if weight > 0
    ]


def _surplus(
    grouping: Grouping, is_yes: np.ndarray, known: np.ndarray, expected: np.ndarray
) -> np.ndarray:
    """How much more often than content expects a photo's known neighbours say yes, as log odds."""

    def among_others(values: np.ndarray) -> np.ndarray:
        return np.asarray(grouping.sums(values)[grouping.groups] - values[grouping.rows])

    count = among_others(known)
    usual = (among_others(expected * known) / np.maximum(count, 1)).clip(_TINY, 1 - _TINY)
    found = (among_others(is_yes) + _PRIOR_PHOTOS * usual) / (count + _PRIOR_PHOTOS)
    totals = np.bincount(grouping.rows, logit(found) - logit(usual), len(known))
    return np.asarray(totals / np.bincount(grouping.rows, minlength=len(known)).clip(1))


def _z_score(values: np.ndarray, truth: np.ndarray, expected: np.ndarray) -> float:
    """The score test for adding ``values`` to the regression."""
    variance = np.square(values) @ (expected * (1 - expected))
    return float(values @ (truth - expected) / np.sqrt(variance + _TINY))


def _fit(inputs: np.ndarray, offsets: np.ndarray, truth: np.ndarray) -> tuple[np.ndarray, float]:
    """Logistic regression in which all weights after the first two are at least 0; and its loss."""
    from scipy.optimize import minimize

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits = offsets + inputs @ weights
        value = (np.logaddexp(0, logits) - truth * logits).sum() + _PENALTY / 2 * weights @ weights
        return value, inputs.T @ (expit(logits) - truth) + _PENALTY * weights

    bounds = [(None, None)] * 2 + [(0, None)] * (inputs.shape[1] - 2)
    found = minimize(loss, np.zeros(len(bounds)), jac=True, bounds=bounds, options={"ftol": 1e-6})
    return found.x, float(found.fun)
