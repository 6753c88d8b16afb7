"""``text``: tags as a text tower reads them, which knows every tag in every spelling."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from metaclassify.encoders import Backbone, find_backbone
from metaclassify.encoders.state import backbone_from_state, backbone_state
from metaclassify.errors import SettingsError
from metaclassify.features.geometry import unit
from metaclassify.features.texts import CAPTION, text_vectors
from metaclassify.keywords.spelling import fold
from metaclassify.parallel import slices
from metaclassify.semantics.space import SemanticSpace, SpaceSettings
from metaclassify.semantics.tagsets import State, TagSets

_CAPTIONS = (CAPTION, "a photo of a {}.", "a picture that shows {}")


def name_vectors(names: Sequence[str], encoder: Backbone) -> np.ndarray:
    """(names, text_width) unit vectors, each the mean over several captions."""
    words = [fold(name.replace("_", " ")) for name in names]
    captioned = [text_vectors(words, encoder, caption) for caption in _CAPTIONS]
    return unit(np.sum(captioned, axis=0, dtype=np.float32))


def phrase_vector(phrase: str, encoder: Backbone) -> np.ndarray:
    """A unit vector to compare with photos' features, for a search phrase."""
    return np.asarray(name_vectors([phrase], encoder)[0])


class TextSpace(SemanticSpace):
    """Vectors are centred, because what all of them share is most of their length."""

    def __init__(self, encoder: Backbone, centre: np.ndarray) -> None:
        self.encoder = encoder
        self.centre = centre
        self.width = encoder.text_width

    @classmethod
    def fit(cls, name: str, tags: TagSets, settings: SpaceSettings) -> Self:
        chosen = settings.text_encoder
        encoder = find_backbone(chosen) if isinstance(chosen, str) else chosen
        if not encoder.text_width:
            raise SettingsError(f"{encoder.name} has no text tower; choose another --text-encoder")
        return cls.around(tags.spellings, encoder)

    @classmethod
    def around(cls, words: Sequence[str], encoder: Backbone) -> Self:
        vectors = text_vectors([fold(word) for word in words], encoder)
        return cls(encoder, vectors.sum(axis=0, dtype=np.float32) / max(len(vectors), 1))

    def word_vectors(self, words: Sequence[str]) -> np.ndarray:
        vectors = text_vectors([fold(word) for word in words], self.encoder)
        for part in slices(len(vectors), 8192):
            vectors[part] = unit(vectors[part] - self.centre)
        return vectors

    def tag_vectors(self, tags: TagSets) -> np.ndarray:
        return self.word_vectors(tags.spellings)

    def knows(self, tags: TagSets) -> np.ndarray:
        return np.ones(len(tags.hashes), bool)

    def state(self) -> State:
        return {"encoder": backbone_state(self.encoder), "centre": self.centre}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(backbone_from_state(state["encoder"]), state["centre"])
