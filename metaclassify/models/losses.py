"""Losses on logits: sigmoid cross-entropy, and the three of Gong et al.

Each takes (photos, labels) truth and logits, and gives one value a photo. The truth is 1, 0, or -1
for unknown, and an unknown label's logit counts for nothing.
"""

import numpy as np

from metaclassify.framework import ops
from metaclassify.models.blocks import Tensor


def bce(truth: Tensor, logits: Tensor) -> Tensor:
    """Summed over labels, so that a weight penalty means the same for few labels as for many."""
    positive, negative = _sides(truth)
    return ops.sum(positive * ops.softplus(-logits) + negative * ops.softplus(logits), axis=-1)


def softmax(truth: Tensor, logits: Tensor) -> Tensor:
    positive, _ = _sides(truth)
    known_logits = ops.where(truth < 0, -1e4, logits)
    count = ops.maximum(ops.sum(positive, axis=-1), 1.0)
    return -ops.sum(positive * ops.log_softmax(known_logits), axis=-1) / count


def pairwise(truth: Tensor, logits: Tensor) -> Tensor:
    hinges, _ = _violations(truth, logits)
    return ops.sum(hinges, axis=-1)


def warp(truth: Tensor, logits: Tensor) -> Tensor:
    """Weighs each positive by its rank, which is counted exactly and not estimated by sampling."""
    hinges, ranks = _violations(truth, logits)
    harmonic = np.cumsum([0, *1 / np.arange(1, logits.shape[-1] + 1)], dtype=np.float32)
    return ops.sum(ops.take(harmonic, ops.cast(ranks, "int32")) * hinges, axis=-1)


def _sides(truth: Tensor) -> tuple[Tensor, Tensor]:
    return ops.cast(truth > 0, truth.dtype), ops.cast(ops.equal(truth, 0), truth.dtype)


def _violations(truth: Tensor, logits: Tensor) -> tuple[Tensor, Tensor]:
    """For each positive, its hinges summed over the negatives, and how many of those are not zero.

    With the positives lowered by the margin, a pair violates it when the negative sorts first.
    One sort and two running sums then do the work of a labels x labels table.
    """
    lowered = logits - _sides(truth)[0]
    order = ops.argsort(-ops.stop_gradient(lowered), axis=-1)
    lowered, truth = (ops.take_along_axis(x, order, axis=-1) for x in (lowered, truth))
    positive, negative = _sides(truth)
    ranks = ops.cumsum(negative, axis=-1)
    sums = ops.cumsum(negative * lowered, axis=-1)
    return positive * (sums - ranks * lowered), ranks
