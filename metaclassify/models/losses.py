"""Losses on logits: sigmoid cross-entropy, and the three of Gong et al.

Each takes (photos, labels) truth and logits, and gives one value a photo.
"""

import numpy as np

from metaclassify.framework import ops
from metaclassify.models.blocks import Tensor


def bce(truth: Tensor, logits: Tensor) -> Tensor:
    """Summed over labels, so that a weight penalty means the same for few labels as for many."""
    return ops.sum(ops.binary_crossentropy(truth, logits, from_logits=True), axis=-1)


def softmax(truth: Tensor, logits: Tensor) -> Tensor:
    positives = ops.maximum(ops.sum(truth, axis=-1), 1.0)
    return -ops.sum(truth * ops.log_softmax(logits), axis=-1) / positives


def pairwise(truth: Tensor, logits: Tensor) -> Tensor:
    hinges, _ = _violations(truth, logits)
    return ops.sum(hinges, axis=-1)


def warp(truth: Tensor, logits: Tensor) -> Tensor:
    """Weighs each positive by its rank, which is counted exactly and not estimated by sampling."""
    hinges, ranks = _violations(truth, logits)
    harmonic = np.cumsum([0, *1 / np.arange(1, logits.shape[-1] + 1)], dtype=np.float32)
    return ops.sum(ops.take(harmonic, ops.cast(ranks, "int32")) * hinges, axis=-1)


def _violations(truth: Tensor, logits: Tensor) -> tuple[Tensor, Tensor]:
    """For each positive, its hinges summed over the negatives, and how many of those are not zero.

    With the positives lowered by the margin, a pair violates it when the negative sorts first.
    One sort and two running sums then do the work of a labels x labels table.
    """
    lowered = logits - truth
    order = ops.argsort(-ops.stop_gradient(lowered), axis=-1)
    lowered, positive = (ops.take_along_axis(x, order, axis=-1) for x in (lowered, truth))
    ranks = ops.cumsum(1 - positive, axis=-1)
    sums = ops.cumsum((1 - positive) * lowered, axis=-1)
    return positive * (sums - ranks * lowered), ranks
