"""Logits from names, for labels that had too few examples for the network to learn them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from metaclassify.collection.vocabulary import Vocabulary
from metaclassify.featurizer import Featurizer
from metaclassify.methods.fusion.format_1_names import Format1Names
from metaclassify.methods.fusion.label_names import LabelNames, NameLogits, gain_in_neighbours
from metaclassify.neighbours.photoset import PhotoSet
from metaclassify.neighbours.pool import Pool
from metaclassify.neighbours.ranking import Matches
from metaclassify.semantics.tagsets import State
from metaclassify.zero_shot import ZeroShot


class Fallback(Protocol):
    def __call__(self, photos: PhotoSet, pool: Pool, matches: Matches) -> np.ndarray: ...

    def state(self) -> State: ...


@dataclass(frozen=True)
class ZeroShotFallback:
    scorer: ZeroShot

    def __call__(self, photos: PhotoSet, pool: Pool, matches: Matches) -> np.ndarray:
        return self.scorer.logits(photos)

    def state(self) -> State:
        return {"zero_shot": self.scorer.state()}


@dataclass(frozen=True)
class Format1Fallback:
    """The formula that models of format 1 were saved with."""

    vocabulary: Vocabulary
    featurizer: Featurizer

    def __call__(self, photos: PhotoSet, pool: Pool, matches: Matches) -> np.ndarray:
        pixels, names = self._names
        in_tags = photos.tags.best_of(
            self.featurizer.text_space.cosines(photos.tags, names.for_tags)
        )
        own = NameLogits.of(pixels, photos)
        fit = own.of_all + 0.1 * gain_in_neighbours(pixels, own.of_pixels, pool, matches)
        return np.asarray(30 * (fit + 0.1 * np.square(np.maximum(in_tags - 0.3, 0) / 0.7)))

    def state(self) -> State:
        return {"zero_shot": None}

    @cached_property
    def _names(self) -> tuple[Format1Names, LabelNames]:
        pixels = Format1Names.of(self.vocabulary, self.featurizer.backbone)
        return pixels, LabelNames.of(self.vocabulary, self.featurizer.text_space)


def fallback_from_state(state: State, vocabulary: Vocabulary, featurizer: Featurizer) -> Fallback:
    """``vocabulary`` has only the labels that are scored by their names."""
    if state["zero_shot"] is None:
        return Format1Fallback(vocabulary, featurizer)
    return ZeroShotFallback(ZeroShot.from_state(state["zero_shot"]))
