"""Photos as a model sees them. There are no labels here, so none can reach an input."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from metaclassify.features.geometry import as_float32
from metaclassify.semantics.space import Vectors
from metaclassify.semantics.tagsets import State, TagSets
from metaclassify.storage.arrays import copy_rows

MAX_POOL = 200_000


@dataclass(frozen=True)
class PhotoSet:
    ids: np.ndarray
    """Identities, as 32 bytes of hexadecimal each."""
    features: np.ndarray
    tags: TagSets
    vectors: Mapping[str, Vectors] = field(default_factory=dict)
    """π by the space's name."""
    links: TagSets | None = None
    """Albums or groups, where those and not the tags make neighbours."""
    excluded: np.ndarray | None = None
    """For each photo, the seed of one that may not be its neighbour, to see what that one adds."""
    blocks: Mapping[str, np.ndarray] = field(default_factory=dict)
    """The backbone's patch features, by name. A pool does without them."""

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def seeds(self) -> np.ndarray:
        """64 bits of each identity, which break ties and seed sampling."""
        return np.frombuffer(bytes.fromhex(self.ids.astype("S16").tobytes().decode()), "<u8").copy()

    @property
    def matched_on(self) -> TagSets:
        """What Jaccard similarity compares."""
        return self.tags if self.links is None else self.links

    def take(self, rows: np.ndarray) -> PhotoSet:
        return PhotoSet(
            self.ids[rows],
            copy_rows(self.features, rows),
            self.tags.take(rows),
            {name: _take(vectors, rows) for name, vectors in self.vectors.items()},
            None if self.links is None else self.links.take(rows),
            None if self.excluded is None else self.excluded[rows],
            {name: copy_rows(block, rows) for name, block in self.blocks.items()},
        )

    def retagged(self, tags: TagSets) -> PhotoSet:
        """With other tags, and so with no π as yet."""
        return replace(self, tags=tags, vectors={})

    def without_blocks(self) -> PhotoSet:
        return replace(self, blocks={})

    def sample(self) -> PhotoSet:
        """The photos as a pool: each once, and no more than ``MAX_POOL``, whatever their order."""
        return self.take(np.unique(self.seeds, return_index=True)[1][:MAX_POOL])

    def joined(self, other: PhotoSet) -> PhotoSet:
        return PhotoSet(
            np.concatenate([self.ids, other.ids]),
            np.concatenate([self.features, other.features]),
            self.tags.joined(other.tags),
            {name: _stack(vectors, other.vectors[name]) for name, vectors in self.vectors.items()},
            None if self.links is None or other.links is None else self.links.joined(other.links),
        )

    def state(self) -> State:
        """Sparse vectors are left out, since they follow from the tags."""
        return {
            "ids": self.ids,
            "features": self.features,
            "tags": self.tags.state(),
            "vectors": {k: v for k, v in self.vectors.items() if isinstance(v, np.ndarray)},
            "links": None if self.links is None else self.links.state(),
        }

    @classmethod
    def from_state(cls, state: State) -> PhotoSet:
        links = state["links"] and TagSets.from_state(state["links"])
        tags = TagSets.from_state(state["tags"])
        return cls(state["ids"], state["features"], tags, state["vectors"], links)


def dense_rows(vectors: Vectors, rows: np.ndarray | slice) -> np.ndarray:
    """These rows in float32, whichever way the vectors are held."""
    chosen = vectors[rows]
    return as_float32(chosen if isinstance(chosen, np.ndarray) else chosen.toarray())


def _take(vectors: Vectors, rows: np.ndarray) -> Vectors:
    return copy_rows(vectors, rows) if isinstance(vectors, np.ndarray) else vectors[rows]


def _stack(first: Vectors, second: Vectors) -> Vectors:
    return (np.vstack if isinstance(first, np.ndarray) else sparse.vstack)([first, second])
