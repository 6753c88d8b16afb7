"""Labels' names compared with a photo's tags, and with its neighbours' pixels."""

import re
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy import sparse

from metaclassify.collection.vocabulary import Vocabulary
from metaclassify.keywords.spelling import fold
from metaclassify.neighbours.photoset import PhotoSet
from metaclassify.neighbours.ranking import Matches
from metaclassify.semantics.tagsets import State, TagSets
from metaclassify.semantics.text import TextSpace

_SHORTEST_PART = 3


class NameScorer(Protocol):
    """How well each label's name fits a photo, as (photos, labels)."""

    def logits(self, photos: PhotoSet) -> np.ndarray: ...

    def pixel_logits(self, features: np.ndarray) -> np.ndarray: ...

    def state(self) -> State: ...


def gain_in_neighbours(
    names: NameScorer, photos: PhotoSet, others: PhotoSet, matches: Matches
) -> np.ndarray:
    """How much better the names fit the neighbours' pixels than the photo's own; 0 with none."""
    rows, places = np.unique(matches.rows, return_inverse=True)
    theirs = names.pixel_logits(others.features[rows])[places]
    return matches.mean_of(theirs - names.pixel_logits(photos.features)[:, None], shrinkage=0.5)


@dataclass(frozen=True)
class LabelNames:
    spellings: list[str]
    for_tags: np.ndarray
    """(labels, width) in the text space."""

    @classmethod
    def of(cls, vocabulary: Vocabulary, space: TextSpace) -> LabelNames:
        spellings = [plain(name) for name in vocabulary.names]
        return cls(spellings, space.word_vectors(spellings).astype(np.float32))

    def in_tags(self, tags: TagSets, space: TextSpace) -> np.ndarray:
        """(columns, labels) cosines."""
        return np.asarray(space.tag_vectors(tags).astype(np.float32) @ self.for_tags.T)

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


def best_of_tags(matrix: sparse.csr_array, values: np.ndarray) -> np.ndarray:
    """(photos, labels): the largest of (columns, labels) ``values`` over a photo's tags, or 0."""
    best = np.zeros((matrix.shape[0], values.shape[1]), np.float32)
    tagged = np.diff(matrix.indptr) > 0
    best[tagged] = np.maximum.reduceat(values[matrix.indices], matrix.indptr[:-1][tagged])
    return best


def plain(name: str) -> str:
    return fold(name.replace("_", " "))
