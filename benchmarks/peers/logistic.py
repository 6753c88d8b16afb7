"""The peers in accuracy: linear models on pixels and tags, weighed as validation prefers.

As a script, it trains one and saves it: logistic.py PEER TABLE FEATURES.npz MODEL
"""

import csv
import pickle
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import average_precision_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import MultiLabelBinarizer, StandardScaler, normalize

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


class Tuned:
    """The best of three fits, on the commonest ``tags`` or on all."""

    def __init__(
        self, make_model: Callable[[], BaseEstimator], tags: int | None, train: Part, val: Part
    ) -> None:
        self.is_dense = tags is not None
        self.words = CountVectorizer(
            analyzer=list, binary=True, max_features=tags, dtype=np.float32
        )
        self.words.fit(train[1])
        self.scalers = [StandardScaler().fit(np.float32(block)) for block in train[0]]
        parts, best = [self.prepared(part) for part in (train, val)], -1.0
        for tag_weight in (0.1, 0.3, 1.0):
            known, checked = (self.joined(*part, tag_weight) for part in parts)
            model = make_model().fit(known, train[2])
            if (
                quality := average_precision_score(val[2], model.decision_function(checked))
            ) > best:
                best, self.model, self.tag_weight = quality, model, tag_weight

    def scores(self, part: Part) -> np.ndarray:
        return self.model.decision_function(self.joined(*self.prepared(part), self.tag_weight))

    def prepared(self, part: Part) -> tuple[np.ndarray, sparse.csr_matrix]:
        pairs = zip(self.scalers, part[0], strict=True)
        blocks = [normalize(scaler.transform(np.float32(block))) for scaler, block in pairs]
        return np.hstack(blocks) / np.float32(len(blocks) ** 0.5), self.words.transform(part[1])

    def joined(
        self, pixels: np.ndarray, counts: sparse.csr_matrix, tag_weight: float
    ) -> np.ndarray | sparse.csr_matrix:
        if self.is_dense:
            return np.hstack([pixels, (counts * tag_weight).toarray()])
        return sparse.hstack([pixels, counts * tag_weight], format="csr")


def train_and_save(peer: str, table: str, features: str, file: str) -> None:
    with open(table, encoding="utf-8", newline="") as lines:
        photos = list(csv.DictReader(lines))
    tags, labels = (
        [(*filter(None, x[name].split(";")),) for x in photos] for name in ("tags", "labels")
    )
    blocks, truth = list(np.load(features).values()), MultiLabelBinarizer().fit_transform(labels)

    def part(split: str) -> Part:
        rows = [row for row, photo in enumerate(photos) if photo["split"] == split]
        return [block[rows] for block in blocks], [tags[row] for row in rows], truth[rows]

    Path(file).write_bytes(pickle.dumps(Tuned(*PEERS[peer], part("train"), part("val"))))


if __name__ == "__main__":
    train_and_save(*sys.argv[1:])
