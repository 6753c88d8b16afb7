"""Fit ``fusion`` by stacking: the meta-learner sees only scores made without the photo's fold."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from metaclassify.featurizer import Featurizer
from metaclassify.framework import keras
from metaclassify.methods.fusion.base_learners import LANDMARKS, BaseLearner, fit_base_learners
from metaclassify.methods.fusion.label_names import LabelNames
from metaclassify.methods.fusion.meta_features import META_FEATURES, FusionInputs, base_inputs
from metaclassify.methods.fusion.tag_statistics import TagStatistics, regression_targets
from metaclassify.methods.interface import Fitted
from metaclassify.models.feed import shuffled_passes
from metaclassify.models.fusion import HEADS, FusionNetwork, MetaLearner, fusion
from metaclassify.models.inputs import ModelInputs
from metaclassify.models.scoring import Scorer
from metaclassify.models.spec import SCALING_SAMPLE, ModelSpec, Scaling, log_odds
from metaclassify.neighbours.photoset import PhotoSet
from metaclassify.neighbours.protocols import uniform_hash
from metaclassify.parallel import slices
from metaclassify.progress import progress
from metaclassify.semantics.tagsets import TagSets
from metaclassify.training.calibration import calibrate
from metaclassify.training.data import TrainingData
from metaclassify.training.loop import fit, start_afresh
from metaclassify.training.recipes import Recipe, default_recipe, thesis_recipe
from metaclassify.training.settings import Settings
from metaclassify.training.splits import fold_numbers, stratified

FOLDS = 8
MAX_PAIRS = 1_000_000
"""The meta-learner has few weights, and so many pairs of photo and label are plenty for it."""
_MAX_PAIRS_A_STEP = 2**14
_AUGMENTED_EVERY = 8


class OutOfFold(NamedTuple):
    """What the meta-learner learns from: training photos, some of them again with spoiled tags."""

    stacked: np.ndarray
    """(examples, labels, the base learners' scores and the other meta-features)."""
    truth: np.ndarray
    held_out_head: np.ndarray
    """The head that never sees the example, so that its logits for it are held out too."""
    is_original: np.ndarray


def fit_stack(data: TrainingData) -> Fitted:
    settings = data.settings
    by_name = tuple(data.rare_labels("are scored by their names"))
    network, input_builder, examples = fit_base_level(data)
    recipe = recipe_for(settings, len(data.rows("train")), len(data.vocabulary.terms))
    logits, truth = fit_meta_learner(network.meta_learner, examples, settings, recipe)
    if len(val := data.rows("val")):
        inputs, _ = input_builder(data.photoset.take(val), data.pool("val"))
        logits = np.vstack([logits, Scorer(network.model)(inputs)])
        truth = np.vstack([truth, data.targets(val)])
    calibration = calibrate(logits, truth, per_label=settings.loss == "bce")
    return Fitted(
        network.model,
        input_builder,
        calibration,
        data,
        recipe,
        recipe.steps,
        logits,
        truth,
        by_name,
    )


def recipe_for(settings: Settings, photos: int, labels: int) -> Recipe:
    if settings.recipe == "thesis":
        return thesis_recipe(photos, settings.epochs, is_fed_tags=True)
    default = default_recipe(photos, settings.epochs)
    steps = default.steps if settings.epochs else min(max(photos // 20, 150), 600)
    batch_size = min(max(default.batch_size, 64), max(_MAX_PAIRS_A_STEP // labels, 8))
    decay = min(max(300 / photos, 0.02), 0.5)
    return Recipe("adamw", 0.04, batch_size, steps, steps, weight_decay=decay)


def fit_base_level(data: TrainingData) -> tuple[FusionNetwork, FusionInputs, OutOfFold]:
    """Everything but the meta-learner, and the out-of-fold examples for that."""
    settings, featurizer, rows = data.settings, data.featurizer, data.rows("train")
    truth, tags = data.targets(rows), data.photoset.tags.take(rows)
    hashes = uniform_hash(data.photoset.seeds[rows], settings.seed)
    folds = fold_numbers(stratified(truth, data.groups[rows], hashes), FOLDS)

    def load(some: np.ndarray) -> ModelInputs:
        return base_inputs(data.photoset.take(rows[some]), settings)

    start_afresh(settings.seed)
    spec = _spec(load(np.arange(min(len(rows), SCALING_SAMPLE))), truth)
    network = fusion(spec, len(META_FEATURES))
    learners = fit_base_learners(network, load, regression_targets(truth), folds, settings.seed)
    names = LabelNames.of(data.vocabulary, featurizer.text_space, featurizer.backbone)
    statistics = TagStatistics.of(tags, truth)
    builder = FusionInputs(settings, data.bank, featurizer.text_space, names, statistics)

    parts, pool, most = [], data.pool("train"), max(MAX_PAIRS // truth.shape[1] // FOLDS, 1)
    for fold in progress(range(folds.max() + 1), title="Cross-validating", unit="folds"):
        others, own = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)[:most]
        # A fold's own rate of a label would give away whether the fold has an example of it.
        without = replace(
            TagStatistics.of(tags.take(others), truth[others]), rates=statistics.rates
        )
        fold_builder = replace(builder, statistics=without)
        for places, photos, is_original in _augmented(data.photoset.take(rows[own]), featurizer):
            stacked = _stacked(
                photos, fold, learners, fold_builder.meta_features(photos, pool)[0], settings
            )
            constants = (np.full(len(places), x) for x in (fold % HEADS, is_original))
            parts.append(OutOfFold(stacked, truth[own[places]], *constants))
    return network, builder, OutOfFold(*map(np.concatenate, zip(*parts, strict=True)))


def fit_meta_learner(
    meta_learner: MetaLearner, examples: OutOfFold, settings: Settings, recipe: Recipe
) -> tuple[np.ndarray, np.ndarray]:
    """Returns the held-out logits of the photos as they are, and their truth."""
    model = meta_learner.model
    meta_learner.scaling.set_weights(_moments(examples.stacked))
    batches = shuffled_passes(len(examples.truth), recipe.batch_size, recipe.steps, settings.seed)
    fit(model, _MetaFeed(examples, batches), settings.loss, recipe)
    stacked, truth, held_out_head, _ = (x[examples.is_original] for x in examples)
    logits = np.concatenate([model(stacked[part]) for part in slices(len(truth), 512)])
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


def _spec(sample: ModelInputs, truth: np.ndarray) -> ModelSpec:
    scalings, rows = sample.scalings(), sample.of_photos(slice(None))
    return ModelSpec(
        labels=truth.shape[1],
        features=scalings.pop("features"),
        tags=scalings.pop("tags"),
        blocks={name: Scaling.by_column(rows[name]) for name in scalings},
        h=min(LANDMARKS, len(truth)),
        prior=log_odds(truth),
    )


def _stacked(
    photos: PhotoSet,
    fold: int,
    learners: list[BaseLearner],
    meta_features: np.ndarray,
    settings: Settings,
) -> np.ndarray:
    inputs = base_inputs(photos, settings)
    return np.dstack([*(x.out_of_fold(inputs, fold) for x in learners), meta_features])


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
