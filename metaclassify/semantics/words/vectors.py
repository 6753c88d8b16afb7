"""Finding a tag's vector among millions of words, without loading them."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence

import numpy as np
import xxhash

from metaclassify.keywords.spelling import fold
from metaclassify.semantics.words import store


class WordVectors(ABC):
    """Vectors for words."""

    key: str
    """A fingerprint of the contents; `stored` finds the vectors again by it."""
    width: int
    validation_error: float | None = None
    """The mean squared error on held-out words, where vectors are imputed."""

    @abstractmethod
    def lookup(self, tags: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """The tags' float32 vectors (n, width), zero where unknown, and which are known (n,)."""

    @abstractmethod
    def knows(self, tags: Sequence[str]) -> np.ndarray:
        """Which tags have a vector (n,), without fetching any."""

    @abstractmethod
    def words(self) -> list[str]:
        """Every word that has a vector, with ``_`` for a space."""


class StoredVectors(WordVectors):
    """One row a word, found by a binary search of the words' sorted hashes."""

    def __init__(self, entry: store.Entry) -> None:
        self.key = entry.key
        self._arrays = entry.arrays
        self.width = entry.arrays["vectors"].shape[1]

    @staticmethod
    def save(words: Sequence[str], vectors: np.ndarray) -> str:
        """Store a table and return its key. A repeated word keeps its first row."""
        joined = [_joined(word) for word in words]
        hashes, rows = np.unique(_hashes(joined), return_index=True)
        text = np.frombuffer("\n".join(joined).encode(errors="replace"), dtype=np.uint8)
        vectors = np.asarray(vectors, dtype=np.float32)
        return store.save({"words": text, "hashes": hashes, "rows": rows, "vectors": vectors})

    def lookup(self, tags: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        rows = self._rows(tags)
        known = rows >= 0
        vectors = np.zeros((len(tags), self.width), dtype=np.float32)
        vectors[known] = self._arrays["vectors"][rows[known]]
        return vectors, known

    def knows(self, tags: Sequence[str]) -> np.ndarray:
        return self._rows(tags) >= 0

    def words(self) -> list[str]:
        listed = self._arrays["words"].tobytes().decode().split("\n")
        return [listed[row] for row in np.sort(self._arrays["rows"])]

    def _rows(self, tags: Sequence[str]) -> np.ndarray:
        """The row of each tag's first spelling that is a word here, or -1."""
        rows = np.full(len(tags), -1)
        for spell in SPELLINGS:
            unknown = np.flatnonzero(rows < 0).tolist()
            rows[unknown] = self._exact_rows(_joined(spell(tags[place])) for place in unknown)
        return rows

    def _exact_rows(self, words: Iterable[str]) -> np.ndarray:
        wanted, hashes = _hashes(words), self._arrays["hashes"]
        places = np.minimum(np.searchsorted(hashes, wanted), len(hashes) - 1)
        return np.where(hashes[places] == wanted, self._arrays["rows"][places], -1)


def _each_word_capitalised(tag: str) -> str:
    return "_".join(word.capitalize() for word in _joined(fold(tag)).split("_"))


def _capitalised(tag: str) -> str:
    return fold(tag).capitalize()


SPELLINGS = (str, fold, _each_word_capitalised, _capitalised)
"""The forms in which a tag is looked up, in order."""


def _joined(word: str) -> str:
    # Only plain white space: fastText holds words that differ by a no-break space alone.
    return "_".join(part.decode(errors="replace") for part in word.encode(errors="replace").split())


def _hashes(words: Iterable[str]) -> np.ndarray:
    return np.fromiter((xxhash.xxh3_64_intdigest(word.encode()) for word in words), dtype=np.uint64)
