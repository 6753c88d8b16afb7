"""``w2v``, ``wnet`` and ``synthwnet``: tags looked up in a table of word vectors."""

from functools import cached_property
from typing import Self

import numpy as np

from metaclassify.progress import log
from metaclassify.semantics import words
from metaclassify.semantics.space import SemanticSpace, SpaceSettings
from metaclassify.semantics.tagsets import State, TagSets, places_in


class WordSpace(SemanticSpace):
    """Carries its training tags' vectors, and finds other tags where the full table is cached."""

    def __init__(self, key: str, hashes: np.ndarray, vectors: np.ndarray) -> None:
        self.key, self.hashes, self.vectors = key, hashes, vectors
        self.width = vectors.shape[1]

    @classmethod
    def fit(cls, name: str, tags: TagSets, settings: SpaceSettings) -> Self:
        table = _table(name, tags, settings)
        vectors, known = table.lookup(tags.spellings)
        hashes, first = np.unique(tags.hashes[known], return_index=True)
        return cls(table.key, hashes, vectors[known][first].astype(np.float16))

    def tag_vectors(self, tags: TagSets) -> np.ndarray:
        places = places_in(self.hashes, tags.hashes)
        unseen = places < 0
        vectors = np.zeros((len(places), self.width), np.float16)
        vectors[~unseen] = self.vectors[places[~unseen]]
        if unseen.any() and self._full is not None:
            vectors[unseen] = self._full.lookup(np.array(tags.spellings, object)[unseen].tolist())[
                0
            ]
        return vectors

    def knows(self, tags: TagSets) -> np.ndarray:
        return np.asarray(self.tag_vectors(tags).any(axis=1))

    def state(self) -> State:
        return {"key": self.key, "hashes": self.hashes, "vectors": self.vectors}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(**state)

    @cached_property
    def _full(self) -> words.WordVectors | None:
        table = words.stored(self.key)
        if table is None:
            log.info(
                "Only the model's own tags have word vectors here; "
                "prepare the same vectors with `metaclassify vectors` to use other tags too."
            )
        return table


def _table(name: str, tags: TagSets, settings: SpaceSettings) -> words.WordVectors:
    if name == "wnet":
        return words.wnet(settings.wnet)
    spellings = tags.spellings
    sentences = [[spellings[column] for column in tags.columns(row)] for row in range(len(tags))]
    w2v = words.w2v(settings.w2v, sentences)
    return w2v if name == "w2v" else words.synthwnet(w2v, words.wnet(settings.wnet))
