"""What a builder needs to know."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from metaclassify.collection.labels import NO, YES

SCALING_SAMPLE = 4096


class Scaling(NamedTuple):
    """An input's width, with the mean and variance that standardise it inside the model."""

    mean: np.ndarray
    variance: np.ndarray

    @classmethod
    def none(cls, width: int) -> Scaling:
        return cls(np.zeros(width, np.float32), np.ones(width, np.float32))

    @classmethod
    def binary(cls, width: int) -> Scaling:
        """Not centred, to stay sparse; and short of unit variance, which overfits rare tags."""
        return cls(np.zeros(width, np.float32), np.full(width, 1 / 16, np.float32))

    @classmethod
    def of(cls, sample: np.ndarray) -> Scaling:
        """One variance serves all columns, so that a rare tag or a dead unit is not blown up."""
        variance = float(sample.var(axis=0).mean()) or 1.0
        return cls(sample.mean(axis=0), np.full(sample.shape[1], variance, np.float32))

    @classmethod
    def by_column(cls, sample: np.ndarray) -> Scaling:
        return cls(sample.mean(axis=0), sample.var(axis=0) + np.float32(1e-6))


@dataclass(frozen=True)
class ModelSpec:
    labels: int
    features: Scaling
    tags: Scaling | None = None
    m: int = 3
    """Neighbours in one neighbourhood."""
    h: int = 500
    """The width of a hidden layer."""
    dropout: float = 0.5
    l2: float = 0.0
    prior: np.ndarray | None = None
    """Each label's log-odds in training, where the output's bias starts."""
    blocks: Mapping[str, Scaling] = field(default_factory=dict)
    """The backbone's patch features, by name."""


def log_odds(truth: np.ndarray) -> np.ndarray:
    """Of each label, among the photos for which it is known."""
    positives, negatives = ((truth == value).sum(axis=0) + 0.5 for value in (YES, NO))
    return np.asarray(np.log(positives / negatives), np.float32)
