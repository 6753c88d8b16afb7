"""Many photos' tags as one sparse matrix. Tags are matched by hash, so a model needs no text."""

from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import xxhash
from scipy import sparse

from metaclassify.keywords.spelling import fold

State = dict[str, Any]
"""What an object saves of itself: arrays, plain JSON values, and more such dictionaries."""


def tag_hashes(tags: Iterable[str]) -> np.ndarray:
    """64 bits for each tag, the same for every spelling of it."""
    encoded = (fold(tag).encode(errors="replace") for tag in tags)
    return np.fromiter(map(xxhash.xxh3_64_intdigest, encoded), np.uint64)


def places_in(vocabulary: np.ndarray, hashes: np.ndarray) -> np.ndarray:
    """Each hash's index in a sorted ``vocabulary``, or -1."""
    if not len(vocabulary):
        return np.full(len(hashes), -1)
    places = np.minimum(np.searchsorted(vocabulary, hashes), len(vocabulary) - 1)
    return np.where(vocabulary[places] == hashes, places, -1)


@dataclass(frozen=True)
class TagSets:
    matrix: sparse.csr_array
    """(photos, spellings), 1 where the photo has the tag."""
    hashes: np.ndarray
    """Of each column, ascending, so that sums over tags do not depend on the photos' order."""
    words: np.ndarray | None = None
    """Each column's spelling, as objects; a saved bank has none."""

    @classmethod
    def of(cls, tags: Sequence[Sequence[str]], hidden: Container[str] = ()) -> TagSets:
        """From each photo's distinct tags, leaving out those whose folded form is ``hidden``."""
        spellings = sorted(w for w in set(chain.from_iterable(tags)) if fold(w) not in hidden)
        hashes = tag_hashes(spellings)
        order = np.argsort(hashes, kind="stable")
        words = np.array(spellings, object)[order]
        column_of = {word: column for column, word in enumerate(words)}
        columns = np.fromiter((column_of.get(w, -1) for w in chain.from_iterable(tags)), np.int32)
        rows = np.repeat(np.arange(len(tags), dtype=np.int32), [len(each) for each in tags])
        return cls(_binary(rows, columns, (len(tags), len(words))), hashes[order], words)

    def __len__(self) -> int:
        return int(self.matrix.shape[0])

    @property
    def sizes(self) -> np.ndarray:
        return np.diff(self.matrix.indptr)

    @property
    def spellings(self) -> list[str]:
        assert self.words is not None, "only photos that were read have their tags' text"
        return list(self.words)

    @cached_property
    def fingerprints(self) -> np.ndarray:
        """64 bits for each photo, equal for equal sets of tags, and 0 for none."""
        sums = np.cumsum(np.insert(self.hashes[self.matrix.indices], 0, 0))
        return np.diff(sums[self.matrix.indptr])

    def columns(self, row: int) -> np.ndarray:
        return self.matrix.indices[self.matrix.indptr[row] : self.matrix.indptr[row + 1]]

    def best_of(self, values: np.ndarray) -> np.ndarray:
        """(photos, n): the largest of (columns, n) ``values`` over a photo's tags, or 0."""
        best, tagged = np.zeros((len(self), values.shape[1]), np.float32), self.sizes > 0
        starts = self.matrix.indptr[:-1][tagged]
        best[tagged] = np.maximum.reduceat(values[self.matrix.indices], starts)
        return best

    def take(self, rows: np.ndarray | slice) -> TagSets:
        """These photos, with only the columns that they use."""
        matrix = self.matrix[rows]
        used, indices = np.unique(matrix.indices, return_inverse=True)
        matrix = sparse.csr_array(
            (matrix.data, indices, matrix.indptr), (matrix.shape[0], len(used))
        )
        return TagSets(matrix, self.hashes[used], None if self.words is None else self.words[used])

    def without(self, hashes: np.ndarray) -> TagSets:
        kept = np.flatnonzero(~np.isin(self.hashes, hashes))
        words = None if self.words is None else self.words[kept]
        return TagSets(self.matrix[:, kept], self.hashes[kept], words)

    def over(self, vocabulary: np.ndarray) -> sparse.csr_array:
        """(photos, vocabulary), for sorted distinct hashes; other tags are left out."""
        columns = places_in(vocabulary, self.hashes)[self.matrix.indices]
        rows = np.repeat(np.arange(len(self)), self.sizes)
        return _binary(rows, columns, (len(self), len(vocabulary)))

    def joined(self, other: TagSets) -> TagSets:
        vocabulary = np.union1d(self.hashes, other.hashes)
        return TagSets(sparse.vstack([self.over(vocabulary), other.over(vocabulary)]), vocabulary)

    def state(self) -> State:
        starts, columns = self.matrix.indptr.astype(np.int64), self.matrix.indices.astype(np.int32)
        return {"hashes": self.hashes, "starts": starts, "columns": columns}

    @classmethod
    def from_state(cls, state: State) -> TagSets:
        hashes, starts, columns = state["hashes"], state["starts"], state["columns"]
        rows = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
        return cls(_binary(rows, columns, (len(starts) - 1, len(hashes))), hashes)


def _binary(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    """Ones at these places, passing over the columns that are -1."""
    kept = columns >= 0
    ones = np.ones(kept.sum(), np.float32)
    matrix = sparse.csr_array((ones, (rows[kept], columns[kept])), shape)
    matrix.data[:] = 1
    return matrix
