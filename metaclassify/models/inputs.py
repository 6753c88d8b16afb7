"""A model's inputs for some photos."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array, eye_array

from metaclassify.models.spec import SCALING_SAMPLE, Scaling
from metaclassify.neighbours.photoset import dense_rows
from metaclassify.neighbours.ranking import EMPTY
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
    """The inputs that are served as a `sparse_clone` takes them."""

    def __len__(self) -> int:
        return len(self.seeds)

    @property
    def sparse(self) -> list[str]:
        """The inputs that are held as sparse matrices."""
        return [k for k, x in {**self.own, **self.pool}.items() if not isinstance(x, np.ndarray)]

    def only(self, names: Collection[str]) -> ModelInputs:
        return replace(self, own={name: self.own[name] for name in names})

    def scalings(self) -> dict[str, Scaling]:
        """What standardises each of the photos' own inputs."""
        return {
            name: Scaling.binary(x.shape[1]) if name in self.sparse else Scaling.of(x)
            for name, x in self.of_photos(slice(SCALING_SAMPLE)).items()
        }

    def of_photos(self, rows: np.ndarray | slice) -> dict[str, np.ndarray]:
        return {
            name: _sparse_tensor(x[rows]) if name in self.left_sparse else dense_rows(x, rows)
            for name, x in self.own.items()
        }

    def of_neighbours(self, neighbours: np.ndarray) -> dict[str, np.ndarray]:
        """For (photos, m) rows of the pool; an empty place is all zeros."""
        present = neighbours != EMPTY
        inputs = {}
        for name, vectors in self.pool.items():
            if name in self.left_sparse:
                spread = eye_array(present.size, dtype=np.float32, format="csr")[:, present.ravel()]
                inputs[name] = _sparse_tensor(spread @ vectors[neighbours[present]])
            else:
                inputs[name] = np.zeros((*neighbours.shape, vectors.shape[1]), np.float32)
                inputs[name][present] = dense_rows(vectors, neighbours[present])
        return inputs

    def batch(self, rows: np.ndarray, neighbours: np.ndarray) -> dict[str, np.ndarray]:
        if not self.pool:
            return self.of_photos(rows)
        mask = (neighbours != EMPTY).astype(np.float32)
        return self.of_photos(rows) | self.of_neighbours(neighbours) | {"mask": mask}


def _sparse_tensor(matrix: csr_array) -> Any:
    import tensorflow as tf

    entries = matrix.tocoo()
    return tf.SparseTensor(np.array(entries.coords, np.int64).T, entries.data, entries.shape)
