"""Gong's AlexNet-shaped network, which learns from pixels, up to its last hidden layer."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from metaclassify.framework import keras, layers

SIDE = 256
CROP = 220
_SLACK = SIDE - CROP
CROPS = ((0, 0), (0, _SLACK), (_SLACK, 0), (_SLACK, _SLACK), (_SLACK // 2, _SLACK // 2))
"""The top left corners of the four corner crops and the central one."""
# Filters, kernel side, stride, and whether max-pooling follows.
_CONVOLUTIONS = (
    (96, 11, 4, True),
    (256, 5, 1, True),
    (384, 3, 1, False),
    (384, 3, 1, False),
    (256, 3, 1, True),
)


def feature_width(narrow: int) -> int:
    return max(4096 // narrow, 1)


def alexnet(narrow: int, dropout: float) -> keras.Model:
    """From one crop to its features, with every width divided by ``narrow``."""
    pixels = keras.Input((CROP, CROP, 3), name="crop")
    x = layers.Rescaling(1 / 64, offset=-2.0)(pixels)
    for filters, side, stride, pools in _CONVOLUTIONS:
        padding = "same" if stride == 1 else "valid"
        x = layers.Conv2D(max(filters // narrow, 1), side, stride, padding, activation="relu")(x)
        x = layers.MaxPooling2D(3, strides=2)(x) if pools else x
    x = layers.Flatten()(x)
    for _ in range(2):
        x = layers.Dropout(dropout)(layers.Dense(feature_width(narrow), activation="relu")(x))
    return keras.Model(pixels, x, name="alexnet")


def over_five_crops(network: keras.Model) -> keras.Model:
    """From a whole photo to the mean of its five crops' features."""
    pixels = keras.Input((SIDE, SIDE, 3), name="pixels")
    crops = [layers.Cropping2D(((y, _SLACK - y), (x, _SLACK - x)))(pixels) for y, x in CROPS]
    return keras.Model(pixels, layers.Average()([network(x) for x in crops]))


def crop(pixels: np.ndarray, corner: Sequence[int]) -> np.ndarray:
    y, x = corner
    return pixels[..., y : y + CROP, x : x + CROP, :]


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
        corners = np.random.default_rng([self.seed, index]).choice(CROPS, len(rows))
        crops = [crop(self.pixels[row], corner) for row, corner in zip(rows, corners, strict=True)]
        return np.array(crops), self.truth[rows].astype(np.float32)
