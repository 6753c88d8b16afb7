"""Gong's network, which learns from pixels, and is then split into a backbone and a last layer."""

from collections.abc import Sequence
from dataclasses import replace
from math import ceil

import numpy as np

from metaclassify.collection import Photo
from metaclassify.collection.labels import YES
from metaclassify.encoders import Backbone, TrainedBackbone
from metaclassify.encoders.miniature import Miniature
from metaclassify.features.decode import views
from metaclassify.methods.interface import Fitted
from metaclassify.methods.neighbour_nets import NeighbourNet
from metaclassify.metrics import map_label
from metaclassify.models.spec import ModelSpec, Scaling, log_odds
from metaclassify.neighbours.bank import Bank
from metaclassify.parallel import in_threads, slices
from metaclassify.progress import progress
from metaclassify.storage.arrays import new_array
from metaclassify.training.data import Needs, TrainingData
from metaclassify.training.recipes import Recipe, default_recipe
from metaclassify.training.settings import Settings


class AlexNet(NeighbourNet):
    """Once trained, it is ``visual`` on a backbone of its own.

    The last layer is linear, so its logits on the five crops' mean features are the mean logits.
    """

    def needs(self, settings: Settings) -> Needs:
        return Needs(backbone=Miniature())

    def recipe(self, settings: Settings, photos: int, width: int) -> Recipe:
        if settings.recipe == "thesis":
            return super().recipe(settings, photos, width)
        recipe = default_recipe(photos, settings.epochs)
        steps = recipe.steps if settings.epochs else max(30 * photos // recipe.batch_size, 240)
        return replace(recipe, steps=steps, check_every=ceil(steps / 4))

    def fit(self, data: TrainingData) -> Fitted:
        from metaclassify.framework import keras, network_to_bytes
        from metaclassify.models import alexnet
        from metaclassify.models.feed import shuffled_passes
        from metaclassify.models.scoring import Scorer
        from metaclassify.training.loop import fit, start_afresh

        settings, by_name = data.settings, self._labels_to_score_by_name(data)
        train, val = data.rows("train"), data.rows("val")
        truth, held_truth = data.targets(train), data.targets(val)
        pixels, held_out = (
            _decoded([data.photos[row] for row in rows], alexnet.SIDE) for rows in (train, val)
        )
        width = alexnet.feature_width(settings.narrow)
        recipe = self.recipe(settings, len(train), width)

        start_afresh(settings.seed)
        trunk = alexnet.alexnet(settings.narrow, recipe.dropout)
        head = self.build(ModelSpec(truth.shape[1], Scaling.none(width), prior=log_odds(truth)))
        whole = keras.Model(trunk.input, head({"features": trunk.output}))

        def validate() -> float:
            centres = (alexnet.crop(held_out[x], alexnet.CROPS[-1]) for x in slices(len(val), 128))
            return map_label(held_truth, np.concatenate([*map(whole.predict_on_batch, centres)]))

        batches = shuffled_passes(len(train), recipe.batch_size, recipe.steps, settings.seed)
        feed = alexnet.CropFeed(pixels, truth, batches, settings.seed)
        can_validate = (held_truth == YES).any()
        step = fit(whole, feed, settings.loss, recipe, validate if can_validate else None)

        content = network_to_bytes(alexnet.over_five_crops(trunk))
        data = _with_backbone(data, TrainedBackbone.of(content, width, alexnet.SIDE))
        inputs, truth = self._inputs(data, "val" if len(val) else "train")
        return self._fitted(head, data, recipe, step, Scorer(head)(inputs), truth, by_name)


def _decoded(photos: Sequence[Photo], side: int) -> np.ndarray:
    """(photos, side, side, 3) bytes, decoded once for all the passes."""
    pixels = new_array((len(photos), side**2 * 3), np.uint8)
    squares = in_threads(lambda photo: views(photo.path, side)[0], photos)
    for row, square in enumerate(
        progress(squares, title="Decoding", unit="photos", total=len(photos))
    ):
        pixels[row] = square.ravel()
    return pixels.reshape(-1, side, side, 3)


def _with_backbone(data: TrainingData, backbone: Backbone) -> TrainingData:
    """The same photos and bank, with this backbone's features."""
    featurizer = replace(data.featurizer, backbone=backbone)
    features = featurizer.image_features(data.photos).blocks["features"]
    photoset = replace(data.photoset, features=features)
    bank = Bank.of(photoset.take(data.bank_rows), data.bank.truth)
    return replace(data, featurizer=featurizer, photoset=photoset, bank=bank)
