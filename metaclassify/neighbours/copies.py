"""Near copies: a resized or recompressed export is the same photo, and never a neighbour."""

import numpy as np

from metaclassify.features.geometry import unit

COPY_SIMILARITY = 0.97


def copy_similarity(features: np.ndarray) -> float:
    """The cosine from which two photos are copies.

    It rises for features that all point much the same way, or every photo would be a copy.
    """
    sample = unit(features[:: max(len(features) // 4096, 1)])
    typical = float(np.square(sample.mean(axis=0)).sum())
    return min(max(COPY_SIMILARITY, 1 - (1 - typical) / 10), 0.9999)
