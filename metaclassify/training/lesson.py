"""A collection made ready for any architecture: described, split, and with its bank chosen."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from metaclassify.classifier.describer import Describer
from metaclassify.classifier.settings import Settings
from metaclassify.collection import Photo
from metaclassify.collection.vocabulary import Vocabulary
from metaclassify.encoders import Backbone
from metaclassify.errors import Problem
from metaclassify.features.extract import extract
from metaclassify.neighbours.bank import Bank
from metaclassify.neighbours.photoset import PhotoSet
from metaclassify.neighbours.pool import Pool
from metaclassify.neighbours.protocols import luck_of, pool_rows
from metaclassify.training.recipes import Recipe

MAX_VALIDATION = 20_000


@dataclass
class Lesson:
    settings: Settings
    recipe: Recipe
    vocabulary: Vocabulary
    describer: Describer
    photos: list[Photo]
    photoset: PhotoSet
    truth: np.ndarray
    splits: np.ndarray
    banked: np.ndarray
    """The rows that are in the bank."""
    bank: Bank
    external: Pool | None
    by_name: list[int]
    problems: list[Problem]

    def rows(self, split: str) -> np.ndarray:
        """In the order of their identities, so that the table's order changes nothing."""
        rows = np.flatnonzero(self.splits == split)
        rows = rows[np.argsort(self.photoset.seeds[rows], kind="stable")]
        return rows[:MAX_VALIDATION] if split == "val" else rows

    def pool(self, split: str) -> Pool:
        rows = pool_rows(self.settings.protocol, split, self.splits, self._luck)
        if rows is None:
            return self.external or self.bank.pool
        return self.bank.pool.like(self.photoset.take(rows))

    def prior(self) -> np.ndarray:
        """Each label's log-odds among the training photos."""
        truth = self.truth[self.splits == "train"]
        positives = truth.sum(axis=0) + 0.5
        return np.asarray(np.log(positives / (len(truth) + 1 - positives)), np.float32)

    def with_backbone(self, backbone: Backbone) -> "Lesson":
        """The same photos and bank, with this backbone's features."""
        photoset = replace(self.photoset, features=extract(self.photos, backbone).vectors)
        bank = Bank.of(photoset.take(self.banked), self.bank.truth, self.bank.labelled)
        describer = replace(self.describer, backbone=backbone)
        return replace(self, describer=describer, photoset=photoset, bank=bank)

    @cached_property
    def _luck(self) -> np.ndarray:
        return luck_of(self.photoset.seeds, self.settings.seed)
