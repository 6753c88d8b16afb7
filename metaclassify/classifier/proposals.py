"""The keywords of a collection that are worth learning, and how well the pixels find each."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from metaclassify.collection import Collection
from metaclassify.collection.candidates import candidate_keywords
from metaclassify.collection.labels import LabelRule, truth_of
from metaclassify.collection.vocabulary import Vocabulary
from metaclassify.encoders import Backbone
from metaclassify.featurizer import Featurizer
from metaclassify.methods.fusion.keyword_learning import ridge, sample_of
from metaclassify.methods.fusion.linear import ImageScaler
from metaclassify.roc import roc_auc

_LEAST_AUC = 0.85


class Proposal(NamedTuple):
    keyword: str
    photos: int
    auc: float
    """How often the pixels rank a held-out photo with the keyword above one without."""

    @property
    def verdict(self) -> str:
        return "well" if self.auc >= 0.95 else "fairly well" if self.auc >= 0.9 else "roughly"


def propose_keywords(
    collection: Collection, backbone: Backbone | None, matrix: np.ndarray | None = None
) -> list[Proposal]:
    """The commonest first. Test photos have no say."""
    collection = collection.with_photos(x for x in collection.photos if x.split != "test")
    uses = Counter(tag for photo in collection.photos for tag in photo.tags)
    if not (counts := candidate_keywords(uses, len(collection))):
        return []
    photos, photoset, _ = Featurizer(backbone, reads_context=False).read(collection, matrix)
    rule = LabelRule(from_keywords=True, from_table=False)
    written = truth_of(photos, Vocabulary.of(counts), rule).written
    rows, _ = sample_of(np.unique(photoset.seeds, return_index=True)[1], photoset.seeds, written)
    written = written[rows]
    _, scores = ridge(ImageScaler.of(photoset, rows)(photoset, rows), written)

    aucs, examples = _areas_under_curves(written, scores), np.maximum(written.sum(axis=0), 1)
    # About twice as many photos show a subject without saying so, and those count against it.
    unwritten = np.minimum(2 * examples / len(rows), 0.3)
    aucs = np.clip((aucs - unwritten / 2) / (1 - unwritten), 0, 1)
    # Among hundreds of rare keywords, some do well by chance.
    assured = aucs - np.sqrt(aucs * (1 - aucs) / examples) / 2
    return [
        Proposal(keyword, count, float(auc))
        for (keyword, count), auc, is_worth in zip(
            counts.items(), aucs, assured >= _LEAST_AUC, strict=True
        )
        if is_worth
    ]


def _areas_under_curves(written: np.ndarray, scores: np.ndarray) -> np.ndarray:
    return np.array(list(map(roc_auc, written.T, scores.T, strict=True)))
