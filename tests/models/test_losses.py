import numpy as np
import pytest
import tensorflow as tf

from metaclassify.models import losses
from metaclassify.training.settings import LOSSES


def by_loops(name, truth, scores):
    positives, negatives = scores[truth == 1], scores[truth == 0]
    if name == "bce":
        return sum(np.log1p(np.exp(-x)) for x in positives) + sum(np.log1p(np.exp(negatives)))
    total = 0.0
    for positive in positives:
        hinges = [max(0, 1 - positive + negative) for negative in negatives]
        rank = sum(hinge > 0 for hinge in hinges)
        total += {
            "softmax": -np.log(np.exp(positive) / np.exp(scores[truth >= 0]).sum())
            / len(positives),
            "pairwise": sum(hinges),
            "warp": sum(1 / i for i in range(1, rank + 1)) * sum(hinges),
        }[name]
    return total


@pytest.mark.parametrize("name", LOSSES)
def test_values_and_gradients_equal_plain_loops(name):
    random = np.random.default_rng(0)
    truth, scores = np.float32(random.random((12, 9)) < 0.3), random.normal(0, 1.5, (12, 9))
    truth[0], truth[1], truth[2], truth[3:8, ::3] = 0, 1, -1, -1
    logits = tf.Variable(np.float32(scores))
    with tf.GradientTape() as tape:
        values = getattr(losses, name)(tf.constant(truth), logits)
    for row, line, value, gradient in zip(
        truth, scores, values, tape.gradient(values, logits), strict=True
    ):
        assert float(value) == pytest.approx(by_loops(name, row, line), abs=1e-4)
        steps = np.eye(9) * 1e-6
        slopes = [
            (by_loops(name, row, line + x) - by_loops(name, row, line - x)) / 2e-6 for x in steps
        ]
        np.testing.assert_allclose(gradient, slopes, atol=1e-3)


def test_warp_by_hand():
    # Two negatives violate the margin, by 1.5 and 0.5, so the weight is 1 + 1/2.
    value = losses.warp(tf.constant([[1.0, 0, 0, 0]]), tf.constant([[1.0, 1.5, 0.5, -2]]))
    assert float(value[0]) == pytest.approx(3.0)
