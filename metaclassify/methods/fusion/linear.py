"""The part of ``fusion`` that needs no complete labels: names, corrected by a linear model."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from metaclassify.features.geometry import unit
from metaclassify.methods.fusion.active_learning import Correction
from metaclassify.models.spec import SCALING_SAMPLE, Scaling
from metaclassify.neighbours.photoset import PhotoSet, dense_rows
from metaclassify.parallel import slices
from metaclassify.semantics.tagsets import State, TagSets

_TAG_SHRINKAGE = 2
_BATCH_SIZE = 128  # So few photos' features stay in the processor's cache.


@dataclass(frozen=True)
class ImageScaler:
    """Standardises each block of image features and joins them, as the Keras model does."""

    scalings: Mapping[str, Scaling]

    @classmethod
    def of(cls, photos: PhotoSet, rows: np.ndarray) -> ImageScaler:
        sample = rows[:SCALING_SAMPLE]
        blocks = {k: Scaling.by_column(dense_rows(x, sample)) for k, x in photos.blocks.items()}
        return cls({"features": Scaling.of(dense_rows(photos.features, sample)), **blocks})

    @property
    def gain(self) -> float:
        """What brings the joined blocks, each of length one, to length one."""
        return float(len(self.scalings) ** -0.5)

    @property
    def width(self) -> int:
        return sum(len(scaling.mean) for scaling in self.scalings.values())

    def __call__(self, photos: PhotoSet, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        joined = self.at_length_one(photos, rows)
        joined *= self.gain
        return joined

    def at_length_one(self, photos: PhotoSet, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """The blocks without the gain."""
        blocks = {"features": photos.features, **photos.blocks}
        chosen = np.arange(len(photos))[rows]
        joined, start = np.empty((len(chosen), self.width), np.float32), 0
        for name, (mean, variance) in self.scalings.items():
            for part in slices(len(chosen), _BATCH_SIZE):
                block = (dense_rows(blocks[name], chosen[part]) - mean) / np.sqrt(variance)
                joined[part, start : start + len(mean)] = unit(block)
            start += len(mean)
        return joined


@dataclass(frozen=True)
class TagLift:
    """How much more often than usual a label's keyword comes with each of a photo's tags."""

    hashes: np.ndarray
    squares: sparse.csr_array
    """(tags, labels) squared lifts."""

    @classmethod
    def of(cls, tags: TagSets, written: np.ndarray, own: int = 0) -> TagLift:
        """With ``own=1``, for a photo that is among the examples and must not count itself."""
        hashes = np.unique(tags.hashes)
        matrix = tags.over(hashes)
        hits = sparse.coo_array(matrix.T @ sparse.csr_array(written, dtype=np.float32))
        uses, rates = matrix.sum(axis=0)[hits.row] - 1, written.mean(axis=0)[hits.col]
        lifts = np.maximum(hits.data - own - uses * rates, 0) / (uses + _TAG_SHRINKAGE)
        used, rows = np.unique(hits.row, return_inverse=True)
        shape = len(used), written.shape[1]
        return cls(hashes[used], sparse.csr_array((np.float32(lifts**2), (rows, hits.col)), shape))

    def __call__(self, tags: TagSets) -> np.ndarray:
        """(photos, labels)."""
        return np.sqrt((tags.over(self.hashes) @ self.squares).toarray())

    def state(self) -> State:
        parts = {name: getattr(self.squares, name) for name in ("data", "indices", "indptr")}
        return {"hashes": self.hashes, "labels": self.squares.shape[1], **parts}

    @classmethod
    def from_state(cls, state: State) -> TagLift:
        parts, hashes = (state["data"], state["indices"], state["indptr"]), state["hashes"]
        return cls(hashes, sparse.csr_array(parts, (len(hashes), state["labels"])))


@dataclass(frozen=True)
class LinearModel:
    """A label's logit is a weighted sum of its name's logit, its tags' lift and the pixels."""

    name_weights: np.ndarray
    tag_weights: np.ndarray
    image_weights: np.ndarray
    """(image features, labels)."""
    intercepts: np.ndarray

    @classmethod
    def of_names(cls, width: int, labels: int) -> LinearModel:
        """The model that has learned nothing, and passes the names' logits on."""
        ones = np.ones(labels, np.float32)
        return cls(ones, 0 * ones, np.zeros((width, labels), np.float32), 0 * ones)

    def set_labels(self, columns: np.ndarray, other: LinearModel) -> None:
        for name, weights in vars(self).items():
            weights[..., columns] = getattr(other, name)

    def scale(self, columns: int | np.ndarray, factors: float | np.ndarray) -> None:
        for weights in vars(self).values():
            weights[..., columns] *= np.float32(factors)

    def correct(self, column: int, correction: Correction) -> None:
        self.scale(column, 1 + correction.slope)
        self.image_weights[:, column] += correction.weights
        self.intercepts[column] += correction.intercept
