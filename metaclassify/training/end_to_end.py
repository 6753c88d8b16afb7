"""Train Gong's network from pixels, and split it into a backbone and a last layer."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from metaclassify.classifier.wiring import Wiring
from metaclassify.collection import Photo
from metaclassify.encoders import TrainedBackbone
from metaclassify.features.cache import new_array
from metaclassify.features.decode import square_pixels
from metaclassify.framework import keras, network_to_bytes
from metaclassify.metrics import map_label
from metaclassify.models import alexnet
from metaclassify.models.feed import shuffled_passes
from metaclassify.models.scoring import Scorer
from metaclassify.models.spec import ModelSpec, Scaling
from metaclassify.parallel import in_threads, slices
from metaclassify.progress import progress
from metaclassify.training.fit import fit, start_afresh
from metaclassify.training.lesson import Lesson
from metaclassify.training.networks import Fitted, split_inputs


class CropFeed(keras.utils.Sequence):
    """Shuffled photos, each as one of its five crops."""

    def __init__(
        self, pixels: np.ndarray, truth: np.ndarray, batches: np.ndarray, seed: int
    ) -> None:
        super().__init__()
        self.pixels, self.truth, self.batches, self.seed = pixels, truth, batches, seed

    def __len__(self) -> int:
        return len(self.batches)

    def __getitem__(self, index: int) -> Any:
        rows = self.batches[index]
        corners = np.random.default_rng([self.seed, index]).choice(alexnet.CROPS, len(rows))
        crops = [_crop(self.pixels[row], corner) for row, corner in zip(rows, corners, strict=True)]
        return np.array(crops), self.truth[rows].astype(np.float32)


def train_from_pixels(lesson: Lesson) -> tuple[Lesson, Fitted]:
    """The lesson with the new backbone's features, and the layer that scores them.

    The last layer is linear, so its logits on the five crops' mean features are the mean logits.
    """
    settings, recipe = lesson.settings, lesson.recipe
    train, val = lesson.rows("train"), lesson.rows("val")
    pixels, held_out = (_decoded([lesson.photos[row] for row in rows]) for rows in (train, val))

    start_afresh(settings.seed)
    width = alexnet.feature_width(settings.narrow)
    trunk = alexnet.alexnet(settings.narrow, recipe.dropout)
    spec = ModelSpec(lesson.truth.shape[1], Scaling.none(width), prior=lesson.prior())
    head = settings.architecture.build(spec)
    whole = keras.Model(trunk.input, head({"features": trunk.output}))

    def validate() -> float:
        centres = (_crop(held_out[part], alexnet.CROPS[-1]) for part in slices(len(val), 128))
        logits = [whole.predict_on_batch(crops) for crops in centres]
        return map_label(lesson.truth[val], np.concatenate(logits))

    batches = shuffled_passes(len(train), recipe.batch_size, recipe.steps, settings.seed)
    feed = CropFeed(pixels, lesson.truth[train], batches, settings.seed)
    step = fit(whole, feed, settings.loss, recipe, validate if lesson.truth[val].any() else None)
    content = network_to_bytes(alexnet.over_five_crops(trunk))
    lesson = lesson.with_backbone(TrainedBackbone.of(content, width, alexnet.SIDE))
    wiring = Wiring(settings)
    inputs, truth = split_inputs(lesson, wiring, "val" if len(val) else "train")
    return lesson, Fitted(head, wiring, recipe, step, Scorer(head)(inputs), truth)


def _decoded(photos: Sequence[Photo]) -> np.ndarray:
    """(photos, side, side, 3) bytes, decoded once for all the passes."""
    pixels = new_array((len(photos), alexnet.SIDE**2 * 3), np.uint8)
    squares = in_threads(lambda photo: square_pixels(photo.path, alexnet.SIDE, None), photos)
    for row, square in enumerate(
        progress(squares, title="Decoding", unit="photos", total=len(photos))
    ):
        pixels[row] = square.ravel()
    return pixels.reshape(-1, alexnet.SIDE, alexnet.SIDE, 3)


def _crop(pixels: np.ndarray, corner: Sequence[int]) -> np.ndarray:
    y, x = corner
    return pixels[..., y : y + alexnet.CROP, x : x + alexnet.CROP, :]
