"""Fit ``fusion`` by stacking: the meta-learner sees only scores made without the photo's fold."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from metaclassify.collection.labels import UNKNOWN
from metaclassify.featurizer import Featurizer
from metaclassify.framework import keras
from metaclassify.methods.fusion.base_learners import fit_base_learners
from metaclassify.methods.fusion.inputs import base_inputs
from metaclassify.methods.fusion.label_names import LabelNames, NameScorer
from metaclassify.methods.fusion.meta_features import META_FEATURES, MetaFeatures
from metaclassify.methods.fusion.tag_statistics import TagStatistics, regression_targets
from metaclassify.models.blocks import Inputs, Tensor
from metaclassify.models.feed import shuffled_passes
from metaclassify.models.fusion import HEADS, MetaLearner, Stack, stack
from metaclassify.models.inputs import ModelInputs
from metaclassify.models.scoring import Scorer
from metaclassify.neighbours.photoset import PhotoSet
from metaclassify.neighbours.protocols import uniform_hash
from metaclassify.parallel import slices
from metaclassify.progress import progress
from metaclassify.semantics.tagsets import TagSets
from metaclassify.training.data import TrainingData
from metaclassify.training.loop import fit
from metaclassify.training.recipes import Recipe, default_recipe, thesis_recipe
from metaclassify.training.settings import Settings
from metaclassify.training.splits import fold_numbers, stratified

FOLDS = 8
MAX_PAIRS = 1_000_000
"""The meta-learner has few weights, and so many pairs of photo and label are plenty for it."""
_MAX_PAIRS_A_STEP = 2**14
_AUGMENTED_EVERY = 8
_BATCH_SIZE = 4096


class OutOfFold(NamedTuple):
    """What the meta-learner learns from: training photos, some of them again with spoiled tags."""

    stacked: np.ndarray
    """(examples, labels, the base learners' scores and the other meta-features)."""
    truth: np.ndarray
    held_out_head: np.ndarray
    """The head that never sees the example, so that its logits for it are held out too."""
    is_original: np.ndarray


class FittedStack(NamedTuple):
    logits: Tensor
    meta_features: MetaFeatures
    held_out_logits: np.ndarray
    held_out_truth: np.ndarray


def fit_stack(
    inputs: Inputs, image: Tensor, data: TrainingData, truth: np.ndarray, names: NameScorer
) -> FittedStack:
    """Add the stack to a graph, and fit it. ``truth`` has a row for each of the data's photos."""
    settings = data.settings
    train, val = (labelled_rows(data, truth, split) for split in ("train", "val"))
    network = stack(inputs, image, len(META_FEATURES))
    meta_features, examples = fit_base_level(network, data, train, truth[train], names)
    recipe = recipe_for(settings, len(train), truth.shape[1])
    held_out, held_truth = fit_meta_learner(network.meta_learner, examples, settings, recipe)
    if len(val):
        scorer, pool, parts = Scorer(network.model), data.pool("val"), [held_out]
        for part in slices(len(val), min(_BATCH_SIZE, MAX_PAIRS // truth.shape[1] + 1)):
            photos = data.photoset.take(val[part])
            own = base_inputs(photos, settings)
            stacked, _ = meta_features(photos, names.logits(photos), pool)
            parts.append(scorer(replace(own, own={**own.own, "meta_features": stacked})))
        held_out, held_truth = np.vstack(parts), np.vstack([held_truth, truth[val]])

    return FittedStack(network.model.outputs[0], meta_features, held_out, held_truth)


def labelled_rows(data: TrainingData, truth: np.ndarray, split: str) -> np.ndarray:
    rows = data.rows(split)
    return rows[(truth[rows] != UNKNOWN).any(axis=1)]


def recipe_for(settings: Settings, photos: int, labels: int) -> Recipe:
    if settings.recipe == "thesis":
        return thesis_recipe(photos, settings.epochs, is_fed_tags=True)
    default = default_recipe(photos, settings.epochs)
    steps = default.steps if settings.epochs else min(max(photos // 20, 150), 600)
    batch_size = min(max(default.batch_size, 64), max(_MAX_PAIRS_A_STEP // labels, 8))
    decay = min(max(300 / photos, 0.02), 0.5)
    return Recipe("adamw", 0.04, batch_size, steps, steps, weight_decay=decay)


def fit_base_level(
    network: Stack, data: TrainingData, rows: np.ndarray, truth: np.ndarray, names: NameScorer
) -> tuple[MetaFeatures, OutOfFold]:
    """Everything but the meta-learner, and the out-of-fold examples for that."""
    settings, space, tags = data.settings, data.featurizer.text_space, data.storable_tags.take(rows)
    hashes = uniform_hash(data.photoset.seeds[rows], settings.seed)
    folds = fold_numbers(stratified(truth, data.groups[rows], hashes), FOLDS)
    heads = folds % HEADS
    folds, examples = _examples(folds, data.groups[rows], MAX_PAIRS // truth.shape[1])

    def load(some: np.ndarray) -> ModelInputs:
        return base_inputs(data.photoset.take(rows[some]), settings)

    learners = fit_base_learners(network, load, regression_targets(truth), folds, settings.seed)
    statistics, label_names = TagStatistics.of(tags, truth), LabelNames.of(data.vocabulary, space)
    meta_features = MetaFeatures(settings, data.bank, space, names, label_names, statistics)

    parts, pool = [], data.pool("train")
    for fold, own in enumerate(progress(examples, title="Cross-validating", unit="folds")):
        others = np.flatnonzero(folds != fold)
        # A fold's own rate of a label would give away whether the fold has an example of it.
        without = replace(
            TagStatistics.of(tags.take(others), truth[others]), rates=statistics.rates
        )
        out_of_fold = replace(meta_features, statistics=without)
        for batch in (own[part] for part in slices(len(own), _BATCH_SIZE)):
            variants = _augmented(data.photoset.take(rows[batch]), data.featurizer)
            for places, photos, is_original in variants:
                inputs = base_inputs(photos, settings)
                scores = [learner.out_of_fold(inputs, fold) for learner in learners]
                stacked = np.dstack([*scores, out_of_fold(photos, names.logits(photos), pool)[0]])
                chosen, are_original = batch[places], np.full(len(places), is_original)
                parts.append(OutOfFold(stacked, truth[chosen], heads[chosen], are_original))
    return meta_features, OutOfFold(*map(np.concatenate, zip(*parts, strict=True)))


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


def fit_meta_learner(
    meta_learner: MetaLearner, examples: OutOfFold, settings: Settings, recipe: Recipe
) -> tuple[np.ndarray, np.ndarray]:
    """Returns the held-out logits of the photos as they are, and their truth."""
    model = meta_learner.model
    meta_learner.scaling.set_weights(_moments(examples.stacked))
    batches = shuffled_passes(len(examples.truth), recipe.batch_size, recipe.steps, settings.seed)
    fit(model, _MetaFeed(examples, batches), settings.loss, recipe, is_tiny=True)
    stacked, truth, held_out_head, _ = (x[examples.is_original] for x in examples)
    parts = slices(len(truth), max(_MAX_PAIRS_A_STEP // truth.shape[1], 32))
    logits = np.concatenate([model(stacked[part]) for part in parts])
    return logits[np.arange(len(truth)), held_out_head], truth


class _MetaFeed(keras.utils.Sequence):
    """Each head's copy of the truth has the weight 0 on the examples that it is not to see."""

    def __init__(self, examples: OutOfFold, batches: np.ndarray) -> None:
        super().__init__()
        self.examples, self.batches = examples, batches

    def __len__(self) -> int:
        return len(self.batches)

    def __getitem__(self, index: int) -> Any:
        stacked, truth, held_out_head, _ = (x[self.batches[index]] for x in self.examples)
        sees = held_out_head[:, None] != np.arange(HEADS)
        return stacked, np.float32(np.repeat(truth[:, None], HEADS, axis=1)), np.float32(sees)


def _moments(stacked: np.ndarray) -> list[np.ndarray]:
    """Each meta-feature's mean and variance. A rare one is not blown up; a constant is muted."""
    mean, variance = stacked.mean(axis=(0, 1), dtype=float), stacked.var(axis=(0, 1), dtype=float)
    extent = np.ptp(stacked, axis=(0, 1))
    return [mean, np.where(extent > 1e-4, variance + np.square(extent / 16), 1e6)]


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
