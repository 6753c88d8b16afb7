"""The Sequence that serves a model's inputs in batches."""

from typing import Any

import numpy as np

from metaclassify.framework import keras
from metaclassify.models.inputs import ModelInputs
from metaclassify.neighbours.sampling import draw_one


class Feed(keras.utils.Sequence):
    """The photos in order, each with its m nearest neighbours."""

    def __init__(self, inputs: ModelInputs, batch_size: int = 256) -> None:
        super().__init__()
        self.inputs, self.batch_size = inputs, batch_size

    def __len__(self) -> int:
        return -(-len(self.inputs) // self.batch_size)

    def __getitem__(self, index: int) -> Any:
        start = range(0, len(self.inputs), self.batch_size)[index]
        rows = np.arange(start, min(start + self.batch_size, len(self.inputs)))
        return self.inputs.batch(rows, self.inputs.nearest[rows, : self.inputs.m])


class TrainingFeed(Feed):
    """Passes over shuffled photos with their truth, each time with another neighbourhood.

    A batch depends on its number alone, so Keras may fetch batches ahead in any order.
    """

    def __init__(
        self, inputs: ModelInputs, truth: np.ndarray, batch_size: int, steps: int, seed: int
    ) -> None:
        super().__init__(inputs, batch_size)
        self.truth, self.seed = truth, seed
        self.batches = shuffled_passes(len(inputs), batch_size, steps, seed)

    def __len__(self) -> int:
        return len(self.batches)

    def __getitem__(self, index: int) -> Any:
        rows = self.batches[index]
        random = np.random.default_rng([self.seed, index])
        neighbours = draw_one(self.inputs.nearest[rows], self.inputs.m, random)
        return self.inputs.batch(rows, neighbours), self.truth[rows].astype(np.float32)


def shuffled_passes(photos: int, batch_size: int, steps: int, seed: int) -> np.ndarray:
    """(steps, batch_size) rows, which take every photo once before they take any again."""
    random = np.random.default_rng(seed)
    passes = [random.permutation(photos) for _ in range(-(-steps * batch_size // photos))]
    return np.concatenate(passes)[: steps * batch_size].reshape(steps, batch_size)
