"""Simple methods to compare a model with, in ``eval --baselines`` and as rows of an experiment."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from metaclassify import metrics
from metaclassify.collection.labels import NO, UNKNOWN, YES, LabelRule
from metaclassify.features.geometry import unit
from metaclassify.neighbours.photoset import PhotoSet
from metaclassify.neighbours.pool import Pool
from metaclassify.semantics.space import Vectors

VOTERS = 24
KNN_NEIGHBOURS = 50
COMMON_TAGS = 5000
_TAG_SCALE = 0.5
_PENALTIES = (1 / 0.3, 1.0, 1 / 3, 0.1, 1 / 30)
_TUNING_LABELS = 16


@dataclass(frozen=True)
class Task:
    """Photos to learn from with their truth, and the new photos to score."""

    pool: Pool
    truth: np.ndarray
    new: PhotoSet

    @classmethod
    def of(cls, pool: Pool, truth: np.ndarray, rule: LabelRule, new: PhotoSet) -> Task:
        """Keywords give few negatives or none, so there every unknown pair stands in for one."""
        return cls(
            pool, np.where(truth == UNKNOWN, NO, truth) if rule.from_keywords else truth, new
        )

    @cached_property
    def pixels(self) -> tuple[Vectors, Vectors]:
        return _standardised(self.pool.directions, unit(self.new.features))

    @cached_property
    def tags(self) -> tuple[Vectors, Vectors]:
        known = self.pool.photos.tags
        commonest = np.argsort(-known.matrix.sum(axis=0), kind="stable")[:COMMON_TAGS]
        vocabulary = np.unique(known.hashes[commonest])
        scale = np.float32(_TAG_SCALE)
        return known.over(vocabulary) * scale, self.new.tags.over(vocabulary) * scale

    @property
    def pixels_and_tags(self) -> tuple[Vectors, Vectors]:
        known, new = (
            sparse.hstack([sparse.csr_array(pixels), tags], format="csr")
            for pixels, tags in zip(self.pixels, self.tags, strict=True)
        )
        return known, new

    @property
    def deviations(self) -> np.ndarray:
        """How far each known pair lies from its label's rate; an unknown pair lies at it."""
        is_yes, is_known = self.truth == YES, self.truth != UNKNOWN
        return np.asarray((is_yes - _rates(self.truth)) * is_known, np.float32)


def logistic(known: Vectors, new: Vectors, truth: np.ndarray) -> np.ndarray:
    """The penalty is relaxed for as long as a held-out fifth of the photos gains by it."""
    from sklearn.linear_model import LogisticRegression

    held = np.arange(len(truth)) % 5 == 0
    some = truth[:, :: -(-truth.shape[1] // _TUNING_LABELS)]
    fitting, checking = known[~held], known[held]
    best_score, best = -1.0, _PENALTIES[0]
    for penalty in _PENALTIES:
        scores = _one_vs_rest(LogisticRegression(alpha=penalty), fitting, some[~held], checking)
        if not (score := metrics.map_label(some[held], scores)) > best_score:
            break
        best_score, best = score, penalty
    return _one_vs_rest(LogisticRegression(alpha=best), known, truth, new)


def neighbour_vote(task: Task) -> np.ndarray:
    """The labels of the photos with the most similar tags."""
    voters = task.pool.nearest(task.new, "id", VOTERS)
    return voters.mean_of(task.deviations[voters.rows], shrinkage=0.1)


def knn(task: Task) -> np.ndarray:
    """Gong's: the labels of the nearest photos by features, weighed by a Gaussian of distance."""
    from sklearn.neighbors import NearestNeighbors

    known, new = (np.float32(x.features) for x in (task.pool.photos, task.new))
    index = NearestNeighbors(n_neighbors=min(KNN_NEIGHBOURS, len(task.truth))).fit(known)
    distances, rows = index.kneighbors(new)
    weights = np.exp(-np.square(distances / (distances.mean(axis=1, keepdims=True) + 1e-12)))
    weights /= weights.sum(axis=1, keepdims=True)
    return np.asarray(_rates(task.truth) + np.einsum("pk,pkl->pl", weights, task.deviations[rows]))


def svm(task: Task) -> np.ndarray:
    """Gong's: one linear support vector machine for each label."""
    from sklearn.svm import LinearSVC

    known, new = _standardised(*(x.features.astype(float) for x in (task.pool.photos, task.new)))
    return _one_vs_rest(
        LinearSVC(C=0.5, dual=True, tol=0.1, random_state=0), known, task.truth, new
    )


BASELINES: dict[str, Callable[[Task], np.ndarray]] = {
    "logistic-pixels": lambda task: logistic(*task.pixels, task.truth),
    "logistic-tags": lambda task: logistic(*task.tags, task.truth),
    "logistic": lambda task: logistic(*task.pixels_and_tags, task.truth),
    "vote": neighbour_vote,
    "knn": knn,
    "svm": svm,
}


def _one_vs_rest(estimator: Any, known: Vectors, truth: np.ndarray, new: Vectors) -> np.ndarray:
    """Fit each label on its own known pairs, which scikit-learn's wrapper cannot do."""
    scores = np.tile(np.where(_rates(truth) > 0.5, 1e3, -1e3), (new.shape[0], 1))
    for label, column in enumerate(truth.T):
        if YES in column and NO in column and known.shape[1]:
            rows = column != UNKNOWN
            estimator.fit(known if rows.all() else known[rows], column[rows] == YES)
            scores[:, label] = estimator.decision_function(new)
    return scores


def _standardised(known: np.ndarray, new: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    centre, spread = known.mean(axis=0), np.sqrt(known.var(axis=0).sum()) or 1
    return (known - centre) / spread, (new - centre) / spread


def _rates(truth: np.ndarray) -> np.ndarray:
    return np.asarray((truth == YES).sum(axis=0) / np.maximum((truth != UNKNOWN).sum(axis=0), 1))
