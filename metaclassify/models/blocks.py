"""The parts that every architecture is made of.

Only built-in layers appear, and no bare operations, so that plain Keras opens the saved file.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from metaclassify.framework import keras, layers
from metaclassify.models.spec import ModelSpec, Scaling

Tensor = Any
Pooling = Callable[[Tensor, Tensor, ModelSpec], Tensor]


class Inputs:
    """A model's named inputs, standardised. Only those that a builder touches become inputs."""

    def __init__(self, spec: ModelSpec) -> None:
        self.spec = spec
        self.used: dict[str, Tensor] = {}

    def raw(self, name: str, *shape: int) -> Tensor:
        self.used[name] = keras.Input(shape, name=name)
        return self.used[name]

    def _scaled(self, name: str, scaling: Scaling | None, *leading: int) -> Tensor:
        assert scaling is not None, f"the spec does not describe {name}"
        x = self.raw(name, *leading, len(scaling.mean))
        mean, variance = (part.tolist() for part in scaling)
        if any(mean) or len(set(variance)) > 1:
            return layers.Normalization(mean=mean, variance=variance)(x)
        return x if variance[0] == 1 else layers.Rescaling(variance[0] ** -0.5)(x)

    @cached_property
    def features(self) -> Tensor:
        return self._scaled("features", self.spec.features)

    @cached_property
    def blocks(self) -> list[Tensor]:
        return [self._scaled(name, scaling) for name, scaling in self.spec.blocks.items()]

    @cached_property
    def tags(self) -> Tensor:
        return self._scaled("tags", self.spec.tags)

    @cached_property
    def neighbour_features(self) -> Tensor:
        return self._scaled("neighbour_features", self.spec.features, self.spec.m)

    @cached_property
    def neighbour_tags(self) -> Tensor:
        return self._scaled("neighbour_tags", self.spec.tags, self.spec.m)

    @cached_property
    def mask(self) -> Tensor:
        """1 for a neighbour, 0 for an empty place."""
        return self.raw("mask", self.spec.m)


def hidden(x: Tensor, spec: ModelSpec) -> Tensor:
    """H: a ReLU layer of width h. Given (batch, m, width), all m neighbours share it."""
    return dense(spec.h, spec, activation="relu")(x)


def encode_neighbours(x: Tensor, mask: Tensor, spec: ModelSpec, pool: Pooling) -> Tensor:
    """H on each neighbour, pooled into one vector; zero for a photo with no neighbours."""
    return pool(hidden(x, spec), mask, spec)


def max_pool(x: Tensor, mask: Tensor, spec: ModelSpec) -> Tensor:
    # H is never negative, so zeroing an empty place takes it out of the maximum.
    masked = layers.Multiply()([x, layers.Reshape((spec.m, 1))(mask)])
    return layers.GlobalMaxPooling1D()(masked)


def lstm_pool(x: Tensor, mask: Tensor, spec: ModelSpec) -> Tensor:
    return _linear_lstm(spec.h, spec)(x, mask=mask)


def join(parts: Sequence[Tensor], axis: int = -1) -> Tensor:
    return layers.Concatenate(axis=axis)(list(parts)) if len(parts) > 1 else parts[0]


def classify(inputs: Inputs, streams: Sequence[Tensor], spec: ModelSpec) -> keras.Model:
    """The model that ends in one dense layer over its streams."""
    output = dense(spec.labels, spec, name="logits")
    model = keras.Model(inputs.used, output(layers.Dropout(spec.dropout)(join(streams))))
    if spec.prior is not None:
        _start_from(output, spec.prior)
    return model


def classify_sequence(
    inputs: Inputs, streams: Sequence[Tensor], spec: ModelSpec, mask: Tensor = None
) -> keras.Model:
    """The model that ends in an LSTM with one unit a label, over streams of width h."""
    steps = layers.Reshape((-1, spec.h))(join(streams))
    output = _linear_lstm(spec.labels, spec, name="logits")
    model = keras.Model(inputs.used, output(layers.Dropout(spec.dropout)(steps), mask=mask))
    if spec.prior is not None:
        # The gates begin by adding a quarter of each step to a total that is kept and shown.
        # Otherwise the photo itself, which comes first, is forgotten before anything is learned.
        admit, keep, show = (np.full_like(spec.prior, bias) for bias in (-1, 4, 2))
        _start_from(output, np.concatenate([admit, keep, spec.prior * 4 / steps.shape[1], show]))
    return model


def _start_from(output: keras.Layer, bias: np.ndarray) -> None:
    """Begin near each label's base rate, which saves a short run its first hundred steps."""
    output.set_weights([*(kernel / 10 for kernel in output.get_weights()[:-1]), bias])


def dense(units: int, spec: ModelSpec, **options: Any) -> keras.Layer:
    return layers.Dense(units, **_kernel_options(spec), **options)


def _linear_lstm(units: int, spec: ModelSpec, **options: Any) -> keras.Layer:
    return layers.LSTM(units, activation="linear", unroll=True, **_kernel_options(spec), **options)


def _kernel_options(spec: ModelSpec) -> dict[str, Any]:
    penalty = keras.regularizers.L2(spec.l2) if spec.l2 else None
    return {"kernel_initializer": "he_normal", "kernel_regularizer": penalty}
