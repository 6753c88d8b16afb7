"""All of the stack but its meta-learner, and the out-of-fold examples for that to learn from."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from metaclassify.collection.labels import UNKNOWN
from metaclassify.featurizer import Featurizer
from metaclassify.methods.fusion.base_learners import BaseLearners, fit_base_learners
from metaclassify.methods.fusion.keyword_learning import KeywordModel
from metaclassify.methods.fusion.label_names import LabelNames, NameLogits
from metaclassify.methods.fusion.meta_features import MetaFeatures
from metaclassify.methods.fusion.tag_statistics import TagStatistics, regression_targets
from metaclassify.models.spec import ModelSpec
from metaclassify.neighbours.photoset import PhotoSet
from metaclassify.neighbours.protocols import uniform_hash
from metaclassify.parallel import in_two_threads, slices
from metaclassify.progress import progress
from metaclassify.semantics.tagsets import TagSets
from metaclassify.training.data import TrainingData
from metaclassify.training.splits import fold_numbers, stratified

FOLDS = 8
MAX_PAIRS = 1_000_000
"""The meta-learner has few weights, and so many pairs of photo and label are plenty for it."""
BATCH_SIZE = 4096
_AUGMENTED_EVERY = 8


class OutOfFold(NamedTuple):
    """What the meta-learner learns from: training photos, some of them again with spoiled tags."""

    stacked: np.ndarray
    """(examples, labels, the base learners' scores and the other meta-features)."""
    truth: np.ndarray
    fold: np.ndarray
    is_original: np.ndarray


class BaseLevel(NamedTuple):
    learners: BaseLearners
    meta_features: MetaFeatures
    examples: OutOfFold


def labelled_rows(data: TrainingData, truth: np.ndarray, split: str) -> np.ndarray:
    rows = data.rows(split)
    return rows[(truth[rows] != UNKNOWN).any(axis=1)]


def fit_base_level(
    data: TrainingData,
    rows: np.ndarray,
    truth: np.ndarray,
    keywords: KeywordModel,
    spec: ModelSpec,
) -> BaseLevel:
    settings, space, tags = data.settings, data.featurizer.text_space, data.storable_tags.take(rows)
    hashes = uniform_hash(data.photoset.seeds[rows], settings.seed)
    all_folds = fold_numbers(stratified(truth, data.groups[rows], hashes), FOLDS)
    folds, examples = _examples(all_folds, data.groups[rows], MAX_PAIRS // truth.shape[1])

    def load(some: np.ndarray) -> PhotoSet:
        return data.photoset.take(rows[some])

    targets, names, pool = regression_targets(truth), keywords.zero_shot, data.pool("train")
    assert spec.tags is not None
    learners = fit_base_learners(load, keywords.scaler, spec.tags, targets, folds, settings)
    statistics, label_names = TagStatistics.of(tags, truth), LabelNames.of(data.vocabulary, space)
    meta_features = MetaFeatures(settings, data.bank, space, names, label_names, statistics)

    def examples_of(fold: int) -> list[OutOfFold]:
        others, parts = np.flatnonzero(folds != fold), []
        # A fold's own rate of a label would give away whether the fold has an example of it.
        without = replace(
            TagStatistics.of(tags.take(others), truth[others]), rates=statistics.rates
        )
        out_of_fold = replace(meta_features, statistics=without)
        for part in slices(len(examples[fold]), BATCH_SIZE):
            batch = examples[fold][part]
            by_pixels = learners.pixels.out_of_fold(originals := load(batch), fold)
            by_name = names.pixel_logits(originals.features)
            for places, photos, is_original in _augmented(originals, data.featurizer):
                scores = by_pixels[places], learners.tags.out_of_fold(photos, fold)
                name_logits = NameLogits.of(names, photos, by_name[places])
                stacked = np.dstack([*scores, out_of_fold(photos, name_logits, pool)[0]])
                chosen, are_original = batch[places], np.full(len(places), is_original)
                parts.append(OutOfFold(stacked, truth[chosen], all_folds[chosen], are_original))
        return parts

    each = in_two_threads(examples_of, range(len(examples)))
    bar = progress(each, title="Cross-validating", unit="folds", total=len(examples))
    columns = zip(*(part for parts in bar for part in parts), strict=True)
    return BaseLevel(learners, meta_features, OutOfFold(*map(np.concatenate, columns)))


def _examples(
    folds: np.ndarray, groups: np.ndarray, most: int
) -> tuple[np.ndarray, list[np.ndarray]]:
    """The folds to leave out in turn, and the rows of each that the meta-learner learns from.

    Where those rows and their copies are no more than one fold in all, they become the only fold.
    """
    each = max(most // FOLDS, 1)
    examples = [np.flatnonzero(folds == fold)[:each] for fold in range(folds.max() + 1)]
    together = np.concatenate(examples)
    is_left_out = np.isin(groups, groups[together])
    if is_left_out.mean() > 1 / FOLDS:
        return folds, examples
    return np.where(is_left_out, 0, -1), [together]


def _augmented(
    photos: PhotoSet, featurizer: Featurizer
) -> Iterator[tuple[np.ndarray, PhotoSet, bool]]:
    """The photos as they are, some with no tags, and some with tags that the bank never saw."""
    places = np.arange(len(photos))
    yield places, photos, True

    some = places[::_AUGMENTED_EVERY]
    nothing = TagSets.of([()] * len(some))
    bare = replace(photos.take(some).retagged(nothing), links=photos.links and nothing)
    yield some, featurizer.with_vectors(bare), False

    some = places[::-_AUGMENTED_EVERY]
    foreign = photos.take(some)
    yield some, replace(foreign, tags=replace(foreign.tags, hashes=foreign.tags.hashes + 1)), False
