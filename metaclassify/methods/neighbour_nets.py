"""The thesis's models, which are fed a photo, its tags and draws of its nearest neighbours."""

from dataclasses import dataclass, replace
from importlib import import_module
from typing import TYPE_CHECKING

import numpy as np

from metaclassify.collection.labels import YES
from metaclassify.featurizer import Featurizer
from metaclassify.methods.interface import Fitted, Method, tag_space_suffix
from metaclassify.metrics import map_label
from metaclassify.models.inputs import ModelInputs
from metaclassify.models.spec import ModelSpec, Scaling, log_odds
from metaclassify.neighbours.bank import Bank
from metaclassify.neighbours.photoset import PhotoSet
from metaclassify.neighbours.pool import Pool
from metaclassify.neighbours.ranking import Matches
from metaclassify.semantics.space import Vectors
from metaclassify.semantics.tagsets import State
from metaclassify.training.calibration import calibrate
from metaclassify.training.data import Needs, TrainingData
from metaclassify.training.recipes import Recipe, default_recipe, thesis_recipe
from metaclassify.training.settings import Settings

if TYPE_CHECKING:
    from metaclassify.framework import keras


@dataclass(frozen=True)
class NeighbourNet(Method):
    builder: str
    """A function of ``models``, as ``module.function``."""
    tags: bool = False
    """Whether it is fed π of the photo's tags."""
    neighbours: bool = True
    neighbour_tags: bool = False
    gated: bool = False
    """Whether its last layer is an LSTM."""

    def build(self, spec: ModelSpec) -> keras.Model:
        module, function = self.builder.split(".")
        return getattr(import_module(f"metaclassify.models.{module}"), function)(spec)

    def resolved(self, settings: Settings) -> Settings:
        return replace(settings, feed=settings.feed or "id")

    def needs(self, settings: Settings) -> Needs:
        spaces = {settings.neighbours} - {"id"} if self.neighbours else set()  # Jaccard needs none.
        if self.tags:
            spaces.add(settings.feed or "id")
        return Needs(frozenset(spaces), uses_tags=self.neighbours)

    def run_name(self, settings: Settings) -> str:
        size = f"-{settings.m}x{settings.M}" if self.neighbours else ""
        return settings.arch + size + tag_space_suffix(settings, self.neighbours, self.tags)

    def input_builder(
        self, state: State, settings: Settings, featurizer: Featurizer, bank: Bank
    ) -> NeighbourInputs:
        return NeighbourInputs(self, settings)

    def recipe(self, settings: Settings, photos: int, width: int) -> Recipe:
        if settings.recipe == "thesis":
            return thesis_recipe(photos, settings.epochs, self.tags)
        recipe = default_recipe(photos, settings.epochs)
        if self.gated and settings.feed in (None, "id"):
            # The gates pass on only a part of each step, and each binary tag is seldom seen.
            return replace(recipe, learning_rate=3e-3)
        if not self.neighbours:
            # With no hidden layer, the fewer the features the further each weight has to go.
            return replace(recipe, learning_rate=recipe.learning_rate * max(512 / width, 1))
        return recipe

    def fit(self, data: TrainingData) -> Fitted:
        from metaclassify.models.feed import TrainingFeed
        from metaclassify.models.scoring import Scorer
        from metaclassify.models.sparse import keep_sparse, sparse_clone
        from metaclassify.training.loop import fit, start_afresh

        settings, by_name = data.settings, self._labels_to_score_by_name(data)
        inputs, truth = self._inputs(data, "train")
        held_out, held_truth = (
            self._inputs(data, "val") if "val" in data.splits else (inputs, truth)
        )
        recipe = self.recipe(settings, len(truth), data.photoset.features.shape[1])

        start_afresh(settings.seed)
        model = self.build(_spec(inputs, truth, recipe))
        score = Scorer(model)
        # One neighbourhood a photo is enough to compare two checkpoints, at a tenth of the cost.
        nearest_only = replace(held_out, nearest=held_out.nearest[:, : settings.m])

        def validate() -> float:
            logits = score(nearest_only)
            return map_label(held_truth, logits) if np.isfinite(logits).all() else -1.0

        feed = TrainingFeed(
            keep_sparse(inputs), truth, recipe.batch_size, recipe.steps, settings.seed
        )
        clone = sparse_clone(model, feed.inputs.left_sparse)
        can_validate = (held_truth == YES).any()
        step = fit(clone, feed, settings.loss, recipe, validate if can_validate else None)
        return self._fitted(model, data, recipe, step, score(held_out), held_truth, by_name)

    def _inputs(self, data: TrainingData, split: str) -> tuple[ModelInputs, np.ndarray]:
        rows = data.rows(split)
        photos = data.photoset.without_blocks().take(rows)
        inputs, _ = NeighbourInputs(self, data.settings)(photos, data.pool(split))
        return inputs, data.targets(rows)

    def _labels_to_score_by_name(self, data: TrainingData) -> tuple[int, ...]:
        data.check_negatives()
        if data.rule.from_keywords:
            return tuple(data.rare_labels("are scored by their names"))
        data.rare_labels("will be learned badly")
        return ()

    def _fitted(
        self,
        model: keras.Model,
        data: TrainingData,
        recipe: Recipe,
        step: int,
        logits: np.ndarray,
        truth: np.ndarray,
        by_name: tuple[int, ...],
    ) -> Fitted:
        calibration = calibrate(logits, truth, per_label=data.settings.loss == "bce")
        builder = NeighbourInputs(self, data.settings)
        return Fitted(model, builder, calibration, data, recipe, step, logits, truth, by_name)


@dataclass(frozen=True)
class NeighbourInputs:
    net: NeighbourNet
    settings: Settings

    def __call__(self, photos: PhotoSet, pool: Pool) -> tuple[ModelInputs, Matches]:
        settings, feed = self.settings, self.settings.feed or "id"
        own: dict[str, Vectors] = {"features": photos.features}
        others: dict[str, Vectors] = {}
        matches = Matches.none(len(photos), 0)
        if self.net.tags:
            own["tags"] = photos.vectors[feed]
        if self.net.neighbours:
            matches = pool.nearest(photos, settings.neighbours, settings.M)
            others["neighbour_features"] = pool.photos.features
        if self.net.neighbour_tags:
            others["neighbour_tags"] = pool.photos.vectors[feed]
        return ModelInputs(own, photos.seeds, matches.rows, others, settings.m), matches

    def state(self) -> State:
        return {}


def _spec(inputs: ModelInputs, truth: np.ndarray, recipe: Recipe) -> ModelSpec:
    scalings = inputs.scalings()
    if not recipe.standardise:
        scalings = {name: Scaling.none(len(x.mean)) for name, x in scalings.items()}
    return ModelSpec(
        labels=truth.shape[1],
        features=scalings["features"],
        tags=scalings.get("tags"),
        m=inputs.m,
        dropout=recipe.dropout,
        l2=recipe.l2,
        prior=log_odds(truth) if recipe.standardise else None,
    )
