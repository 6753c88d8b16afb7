"""``text``: tags as a text tower reads them, which knows every tag in every spelling."""

import unicodedata
from collections.abc import Sequence
from itertools import compress
from typing import Self

import numpy as np

from metaclassify.encoders import Backbone, find_backbone, multilingual
from metaclassify.encoders.state import backbone_from_state, backbone_state
from metaclassify.errors import SettingsError
from metaclassify.features.geometry import as_float32, unit
from metaclassify.features.texts import CAPTION, text_vectors
from metaclassify.keywords.spelling import fold
from metaclassify.parallel import slices
from metaclassify.semantics.language import (
    CAPTIONS,
    ENGLISH,
    is_latin,
    language_of_names,
    language_of_tags,
)
from metaclassify.semantics.space import SemanticSpace, SpaceSettings
from metaclassify.semantics.tagsets import State, TagSets

_BATCH_SIZE = 256  # So few vectors stay in the processor's cache.
_CAPTIONS = (CAPTION, "a photo of a {}.", "a picture that shows {}")
_ANCHORS = (
    *("bicycle", "book", "bridge", "cake", "castle", "chair", "cheese", "church", "coffee"),
    *("concert", "dress", "garden", "guitar", "horse", "insect", "kitchen", "market", "mountain"),
    *("painting", "shoes", "snow", "soldier", "tennis", "train"),
)
"""Any varied words would do: both towers read them, to find how their vectors differ."""


def name_vectors(names: Sequence[str], encoder: Backbone, language: str = ENGLISH) -> np.ndarray:
    """(names, text_width) unit vectors to compare with photos' features."""
    words = [name.replace("_", " ") for name in names]
    return unit(_read(words, encoder, language, len(_CAPTIONS)))


def phrase_vector(phrase: str, encoder: Backbone) -> np.ndarray:
    """The same for a search phrase, in whichever language it is."""
    [vector] = name_vectors([phrase], encoder, language_of_names([phrase], encoder))
    return np.asarray(vector)


def _read(
    words: Sequence[str], encoder: Backbone, language: str, caption_count: int = 1
) -> np.ndarray:
    """Vectors as the English tower would give them, in the mean over up to so many captions."""

    def in_english(some: Sequence[str]) -> np.ndarray:
        return _captioned([fold(word) for word in some], encoder, _CAPTIONS[:caption_count])

    tower = None if language == ENGLISH else multilingual(encoder)
    if tower is None:
        return in_english(words)
    captions = CAPTIONS[language][:caption_count]
    # Among words in another script, those in Latin letters are nearly always English.
    is_foreign = np.array([is_latin(captions[0]) or not is_latin(word) for word in words], bool)
    foreign = [_cased(word, language) for word in compress(words, is_foreign)]
    shift = np.mean(in_english(_ANCHORS) - _captioned(_ANCHORS, tower, captions), axis=0)
    vectors = np.zeros((len(words), encoder.text_width), np.float16)
    vectors[is_foreign] = _captioned(foreign, tower, captions) + shift
    vectors[~is_foreign] = in_english(list(compress(words, ~is_foreign)))
    return vectors


def _captioned(words: Sequence[str], tower: Backbone, captions: Sequence[str]) -> np.ndarray:
    each = [text_vectors(words, tower, caption) for caption in captions]
    return each[0] if len(each) == 1 else unit(np.array(each, np.float32).sum(axis=0))


def _cased(word: str, language: str) -> str:
    """The multilingual tower takes a capital for a proper name, except in German."""
    word = " ".join(unicodedata.normalize("NFKC", word).split())
    if language != "de":
        return word.lower()
    return word.title() if word.islower() or word.isupper() else word


class TextSpace(SemanticSpace):
    """Vectors are centred, because what all of them share is most of their length."""

    def __init__(self, encoder: Backbone, centre: np.ndarray, language: str = ENGLISH) -> None:
        self.encoder = encoder
        self.centre = centre
        self.language = language
        self.width = encoder.text_width

    @classmethod
    def fit(cls, name: str, tags: TagSets, settings: SpaceSettings) -> Self:
        chosen = settings.text_encoder
        encoder = find_backbone(chosen) if isinstance(chosen, str) else chosen
        if not encoder.text_width:
            raise SettingsError(f"{encoder.name} has no text tower; choose another --text-encoder")
        return cls.around(tags.spellings, encoder, language_of_tags(tags, encoder))

    @classmethod
    def around(cls, words: Sequence[str], encoder: Backbone, language: str = ENGLISH) -> Self:
        vectors = _read(words, encoder, language)
        total = np.zeros(encoder.text_width, np.float32)
        for part in slices(len(vectors), _BATCH_SIZE):
            total += as_float32(vectors[part]).sum(axis=0)
        return cls(encoder, total / max(len(vectors), 1), language)

    def word_vectors(self, words: Sequence[str]) -> np.ndarray:
        vectors = _read(words, self.encoder, self.language)
        for part in slices(len(vectors), _BATCH_SIZE):
            vectors[part] = self._centred(vectors[part])
        return vectors

    def cosines(self, tags: TagSets, directions: np.ndarray) -> np.ndarray:
        """(columns, directions), to (directions, width) unit vectors."""
        vectors = _read(tags.spellings, self.encoder, self.language)
        cosines = np.empty((len(vectors), len(directions)), np.float32)
        for part in slices(len(vectors), _BATCH_SIZE):
            cosines[part] = self._centred(vectors[part]) @ directions.T
        return cosines

    def _centred(self, vectors: np.ndarray) -> np.ndarray:
        return unit(as_float32(vectors) - self.centre)

    def tag_vectors(self, tags: TagSets) -> np.ndarray:
        return self.word_vectors(tags.spellings)

    def knows(self, tags: TagSets) -> np.ndarray:
        return np.ones(len(tags.hashes), bool)

    def state(self) -> State:
        return {
            "encoder": backbone_state(self.encoder),
            "centre": self.centre,
            "language": self.language,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        language = state.get("language", ENGLISH)  # Format 1 read all tags as English.
        return cls(backbone_from_state(state["encoder"]), state["centre"], language)
