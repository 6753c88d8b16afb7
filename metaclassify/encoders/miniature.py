"""A backbone with no network: the photo at 16 x 16.

It finds unreadable photos and copies before a network has been trained on the rest.
"""

from dataclasses import dataclass

import numpy as np

from metaclassify.encoders.backbone import Backbone


@dataclass(frozen=True, kw_only=True)
class Miniature(Backbone):
    name: str = "miniature"
    side: int = 16
    width: int = 16 * 16 * 3

    def dtype(self) -> str:
        return "float32"

    def encode_images(self, pixels: np.ndarray, dtype: str) -> np.ndarray:
        centred = pixels - pixels.mean(axis=(1, 2), keepdims=True)
        return np.asarray(centred.reshape(len(pixels), -1) / 255)
