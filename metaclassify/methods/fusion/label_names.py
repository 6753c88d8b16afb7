"""Labels' names as vectors, to compare with pixels and with tags."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import sparse
from scipy.special import logsumexp

from metaclassify.collection.vocabulary import Term, Vocabulary, read_vocabulary
from metaclassify.encoders import Backbone
from metaclassify.features.geometry import unit
from metaclassify.features.texts import CAPTION, text_vectors
from metaclassify.keywords.spelling import fold
from metaclassify.neighbours.photoset import PhotoSet
from metaclassify.neighbours.ranking import Matches
from metaclassify.semantics.tagsets import TagSets
from metaclassify.semantics.text import TextSpace
from metaclassify.storage import shipped_file

_CAPTIONS = (CAPTION, "a photo of a {}.", "a picture that shows {}")
_SHORTEST_PART = 3


@cache
def general_vocabulary() -> Vocabulary:
    """Everyday keywords: the labels of last resort, and the backdrop that others stand out from."""
    return read_vocabulary(shipped_file("format-1-words.txt"))


@dataclass(frozen=True)
class LabelNames:
    spellings: list[str]
    for_tags: np.ndarray
    """(labels, width) in the text space."""
    for_pixels: np.ndarray | None = None
    """The same in the backbone's space, if it has a text tower."""
    backdrop: np.ndarray | None = None

    @classmethod
    def of(
        cls, vocabulary: Vocabulary, space: TextSpace, backbone: Backbone | None
    ) -> "LabelNames":
        spellings = [_plain(name) for name in vocabulary.names]
        for_tags = space.word_vectors(spellings).astype(np.float32)
        if backbone is None or not backbone.text_width:
            return cls(spellings, for_tags)
        own, general = (_captioned(x.terms, backbone) for x in (vocabulary, general_vocabulary()))
        centre = general.mean(axis=0)
        return cls(spellings, for_tags, unit(own - centre), unit(general - centre))

    def in_pixels(self, features: np.ndarray) -> np.ndarray:
        """(photos, labels): how well each name fits, less a part of how well any word does."""
        if self.for_pixels is None or self.backdrop is None:
            return np.zeros((len(features), len(self.spellings)), np.float32)
        directions = unit(features)
        any_word = logsumexp(20 * directions @ self.backdrop.T, axis=1, keepdims=True) / 20
        return np.asarray(directions @ self.for_pixels.T - 0.4 * any_word)

    def in_neighbours(self, own: np.ndarray, others: PhotoSet, matches: Matches) -> np.ndarray:
        """How much better than ``own`` the names fit the neighbours' pixels; 0 with none."""
        rows, places = np.unique(matches.rows, return_inverse=True)
        gains = self.in_pixels(others.features[rows])[places] - own[:, None]
        return matches.mean_of(gains, shrinkage=0.5)

    def in_tags(self, tags: TagSets, space: TextSpace) -> np.ndarray:
        """(columns, labels) cosines."""
        return np.asarray(space.tag_vectors(tags).astype(np.float32) @ self.for_tags.T)

    def inside_tags(self, tags: TagSets) -> np.ndarray:
        """(photos, labels): whether a name is part of a tag, as london is of londoneye."""
        words = [_plain(word).replace(" ", "") for word in tags.spellings]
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


def _captioned(terms: Sequence[Term], encoder: Backbone) -> np.ndarray:
    """Each term's mean vector over its synonyms and several captions."""
    words = [_plain(word) for term in terms for word in (term.name, *term.synonyms)]
    vectors = np.sum([text_vectors(words, encoder, c) for c in _CAPTIONS], axis=0, dtype=np.float32)
    firsts = np.cumsum([0, *(1 + len(term.synonyms) for term in terms[:-1])])
    return unit(np.add.reduceat(vectors, firsts))


def _plain(name: str) -> str:
    return fold(name.replace("_", " "))
