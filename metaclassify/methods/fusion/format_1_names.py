"""How models of format 1 compare names with pixels. Their scores depend on it, so it is frozen."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

import numpy as np
from scipy.special import logsumexp

from metaclassify.collection.vocabulary import Term, Vocabulary, read_vocabulary
from metaclassify.encoders import Backbone
from metaclassify.features.geometry import unit
from metaclassify.features.texts import text_vectors
from metaclassify.methods.fusion.label_names import plain
from metaclassify.neighbours.photoset import PhotoSet
from metaclassify.semantics.tagsets import State
from metaclassify.storage import shipped_file

_CAPTIONS = ("a photo of {}", "a photo of a {}.", "a picture that shows {}")


@dataclass(frozen=True)
class Format1Names:
    labels: int
    for_pixels: np.ndarray | None = None
    """The names in the backbone's space, if it has a text tower."""
    backdrop: np.ndarray | None = None
    """Everyday words in the same space."""
    usual_fit: np.ndarray | float = 0.0

    @classmethod
    def of(cls, vocabulary: Vocabulary, backbone: Backbone | None) -> Format1Names:
        if backbone is None or not backbone.text_width:
            return cls(len(vocabulary.terms))
        everyday = read_vocabulary(shipped_file("format-1-words.txt"))
        own, general = (_captioned(x.terms, backbone) for x in (vocabulary, everyday))
        centre = general.mean(axis=0)
        return cls(len(own), unit(own - centre), unit(general - centre))

    def centred_on(self, features: np.ndarray) -> Format1Names:
        return replace(self, usual_fit=self.pixel_logits(features[:1024]).mean(axis=0))

    def logits(self, photos: PhotoSet, pixel_logits: np.ndarray) -> np.ndarray:
        return pixel_logits - self.usual_fit

    def pixel_logits(self, features: np.ndarray) -> np.ndarray:
        """How well each name fits, less a part of how well any everyday word does."""
        if self.for_pixels is None or self.backdrop is None:
            return np.zeros((len(features), self.labels), np.float32)
        directions = unit(features)
        any_word = logsumexp(20 * directions @ self.backdrop.T, axis=1, keepdims=True) / 20
        return np.asarray(directions @ self.for_pixels.T - 0.4 * any_word)

    def state(self) -> State:
        return asdict(self)


def _captioned(terms: Sequence[Term], encoder: Backbone) -> np.ndarray:
    """Each term's mean vector over its synonyms and several captions."""
    words = [plain(word) for term in terms for word in (term.name, *term.synonyms)]
    vectors = np.sum([text_vectors(words, encoder, c) for c in _CAPTIONS], axis=0, dtype=np.float32)
    firsts = np.cumsum([0, *(1 + len(term.synonyms) for term in terms[:-1])])
    return unit(np.add.reduceat(vectors, firsts))
