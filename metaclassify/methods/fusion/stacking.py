"""Fit ``fusion`` by stacking: the meta-learner sees only scores made without the photo's fold."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from metaclassify.framework import keras
from metaclassify.methods.fusion.base_level import (
    BATCH_SIZE,
    MAX_PAIRS,
    BaseLevel,
    OutOfFold,
    labelled_rows,
)
from metaclassify.methods.fusion.inputs import base_inputs
from metaclassify.methods.fusion.label_names import NameLogits
from metaclassify.methods.fusion.meta_features import META_FEATURES, MetaFeatures
from metaclassify.models.blocks import Inputs, Tensor
from metaclassify.models.feed import shuffled_passes
from metaclassify.models.fusion import HEADS, MetaLearner, stack
from metaclassify.models.scoring import Scorer
from metaclassify.parallel import slices
from metaclassify.training.data import TrainingData
from metaclassify.training.loop import fit
from metaclassify.training.recipes import Recipe, default_recipe, thesis_recipe
from metaclassify.training.settings import Settings

_MAX_PAIRS_A_STEP = 2**14


class FittedStack(NamedTuple):
    logits: Tensor
    meta_features: MetaFeatures
    held_out_logits: np.ndarray
    held_out_truth: np.ndarray


def fit_stack(
    inputs: Inputs, image: Tensor, data: TrainingData, truth: np.ndarray, base: BaseLevel
) -> FittedStack:
    """Add the stack to a graph, and fit it. ``truth`` has a row for each of the data's photos."""
    settings, (learners, meta_features, examples) = data.settings, base
    train, val = (labelled_rows(data, truth, split) for split in ("train", "val"))
    network = stack(inputs, image, len(META_FEATURES))
    network.landmarks.set_weights(learners.landmarks)
    network.pixel_learner.set_weights(learners.pixels.layer_weights())
    network.tag_learner.set_weights(learners.tags.layer_weights())
    recipe = recipe_for(settings, len(train), truth.shape[1])
    held_out, held_truth = fit_meta_learner(network.meta_learner, examples, settings, recipe)
    if len(val):
        scorer, pool, parts = Scorer(network.model), data.pool("val"), [held_out]
        for part in slices(len(val), min(BATCH_SIZE, MAX_PAIRS // truth.shape[1] + 1)):
            photos = data.photoset.take(val[part])
            own, names = base_inputs(photos, settings), meta_features.name_scorer
            stacked, _ = meta_features(photos, NameLogits.of(names, photos), pool)
            parts.append(scorer(replace(own, own={**own.own, "meta_features": stacked})))
        held_out, held_truth = np.vstack(parts), np.vstack([held_truth, truth[val]])

    return FittedStack(network.model.outputs[0], meta_features, held_out, held_truth)


def recipe_for(settings: Settings, photos: int, labels: int) -> Recipe:
    if settings.recipe == "thesis":
        return thesis_recipe(photos, settings.epochs, is_fed_tags=True)
    default = default_recipe(photos, settings.epochs)
    steps = default.steps if settings.epochs else min(max(photos // 20, 150), 600)
    batch_size = min(max(default.batch_size, 64), max(_MAX_PAIRS_A_STEP // labels, 8))
    decay = min(max(300 / photos, 0.02), 0.5)
    return Recipe("adamw", 0.04, batch_size, steps, steps, weight_decay=decay)


def fit_meta_learner(
    meta_learner: MetaLearner, examples: OutOfFold, settings: Settings, recipe: Recipe
) -> tuple[np.ndarray, np.ndarray]:
    """Returns the held-out logits of the photos as they are, and their truth."""
    model = meta_learner.model
    meta_learner.scaling.set_weights(_moments(examples.stacked))
    batches = shuffled_passes(len(examples.truth), recipe.batch_size, recipe.steps, settings.seed)
    fit(model, _MetaFeed(examples, batches), settings.loss, recipe, is_tiny=True)
    stacked, truth, fold, _ = (x[examples.is_original] for x in examples)
    parts = slices(len(truth), max(_MAX_PAIRS_A_STEP // truth.shape[1], 32))
    logits = np.concatenate([model(stacked[part]) for part in parts])
    return logits[np.arange(len(truth)), fold % HEADS], truth


class _MetaFeed(keras.utils.Sequence):
    """Each head's copy of the truth has the weight 0 on some folds, which stay held out for it."""

    def __init__(self, examples: OutOfFold, batches: np.ndarray) -> None:
        super().__init__()
        self.examples, self.batches = examples, batches

    def __len__(self) -> int:
        return len(self.batches)

    def __getitem__(self, index: int) -> Any:
        stacked, truth, fold, _ = (x[self.batches[index]] for x in self.examples)
        sees = fold[:, None] % HEADS != np.arange(HEADS)
        return stacked, np.float32(np.repeat(truth[:, None], HEADS, axis=1)), np.float32(sees)


def _moments(stacked: np.ndarray) -> list[np.ndarray]:
    """Each meta-feature's mean and variance. A rare one is not blown up; a constant is muted."""
    mean, variance = stacked.mean(axis=(0, 1), dtype=float), stacked.var(axis=(0, 1), dtype=float)
    extent = np.ptp(stacked, axis=(0, 1))
    return [mean, np.where(extent > 1e-4, variance + np.square(extent / 16), 1e6)]
