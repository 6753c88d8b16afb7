"""Lengths and angles of row vectors."""

import numpy as np


def unit(vectors: np.ndarray) -> np.ndarray:
    """Each vector along the last axis at length one, in float32; zero stays zero."""
    vectors = np.asarray(vectors, np.float32)
    lengths = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))[..., None]
    return vectors / np.maximum(lengths, np.float32(1e-12))
