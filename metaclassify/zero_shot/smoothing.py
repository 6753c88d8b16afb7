"""Let photos that look alike correct each other's scores."""

from dataclasses import dataclass

import numpy as np

from metaclassify.features.geometry import as_float32, unit


@dataclass(frozen=True)
class Smoother:
    """Ridge regression from a source's patch features to its own scores.

    The patches tell nothing about names, so what they can predict is what similar photos agree on,
    without the mistakes that are made on single photos.
    """

    centre: np.ndarray
    spread: np.ndarray
    weights: np.ndarray
    """(width, labels)"""
    means: np.ndarray
    """Each label's mean score in the source."""

    @classmethod
    def fit(cls, patches: np.ndarray, scores: np.ndarray) -> Smoother:
        patches = as_float32(patches)
        centre, spread, means = (
            patches.mean(axis=0),
            patches.std(axis=0) + 1e-6,
            scores.mean(axis=0),
        )
        inputs = unit((patches - centre) / spread)
        penalty = (5 + len(inputs) / 200) * np.eye(len(centre), dtype=np.float32)
        weights = np.linalg.solve(inputs.T @ inputs + penalty, inputs.T @ (scores - means))
        return cls(centre, spread, weights.astype(np.float16), means)

    def deviations(self, patches: np.ndarray) -> np.ndarray:
        """(photos, labels): how far above the source's mean such photos usually score."""
        inputs = unit((as_float32(patches) - self.centre) / self.spread)
        return np.asarray(inputs @ self.weights.astype(np.float32))
