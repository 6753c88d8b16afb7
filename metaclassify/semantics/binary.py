"""``id``: one place for each of the τ commonest tags."""

from collections import Counter
from typing import Self

import numpy as np
from scipy import sparse

from metaclassify.keywords.spelling import fold
from metaclassify.semantics.space import SpaceSettings, TagSpace
from metaclassify.semantics.tagsets import State, TagSets, places_in, tag_hashes


class BinarySpace(TagSpace):
    def __init__(self, vocabulary: np.ndarray) -> None:
        self.vocabulary = vocabulary
        self.width = max(len(vocabulary), 1)  # A layer needs an input, even with no tags at all.

    @classmethod
    def fit(cls, name: str, tags: TagSets, settings: SpaceSettings) -> Self:
        counts: Counter[str] = Counter()
        for word, count in zip(tags.spellings, tags.matrix.sum(axis=0), strict=True):
            counts[fold(word)] += int(count)
        commonest = sorted(+counts, key=lambda word: (-counts[word], word))[: settings.tau]
        return cls(np.unique(tag_hashes(commonest)))

    def encode(self, tags: TagSets) -> sparse.csr_array:
        vectors = tags.over(self.vocabulary)
        vectors.resize((len(tags), self.width))
        return vectors

    def knows(self, tags: TagSets) -> np.ndarray:
        return places_in(self.vocabulary, tags.hashes) >= 0

    def state(self) -> State:
        return {"vocabulary": self.vocabulary}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(state["vocabulary"])
