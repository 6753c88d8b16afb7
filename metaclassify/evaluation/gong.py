"""Gong's two baselines, on any features: nearest neighbours, and one linear SVM for each label."""

from collections.abc import Callable

import numpy as np

_NEIGHBOURS = 50


def knn(known: np.ndarray, truth: np.ndarray, new: np.ndarray) -> np.ndarray:
    """The labels of the nearest training photos, each weighed by a Gaussian of its distance."""
    from sklearn.neighbors import NearestNeighbors

    index = NearestNeighbors(n_neighbors=min(_NEIGHBOURS, len(known))).fit(known)
    distances, rows = index.kneighbors(new)
    weights = np.exp(-np.square(distances / (distances.mean(axis=1, keepdims=True) + 1e-12)))
    return np.asarray(np.einsum("pk,pkl->pl", weights, truth[rows]) / weights.sum(axis=1)[:, None])


def svm(known: np.ndarray, truth: np.ndarray, new: np.ndarray) -> np.ndarray:
    from sklearn.svm import LinearSVC

    centre, spread = known.mean(axis=0), np.sqrt(known.var(axis=0).sum()) or 1
    known, new = ((x.astype(float) - centre) / spread for x in (known, new))
    scores = np.tile(np.where(truth.any(axis=0), 1e3, -1e3), (len(new), 1))
    for label in np.flatnonzero(truth.any(axis=0) & ~truth.all(axis=0)):
        machine = LinearSVC(C=0.5, dual=True, tol=0.1, random_state=0).fit(known, truth[:, label])
        scores[:, label] = machine.decision_function(new)
    return scores


BASELINES: dict[str, Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]] = {
    "knn": knn,
    "svm": svm,
}
