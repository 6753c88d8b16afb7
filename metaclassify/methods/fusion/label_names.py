"""Labels' names compared with a photo's tags, and with its neighbours' pixels."""

import re
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from metaclassify.collection.vocabulary import Vocabulary
from metaclassify.keywords.spelling import fold
from metaclassify.neighbours.photoset import PhotoSet
from metaclassify.neighbours.pool import Pool
from metaclassify.neighbours.ranking import EMPTY, Matches
from metaclassify.semantics.tagsets import State, TagSets
from metaclassify.semantics.text import TextSpace

_SHORTEST_PART = 3


class NameScorer(Protocol):
    """How well each label's name fits a photo, as (photos, labels)."""

    def pixel_logits(self, features: np.ndarray) -> np.ndarray: ...

    def logits(self, photos: PhotoSet, pixel_logits: np.ndarray) -> np.ndarray: ...

    def state(self) -> State: ...


class NameLogits(NamedTuple):
    of_pixels: np.ndarray
    of_all: np.ndarray

    @classmethod
    def of(
        cls, names: NameScorer, photos: PhotoSet, of_pixels: np.ndarray | None = None
    ) -> NameLogits:
        of_pixels = names.pixel_logits(photos.features) if of_pixels is None else of_pixels
        return cls(of_pixels, names.logits(photos, of_pixels))


def gain_in_neighbours(
    names: NameScorer, pixel_logits: np.ndarray, pool: Pool, matches: Matches
) -> np.ndarray:
    """How much better the names fit the neighbours' pixels than the photo's own; 0 with none."""
    gains = np.zeros((*matches.rows.shape, pixel_logits.shape[1]), np.float32)
    photos, places = np.nonzero(matches.rows != EMPTY)
    if len(photos):
        theirs = pool.computed(names.pixel_logits, matches.rows[photos, places])
        gains[photos, places] = theirs - pixel_logits[photos]
    return matches.mean_of(gains, shrinkage=0.5)


@dataclass(frozen=True)
class LabelNames:
    spellings: list[str]
    for_tags: np.ndarray
    """(labels, width) in the text space."""

    @classmethod
    def of(cls, vocabulary: Vocabulary, space: TextSpace) -> LabelNames:
        spellings = [plain(name) for name in vocabulary.names]
        return cls(spellings, space.word_vectors(spellings).astype(np.float32))

    def inside_tags(self, tags: TagSets) -> np.ndarray:
        """(photos, labels): whether a name is part of a tag, as london is of londoneye."""
        words = [plain(word).replace(" ", "") for word in tags.spellings]
        text, ends = "\n".join(words), np.cumsum([len(word) + 1 for word in words])
        holds = np.zeros((len(words), len(self.spellings)), np.float32)
        for label, name in enumerate(x.replace(" ", "") for x in self.spellings):
            if len(name) >= _SHORTEST_PART:
                starts = [match.start() for match in re.finditer(re.escape(name), text)]
                holds[np.searchsorted(ends, starts, side="right"), label] = 1
        return np.minimum(tags.matrix @ holds, 1)


def plain(name: str) -> str:
    return fold(name.replace("_", " "))
