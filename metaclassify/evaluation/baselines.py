"""Simple methods on a model's own training photos, which show whether the metadata helps."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from metaclassify.collection.labels import YES
from metaclassify.features.geometry import unit
from metaclassify.metrics import map_label
from metaclassify.neighbours.bank import Bank
from metaclassify.neighbours.photoset import PhotoSet
from metaclassify.progress import progress
from metaclassify.semantics.space import Vectors

_VOTERS = 24
_TAGS = 5000
_STRENGTHS = (0.3, 1.0, 3.0, 10.0, 30.0)
_TAG_SCALE = 0.5


def baseline_scores(bank: Bank, photos: PhotoSet) -> dict[str, np.ndarray]:
    """Each baseline's (photos, labels) scores."""
    known, truth = bank.voters.photos, bank.votes == YES
    directions = bank.voters.directions
    centre = directions.mean(axis=0)
    spread = np.sqrt(directions.var(axis=0).sum()) or 1
    pixels = [(x - centre) / spread for x in (directions, unit(photos.features))]
    commonest = np.argsort(-known.tags.matrix.sum(axis=0), kind="stable")[:_TAGS]
    vocabulary = np.unique(known.tags.hashes[commonest])
    tags = [x.tags.over(vocabulary) * np.float32(_TAG_SCALE) for x in (known, photos)]

    inputs = {"pixels only": [pixels], "tags only": [tags], "pixels and tags": [pixels, tags]}
    scores = {
        f"logistic, {name}": _tuned_logistic([x[0] for x in blocks], [x[1] for x in blocks], truth)
        for name, blocks in progress(inputs.items(), title="Baselines", unit="fits")
    }
    voters = bank.voters.nearest(photos, "id", _VOTERS)
    surprises = truth[voters.rows] - truth.mean(axis=0, dtype=np.float32)
    return scores | {"neighbour vote": voters.mean_of(surprises, shrinkage=0.1)}


def logistic(blocks: Sequence[Vectors], truth: np.ndarray, strength: float) -> np.ndarray:
    """(columns + 1, labels) weights, the intercepts last; ``strength`` is scikit-learn's C.

    All labels share each pass over the data, which is many times quicker than one fit a label.
    """
    shape = (sum(block.shape[1] for block in blocks) + 1, truth.shape[1])

    def cost(flat: np.ndarray) -> tuple[float, np.ndarray]:
        weights = flat.reshape(shape)
        logits = _logits(blocks, weights)
        errors = expit(logits) - truth
        gradient = np.vstack([*(block.T @ errors for block in blocks), errors.sum(axis=0)])
        gradient[:-1] += weights[:-1] / strength
        loss = (np.logaddexp(0, logits) - truth * logits).sum(dtype=float)
        return loss + np.square(weights[:-1]).sum() / (2 * strength), gradient.ravel().astype(float)

    start = np.zeros(shape)
    start[-1] = np.log((truth.sum(axis=0) + 0.5) / ((~truth).sum(axis=0) + 0.5))
    options = {"maxiter": 60, "maxcor": 5, "ftol": 1e-6}
    return np.reshape(
        minimize(cost, start.ravel(), jac=True, method="L-BFGS-B", options=options).x, shape
    )


def _tuned_logistic(
    known: Sequence[Vectors], new: Sequence[Vectors], truth: np.ndarray
) -> np.ndarray:
    """Climbs the strengths for as long as a held-out fifth of the training photos improves."""
    held = np.arange(len(truth)) % 5 == 0
    fitting, checking = ([block[rows] for block in known] for rows in (~held, held))
    best_score, best = -1.0, _STRENGTHS[0]
    for strength in _STRENGTHS:
        score = map_label(truth[held], _logits(checking, logistic(fitting, truth[~held], strength)))
        if not score > best_score:
            break
        best_score, best = score, strength
    return _logits(new, logistic(known, truth, best))


def _logits(blocks: Sequence[Vectors], weights: np.ndarray) -> np.ndarray:
    *parts, intercepts = np.split(
        weights.astype(np.float32), np.cumsum([b.shape[1] for b in blocks])
    )
    return np.asarray(
        sum(block @ part for block, part in zip(blocks, parts, strict=True)) + intercepts
    )
