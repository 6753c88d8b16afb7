"""Learn one label from a person's answers, choose what to ask next, and say how good it is.

The answers correct the label's earlier logits by Bayesian logistic regression, in kernel form.
Most of the early gain is in the intercept, which finds the label's threshold.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from metaclassify.neighbours.protocols import uniform_hash

_MOST_OF_A_KIND = 400
"""Of more yeses, or more noes, a weighted sample teaches the label."""
# The prior's standard deviations.
_WEIGHT_SCALE = 4.0
_INTERCEPT_SCALE = 1.5
_SLOPE_SCALE = 0.3
_EXPLORATION = 0.25
_DRAWS = 64
_WORTH_ASKING = 0.02
_ANSWERS_TO_AIM_AT_F1 = 10


@dataclass(frozen=True)
class Correction:
    """Adds x·weights + slope·z + intercept to the logit z of a photo with the features x."""

    weights: np.ndarray
    slope: float
    intercept: float


def shifts_of(
    corrections: Sequence[Correction], logits: np.ndarray, image: np.ndarray
) -> np.ndarray:
    """What each correction adds to its column of ``logits``, in one pass over the features."""
    weights = np.reshape([x.weights for x in corrections], (-1, image.shape[1])).astype(np.float32)
    slopes, intercepts = [x.slope for x in corrections], [x.intercept for x in corrections]
    return np.asarray(image @ weights.T + slopes * logits + intercepts, np.float32)


@dataclass(frozen=True)
class Estimate:
    """How good the keywords are that a label would add. Shares run from 0 to 1."""

    precision: float
    """The expected share of them that are right, or NaN if it would add none."""
    precision_interval: tuple[float, float]
    """Meant to hold the true value nine times in ten."""
    recall: float
    """The expected share of the missing keywords that they find."""
    recall_interval: tuple[float, float]
    suggestions: int
    answers: int
    gain: float
    """About how much twenty more answers would raise F1."""

    @property
    def would_gain(self) -> bool:
        """Whether more answers would still help."""
        return self.gain >= _WORTH_ASKING


def fit_answers(
    logits: np.ndarray,
    is_yes: np.ndarray,
    seeds: np.ndarray,
    images: np.ndarray,
    rows: np.ndarray,
) -> Correction:
    """The most probable correction, from answered photos whose features are ``images[rows]``."""
    kept, weights = _sample(logits, is_yes, seeds)
    logits, is_yes, image = logits[kept].astype(float), is_yes[kept], images[rows[kept]]
    kernel = _WEIGHT_SCALE**2 * (image @ image.T) + _SLOPE_SCALE**2 * np.outer(logits, logits)
    kernel += _INTERCEPT_SCALE**2

    def cost(dual: np.ndarray) -> float:
        shifts = kernel @ dual
        z = logits + shifts
        return float(weights @ (np.logaddexp(0, z) - is_yes * z) + dual @ shifts / 2)

    dual = np.zeros(len(logits))
    for _ in range(30):
        shifts, before = kernel @ dual, cost(dual)
        p = expit(logits + shifts)
        curvature = weights * p * (1 - p)
        system = np.eye(len(dual)) + curvature[:, None] * kernel
        step = np.linalg.solve(system, curvature * shifts + weights * (is_yes - p)) - dual
        while cost(dual + step) > before + 1e-9:  # Whole Newton steps can diverge.
            step /= 2
        dual += step
        if before - cost(dual) < 1e-4:
            break
    return Correction(
        weights=np.float32(_WEIGHT_SCALE**2 * dual) @ image,
        slope=_SLOPE_SCALE**2 * float(dual @ logits),
        intercept=_INTERCEPT_SCALE**2 * float(dual.sum()),
    )


def _sample(
    logits: np.ndarray, is_yes: np.ndarray, seeds: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Importance sampling, which prefers the answers that surprise: their places and weights."""
    chances, surprises = np.ones(len(logits)), np.abs(is_yes - expit(logits)) + 0.02
    for kind in (is_yes, ~is_yes):
        if kind.sum() > _MOST_OF_A_KIND:
            chances[kind] = np.minimum(_MOST_OF_A_KIND * surprises[kind] / surprises[kind].sum(), 1)
    kept = np.flatnonzero(uniform_hash(seeds, 1) < chances)
    kept = kept[np.argsort(seeds[kept], kind="stable")]
    return kept, 1 / chances[kept]


def threshold_after(answers: np.ndarray | int) -> np.ndarray:
    """The probability from which a label is chosen, given how many answers it has.

    Once answers have calibrated it, it aims at the best F1, which is reached at about half of F1.
    """
    return np.where(answers >= _ANSWERS_TO_AIM_AT_F1, 0.4, 0.5)


def most_uncertain(margins: np.ndarray, seeds: np.ndarray, count: int, salt: int) -> np.ndarray:
    """The places of the ``count`` best questions, given each photo's logit less the threshold's.

    Gumbel noise sends a few questions further afield, where a whole kind of photo may be missed.
    """
    noise = -np.log(-np.log(uniform_hash(seeds, salt) + 1e-12))
    costs = np.abs(margins) - _EXPLORATION * noise
    best = np.argpartition(costs, count)[:count] if count < len(costs) else np.arange(len(costs))
    return best[np.argsort(costs[best], kind="stable")]


def estimate(logits: np.ndarray, threshold: float, is_yes: np.ndarray) -> Estimate:
    """From the logits of the photos that are still open, and the answers for the others.

    The yeses among the answers count as right. The interval comes from moving and tilting the
    logits as far as so many answers leave open, and drawing the truth from them.
    """
    chosen, yeses, answers = expit(logits) >= threshold, int(is_yes.sum()), len(is_yes)
    random = np.random.default_rng(0)
    moves = random.normal(0, np.hypot(0.3, 1.4 / np.sqrt(1 + answers / 6)), (_DRAWS, 1))
    tilts = np.exp(random.normal(0, 0.2, (_DRAWS, 1)))

    optimism = 0.8 / (1 + answers / 5)  # Until answers check them, the best scores are too sure.

    def positives(logits: np.ndarray) -> tuple[float, np.ndarray]:
        counts, edges = np.histogram(np.clip(logits, -12, 12), 96, (-12, 12))
        centres = (edges[1:] + edges[:-1]) / 2
        drawn = random.binomial(counts, expit(tilts * centres + moves)).sum(axis=1)
        return float(counts @ expit(centres)), drawn

    def interval(values: np.ndarray, expected: float) -> tuple[float, float]:
        low, high = np.quantile(values, [0.05, 0.95])
        return float(min(low, expected)), float(max(high, expected))

    (hits, drawn_hits), (misses, drawn_misses) = (
        positives(logits[chosen] - optimism),
        positives(logits[~chosen]),
    )
    hits, drawn_hits, added = hits + yeses, drawn_hits + yeses, int(chosen.sum()) + yeses
    precision, recall = hits / (added or np.nan), hits / (hits + misses + 1e-9)
    f1 = 2 * hits / (added + hits + misses + 1e-9)
    # An answer puts its own photo right, and teaches less the more answers came before it.
    put_right = expit(-np.sort(np.abs(logits))[:20]).sum() / (added + hits + misses + 1)
    gain = put_right + (1 - f1) * 4 / (answers + 20) * min(hits + misses, 1)
    return Estimate(
        precision=precision,
        precision_interval=interval(drawn_hits / (added or np.nan), precision),
        recall=recall,
        recall_interval=interval(drawn_hits / np.maximum(drawn_hits + drawn_misses, 1), recall),
        suggestions=int(chosen.sum()),
        answers=answers,
        gain=float(gain),
    )
