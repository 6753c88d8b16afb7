"""Lengths and angles of row vectors."""

import numpy as np


def as_float32(vectors: np.ndarray) -> np.ndarray:
    """Finite values in float32. From float16, NumPy's own conversion takes six times as long."""
    vectors = np.asarray(vectors)
    if vectors.dtype != np.float16:
        return np.asarray(vectors, np.float32)
    bits = np.left_shift(vectors.view(np.int16), 13, dtype=np.int32)
    bits &= ~0x70000000  # The sign has spread into these.
    widened = bits.view(np.float32)
    widened *= np.float32(2**112)  # The two kinds' exponents start so far apart.
    return np.asarray(widened)


def unit(vectors: np.ndarray) -> np.ndarray:
    """Each vector along the last axis at length one, in float32; zero stays zero."""
    vectors = as_float32(vectors)
    lengths = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))[..., None]
    return vectors / np.maximum(lengths, np.float32(1e-12))
