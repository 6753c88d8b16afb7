"""A model's inputs for some photos, and the Sequence that serves them in batches."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy.sparse import eye_array

from metaclassify.framework import is_tensorflow_on_cpu, keras
from metaclassify.models.sparse import sparse_tensor
from metaclassify.neighbours.photoset import dense_rows
from metaclassify.neighbours.ranking import EMPTY
from metaclassify.neighbours.sampling import draw_one
from metaclassify.semantics.space import Vectors


@dataclass(frozen=True)
class ModelInputs:
    own: Mapping[str, Vectors]
    """By input name, with a row for each photo."""
    seeds: np.ndarray
    nearest: np.ndarray
    """(photos, M) rows of the pool."""
    pool: Mapping[str, Vectors] = field(default_factory=dict)
    """By input name, with a row for each photo of the pool; empty if no neighbours are fed."""
    m: int = 0
    left_sparse: Collection[str] = ()
    """The inputs that are served as a `sparse_twin` takes them."""

    def __len__(self) -> int:
        return len(self.seeds)

    @property
    def sparse(self) -> list[str]:
        """The inputs that are held as sparse matrices."""
        return [k for k, x in {**self.own, **self.pool}.items() if not isinstance(x, np.ndarray)]

    def leanest(self) -> "ModelInputs":
        """With sparse matrices left sparse, where the backend gains by it."""
        return replace(self, left_sparse=self.sparse) if is_tensorflow_on_cpu() else self

    def of_photos(self, rows: np.ndarray | slice) -> dict[str, np.ndarray]:
        return {
            name: sparse_tensor(x[rows]) if name in self.left_sparse else dense_rows(x, rows)
            for name, x in self.own.items()
        }

    def of_neighbours(self, neighbours: np.ndarray) -> dict[str, np.ndarray]:
        """For (photos, m) rows of the pool; an empty place is all zeros."""
        present = neighbours != EMPTY
        inputs = {}
        for name, vectors in self.pool.items():
            if name in self.left_sparse:
                spread = eye_array(present.size, dtype=np.float32, format="csr")[:, present.ravel()]
                inputs[name] = sparse_tensor(spread @ vectors[neighbours[present]])
            else:
                inputs[name] = np.zeros((*neighbours.shape, vectors.shape[1]), np.float32)
                inputs[name][present] = dense_rows(vectors, neighbours[present])
        return inputs

    def batch(self, rows: np.ndarray, neighbours: np.ndarray) -> dict[str, np.ndarray]:
        if not self.pool:
            return self.of_photos(rows)
        mask = (neighbours != EMPTY).astype(np.float32)
        return self.of_photos(rows) | self.of_neighbours(neighbours) | {"mask": mask}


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
