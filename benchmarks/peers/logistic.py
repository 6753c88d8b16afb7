"""The peers in accuracy: linear models on pixels and tags, weighed as validation prefers."""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import average_precision_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import StandardScaler, normalize

Part = tuple[list[np.ndarray], list[tuple[str, ...]], np.ndarray]
"""The same blocks of image features that we have, the tags, and the truth."""


def logistic() -> BaseEstimator:
    return OneVsRestClassifier(LogisticRegression(alpha=1 / 3), n_jobs=-1)


def ridge() -> BaseEstimator:
    return RidgeClassifier(alpha=2)


# Only a sparse matrix can hold every tag, but in one the pixels take three times as long.
PEERS = {
    "logistic, all tags": (logistic, None),
    "logistic, 1,000 tags": (logistic, 1000),
    "ridge, 1,000 tags": (ridge, 1000),
}


def tuned(
    make_model: Callable[[], BaseEstimator], tags: int | None, train: Part, val: Part, test: Part
) -> np.ndarray:
    """The test scores of the best of three fits, on the commonest ``tags`` or on all."""
    words = CountVectorizer(analyzer=list, binary=True, max_features=tags, dtype=np.float32)
    words.fit(train[1])
    scalers = [StandardScaler().fit(np.float32(block)) for block in train[0]]

    def prepared(part: Part) -> tuple[np.ndarray, sparse.csr_matrix]:
        blocks = [
            normalize(s.transform(np.float32(x))) for s, x in zip(scalers, part[0], strict=True)
        ]
        return np.hstack(blocks) / np.float32(len(blocks) ** 0.5), words.transform(part[1])

    def joined(pixels: np.ndarray, counts: sparse.csr_matrix) -> np.ndarray | sparse.csr_matrix:
        if tags is None:
            return sparse.hstack([pixels, counts], format="csr")
        return np.hstack([pixels, counts.toarray()])

    parts = [prepared(part) for part in (train, val, test)]

    def fitted(tag_weight: float) -> tuple[float, np.ndarray]:
        known, checked, new = (joined(pixels, counts * tag_weight) for pixels, counts in parts)
        model = make_model().fit(known, train[2])
        quality = average_precision_score(val[2], model.decision_function(checked))
        return quality, model.decision_function(new)

    return max(map(fitted, (0.1, 0.3, 1.0)), key=lambda result: result[0])[1]
