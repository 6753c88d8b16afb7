import numpy as np
import pytest

from metaclassify.semantics.words import stored
from metaclassify.semantics.words.vectors import StoredVectors


@pytest.fixture
def table():
    """Stored vectors for some words; by default each word's vector is its place, from 1."""

    def make(words, vectors=None):
        places = np.arange(1, len(words) + 1)[:, None]
        return stored(StoredVectors.save(words, places if vectors is None else vectors))

    return make
