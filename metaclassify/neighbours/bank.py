"""The photos that a model carries with it, so that one new photo has neighbours."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from metaclassify.collection.labels import UNKNOWN, YES
from metaclassify.neighbours.copies import copy_similarity
from metaclassify.neighbours.cosine import CosineIndex
from metaclassify.neighbours.photoset import PhotoSet
from metaclassify.neighbours.pool import Pool
from metaclassify.neighbours.protocols import uniform_hash
from metaclassify.semantics.tagsets import places_in


@dataclass(frozen=True)
class Bank:
    pool: Pool
    truth: np.ndarray
    """(photos, labels) of yes, no or unknown; these are the only labels that ever vote."""

    @classmethod
    def of(cls, photos: PhotoSet, truth: np.ndarray, within: np.ndarray | None = None) -> Bank:
        return cls(Pool(photos, copy_similarity(photos.features), within), truth)

    @cached_property
    def labelled(self) -> np.ndarray:
        return np.asarray((self.truth != UNKNOWN).any(axis=1))

    @cached_property
    def voters(self) -> Pool:
        """The labelled photos."""
        if self.labelled.all():
            return self.pool
        return self.pool.like(self.pool.photos.take(np.flatnonzero(self.labelled)))

    @cached_property
    def votes(self) -> np.ndarray:
        """The voters' truth."""
        return self.truth[self.labelled]

    def truth_of(self, seeds: np.ndarray) -> np.ndarray:
        """(seeds, labels), unknown for a photo that is not in the bank."""
        places = places_in(self._sorted_seeds[0], seeds)
        truth = self.truth[self._sorted_seeds[1][places]]
        return np.where(places[:, None] < 0, np.int8(UNKNOWN), truth)

    @cached_property
    def _sorted_seeds(self) -> tuple[np.ndarray, np.ndarray]:
        return np.unique(self.pool.photos.seeds, return_index=True)

    def holds_copy(self, photos: PhotoSet) -> np.ndarray:
        """Which of ``photos`` are copies of a labelled one."""
        index = CosineIndex(self.voters.photos.features, self.voters.photos.seeds)
        nearest = index.search(photos.features, photos.seeds, 1).rows
        return self.voters.are_copies(photos, np.arange(len(photos)), nearest)[:, 0]


def bounded(seeds: np.ndarray, truth: np.ndarray, size: int) -> np.ndarray:
    """The rows of at most ``size`` photos, by identity and not by their order.

    Labelled photos go first, and among them a few examples of every label, however rare.
    """
    priority = uniform_hash(seeds, 0) + (truth == UNKNOWN).all(axis=1)
    if len(seeds) > size:
        order = np.argsort(priority)
        reserved = size // (4 * max(truth.shape[1], 1))
        for column in (truth == YES).T:
            priority[order[column[order]][:reserved]] = -1
    rows = np.argsort(priority, kind="stable")[:size]
    return rows[np.argsort(seeds[rows], kind="stable")]
