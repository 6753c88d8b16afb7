"""What ``fit`` needs to be quick under TensorFlow. None of it changes a result."""

from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from metaclassify.framework import keras


def as_dataset(feed: keras.utils.Sequence) -> tf.data.Dataset:
    """Keras's own dataset tunes itself, and at the end waits up to a minute for the tuner."""

    def spec(x: Any) -> tf.TypeSpec:
        kind = tf.SparseTensorSpec if isinstance(x, tf.SparseTensor) else tf.TensorSpec
        return kind((None, *x.shape[1:]), x.dtype)

    batches = tf.data.Dataset.from_generator(
        lambda: map(feed.__getitem__, range(len(feed))),
        output_signature=tf.nest.map_structure(spec, feed[0]),
    )
    options = tf.data.Options()
    options.autotune.enabled = False
    counted = batches.apply(tf.data.experimental.assert_cardinality(len(feed)))
    return counted.prefetch(2).with_options(options)


def fuse_updates(optimiser: keras.Optimizer, variables: Sequence[keras.Variable]) -> None:
    """One pass over the weights in place of a dozen. On a CPU, XLA slows the rest of a step."""
    optimiser.build(variables)
    apply = optimiser.apply
    fused = tf.function(lambda gradients: apply(gradients, variables), jit_compile=True)
    optimiser.apply = lambda gradients, _: fused(gradients)
