"""The peer in accuracy: logistic regression on pixels and tags, weighed as validation prefers."""

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import StandardScaler, normalize

Part = tuple[list[np.ndarray], list[tuple[str, ...]], np.ndarray]
"""The same blocks of image features that we have, the tags, and the truth."""


def tuned_logistic(train: Part, val: Part, test: Part) -> np.ndarray:
    words = CountVectorizer(analyzer=list, binary=True, dtype=np.float32).fit(train[1])
    scalers = [StandardScaler().fit(np.float32(block)) for block in train[0]]

    def inputs(part: Part, tag_weight: float) -> sparse.csr_matrix:
        blocks = [
            normalize(s.transform(np.float32(x))) for s, x in zip(scalers, part[0], strict=True)
        ]
        pixels = np.hstack(blocks) / np.float32(len(blocks) ** 0.5)
        return sparse.hstack([pixels, words.transform(part[1]) * tag_weight], format="csr")

    def fitted(tag_weight: float) -> tuple[float, np.ndarray]:
        model = OneVsRestClassifier(LogisticRegression(C=3), n_jobs=-1)
        model.fit(inputs(train, tag_weight), train[2])
        checked, scores = (model.decision_function(inputs(x, tag_weight)) for x in (val, test))
        return average_precision_score(val[2], checked), scores

    return max(map(fitted, (0.1, 0.3, 1.0)), key=lambda result: result[0])[1]
