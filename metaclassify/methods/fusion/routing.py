"""The first half of fitting ``fusion``: all that can be done without Keras."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from metaclassify.collection.labels import NO, UNKNOWN, YES, Truth
from metaclassify.methods.fusion.base_learners import LANDMARKS
from metaclassify.methods.fusion.base_level import BaseLevel, fit_base_level, labelled_rows
from metaclassify.methods.fusion.inputs import base_inputs
from metaclassify.methods.fusion.keyword_learning import KeywordModel, learn_keywords
from metaclassify.models.spec import SCALING_SAMPLE, ModelSpec, log_odds
from metaclassify.neighbours.bank import Bank
from metaclassify.training.data import LEAST_EXAMPLES, TrainingData
from metaclassify.zero_shot import ZeroShot

_COMPLETE = 0.7
"""The coverage from which a label's unwritten keywords count as noes."""
# The linear model does as well as the stack on fewer keyworded photos, or examples, than these.
_LEAST_KEYWORDED = 1000
_LEAST_KEYWORDS = 10
_NEARLY_ALL = 0.9


class Routed(NamedTuple):
    data: TrainingData
    keywords: KeywordModel
    is_closed_set: bool
    """Whether nearly every photo has a label."""
    is_stacked: np.ndarray
    is_complete: np.ndarray
    by_name: list[int]
    targets: np.ndarray
    """The stack's truth, for each of the data's photos."""
    spec: ModelSpec
    base: BaseLevel | None


def routed(data: TrainingData) -> Routed:
    """Each label goes to the stack or to the linear model, by what is known of it."""
    seen = data.rows("train", "val", "unlabelled")
    is_closed_set = (data.truth.values[seen] == YES).any(axis=1).mean() >= _NEARLY_ALL
    keywords = learn_keywords(
        data.photos,
        replace(data.photoset, tags=data.storable_tags),
        seen,
        data.truth.written,
        data.vocabulary,
        ZeroShot.of(data.vocabulary, data.featurizer.backbone),
        is_typical=not is_closed_set,
    )
    is_stacked, is_complete = _route(data.truth[data.rows("train")], keywords.completeness.coverage)
    values = np.where(is_complete, data.truth.closed_world(), data.truth.values)
    data = replace(data, bank=Bank(data.bank.pool, values[data.bank_rows]))
    targets = np.where(is_stacked, values, np.int8(UNKNOWN))
    train = labelled_rows(data, targets, "train")
    by_name = data.rare_labels("are scored by their names", unless_answered=True)
    spec, base = _spec(data, keywords, targets[train]), None
    if is_stacked.any():
        base = fit_base_level(data, train, targets[train], keywords, spec)
    return Routed(
        data, keywords, is_closed_set, is_stacked, is_complete, by_name, targets, spec, base
    )


def _route(truth: Truth, coverage: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which labels the stack learns, and for which of those the keywording is complete."""
    in_table = (truth.values != UNKNOWN) & ~truth.by_keywords & ~truth.by_answers
    keywords = truth.written.sum(axis=0)
    is_complete = (coverage >= _COMPLETE) & (keywords >= _LEAST_KEYWORDS)
    is_complete &= truth.by_keywords.sum(axis=0) >= _LEAST_KEYWORDED

    # Answers are no random sample, and nor are casual keywords, so neither may be most of it.
    known, closed = in_table | (truth.by_keywords & is_complete), truth.closed_world()
    yeses, noes = ((known & (closed == value)).sum(axis=0) for value in (YES, NO))
    is_stacked = (yeses >= LEAST_EXAMPLES) & (noes >= LEAST_EXAMPLES) & (2 * yeses >= keywords)
    is_stacked &= yeses + noes >= np.maximum(truth.by_answers.sum(axis=0), (yeses + noes).max() / 8)
    return is_stacked, is_complete & is_stacked


def _spec(data: TrainingData, keywords: KeywordModel, truth: np.ndarray) -> ModelSpec:
    sample = data.photoset.take(data.rows("train", "unlabelled")[:SCALING_SAMPLE])
    blocks = dict(keywords.scaler.scalings)
    return ModelSpec(
        labels=truth.shape[1],
        features=blocks.pop("features"),
        blocks=blocks,
        tags=base_inputs(sample, data.settings).only(["tags"]).scalings()["tags"],
        h=min(LANDMARKS, len(truth)),
        prior=log_odds(truth)[(truth != UNKNOWN).any(axis=0)],
    )
