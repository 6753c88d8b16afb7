"""The peer in accuracy: logistic regression on pixels and tags, with C chosen on validation."""

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import normalize

Part = tuple[np.ndarray, list[tuple[str, ...]], np.ndarray]
"""Features, tags and truth."""


def tuned_logistic(train: Part, val: Part, test: Part) -> np.ndarray:
    words = CountVectorizer(analyzer=list, binary=True, dtype=np.float32).fit(train[1])
    centre = normalize(train[0]).mean(axis=0)

    def inputs(part: Part) -> sparse.csr_matrix:
        pixels = normalize(np.float32(normalize(part[0]) - centre))
        return sparse.hstack([pixels, words.transform(part[1])], format="csr")

    known, held_out = inputs(train), inputs(val)
    models = [
        OneVsRestClassifier(LogisticRegression(C=c), n_jobs=-1).fit(known, train[2])
        for c in (1, 4, 16)
    ]
    best = max(models, key=lambda x: average_precision_score(val[2], x.decision_function(held_out)))
    return best.decision_function(inputs(test))
