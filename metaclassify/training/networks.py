"""Fit one of the thesis's architectures to a lesson."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from metaclassify.classifier.wiring import Wiring
from metaclassify.framework import keras
from metaclassify.metrics import map_label
from metaclassify.models.feed import TrainingFeed
from metaclassify.models.inputs import ModelInputs
from metaclassify.models.scoring import Scorer
from metaclassify.models.sparse import leanest, sparse_twin
from metaclassify.models.spec import ModelSpec, Scaling
from metaclassify.neighbours.photoset import DETAILS
from metaclassify.training.fit import fit, start_afresh
from metaclassify.training.lesson import Lesson
from metaclassify.training.recipes import Recipe

_SCALING_SAMPLE = 4096


class Fitted(NamedTuple):
    model: keras.Model
    wiring: Wiring
    recipe: Recipe
    step: int
    logits: np.ndarray
    """Of photos that the model did not learn from, for calibration."""
    truth: np.ndarray


def fit_network(lesson: Lesson) -> Fitted:
    settings, recipe, wiring = lesson.settings, lesson.recipe, Wiring(lesson.settings)
    inputs, truth = split_inputs(lesson, wiring, "train")
    held_out, held_truth = (
        split_inputs(lesson, wiring, "val") if "val" in lesson.splits else (inputs, truth)
    )

    start_afresh(settings.seed)
    model = settings.architecture.build(spec_for(lesson, inputs))
    score = Scorer(model)

    # One neighbourhood a photo is enough to compare two checkpoints, at a tenth of the cost.
    glance = replace(held_out, nearest=held_out.nearest[:, : settings.m])

    def validate() -> float:
        logits = score(glance)
        return map_label(held_truth, logits) if np.isfinite(logits).all() else -1.0

    feed = TrainingFeed(leanest(inputs), truth, recipe.batch_size, recipe.steps, settings.seed)
    twin = sparse_twin(model, feed.inputs.left_sparse)
    step = fit(twin, feed, settings.loss, recipe, validate if held_truth.any() else None)
    return Fitted(model, wiring, recipe, step, score(held_out), held_truth)


def split_inputs(lesson: Lesson, wiring: Wiring, split: str) -> tuple[ModelInputs, np.ndarray]:
    rows = lesson.rows(split)
    return wiring.inputs(lesson.photoset.take(rows), lesson.pool(split))[0], lesson.truth[rows]


def spec_for(lesson: Lesson, inputs: ModelInputs) -> ModelSpec:
    recipe = lesson.recipe
    sample = inputs.of_photos(slice(_SCALING_SAMPLE))
    scalings = {name: Scaling.none(x.shape[1]) for name, x in sample.items()}
    if recipe.standardise:
        for name, x in sample.items():
            scalings[name] = Scaling.binary(x.shape[1]) if name in inputs.sparse else Scaling.of(x)
    return ModelSpec(
        labels=lesson.truth.shape[1],
        features=scalings["features"],
        tags=scalings.get("tags"),
        details=Scaling.by_column(sample[DETAILS]) if DETAILS in sample else None,
        m=lesson.settings.m,
        dropout=recipe.dropout,
        l2=recipe.l2,
        prior=lesson.prior() if recipe.standardise else None,
    )
