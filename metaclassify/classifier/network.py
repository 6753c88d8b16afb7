"""A classifier's Keras model, and the quickest way to its logits."""

import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np
import xxhash

from metaclassify.encoders.runtime import Runner, has_gpu, lite_runner
from metaclassify.errors import SettingsError
from metaclassify.models.inputs import ModelInputs
from metaclassify.parallel import in_threads, slices

if TYPE_CHECKING:
    from metaclassify.framework import keras

_PHOTOS_AT_ONCE = 256


class Network:
    def __init__(self, build: Callable[[], "keras.Model"], converted: Runner | None = None) -> None:
        self._build, self._converted = build, converted

    @classmethod
    def stored(cls, content: bytes, takes_neighbours: bool) -> "Network":
        """From the bytes of a Keras ``.h5`` file.

        Importing TensorFlow is most of a short job. A process that has not paid for it runs the
        same graph under LiteRT, in float32.
        """
        build = partial(_opened, content)
        if not (takes_neighbours or has_gpu() or "keras" in sys.modules):
            with suppress(SettingsError):  # Only TensorFlow's backend converts.
                key = f"model-{xxhash.xxh3_128_hexdigest(content)}"
                return cls(build, lite_runner(key, build, int8=False))
        model = build()
        return cls(lambda: model)

    @cached_property
    def model(self) -> "keras.Model":
        self._converted = None  # Whoever holds the model may change its weights.
        return self._build()

    def logits(self, inputs: ModelInputs) -> np.ndarray:
        if (run := self._converted) is None:
            return self._scorer(inputs)

        def score(part: slice) -> np.ndarray:
            return run(*(array for _, array in sorted(inputs.of_photos(part).items())))

        return np.concatenate(list(in_threads(score, slices(len(inputs), _PHOTOS_AT_ONCE))))

    @cached_property
    def _scorer(self) -> Callable[[ModelInputs], np.ndarray]:
        from metaclassify.models.scoring import Scorer

        return Scorer(self.model)


def _opened(content: bytes) -> "keras.Model":
    from metaclassify.framework import network_from_bytes

    return network_from_bytes(content)
