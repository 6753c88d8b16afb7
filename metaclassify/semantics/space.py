"""What every π has in common."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from metaclassify.encoders import Backbone
from metaclassify.features.geometry import as_float32
from metaclassify.parallel import slices
from metaclassify.semantics.tagsets import State, TagSets
from metaclassify.storage.arrays import new_array

type Vectors = np.ndarray | sparse.csr_array


@dataclass(frozen=True)
class SpaceSettings:
    tau: int
    """How many of the commonest tags ``id`` keeps."""
    text_encoder: str | Backbone
    w2v: str | None = None
    """A vector file or a gensim downloader name; by default, trained on the training tags."""
    wnet: str | None = None
    """The published file; by default, built from NLTK's WordNet."""


class TagSpace(ABC):
    """π: from a photo's tags to a vector."""

    width: int

    @classmethod
    @abstractmethod
    def fit(cls, name: str, tags: TagSets, settings: SpaceSettings) -> Self:
        """The space called ``name``, suited to the training photos' tags."""

    @abstractmethod
    def encode(self, tags: TagSets) -> Vectors:
        """(photos, width), zero for a photo with no tag that the space knows."""

    @abstractmethod
    def knows(self, tags: TagSets) -> np.ndarray:
        """Which columns of ``tags`` count in this space."""

    @abstractmethod
    def state(self) -> State: ...

    @classmethod
    @abstractmethod
    def from_state(cls, state: State) -> Self: ...

    def coverage(self, tags: TagSets) -> float:
        """The share of all uses of a tag that count."""
        return float(self.knows(tags)[tags.matrix.indices].sum() / max(tags.matrix.nnz, 1))


class SemanticSpace(TagSpace):
    """A space where each tag has a dense vector, and a photo has the sum of its tags'."""

    @abstractmethod
    def tag_vectors(self, tags: TagSets) -> np.ndarray:
        """(columns, width)."""

    def encode(self, tags: TagSets) -> np.ndarray:
        vectors = self.tag_vectors(tags)
        sums = new_array((len(tags), self.width), np.float16)
        for part in slices(len(tags), 8192):
            matrix = tags.matrix[part]
            used = np.unique(matrix.indices)
            sums[part] = matrix[:, used] @ as_float32(vectors[used])
        return sums
