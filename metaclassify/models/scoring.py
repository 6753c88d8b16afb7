"""Logits from Keras, with each photo projected only once, in however many neighbourhoods."""

from collections.abc import Collection
from functools import partial
from typing import Any

import numpy as np

from metaclassify.framework import is_tensorflow_on_cpu, keras, layers, ops
from metaclassify.models.blocks import Tensor
from metaclassify.models.draws import batch_logits, batches
from metaclassify.models.inputs import ModelInputs
from metaclassify.models.sparse import keep_sparse, sparse_clone


def _cut(model: keras.Model, sparse: Collection[str]) -> tuple[keras.Model, ...]:
    """The photo's hidden layers, the neighbours', and the rest, which alone runs once a draw."""
    hidden: list[Tensor] = []

    def call(layer: keras.Layer, x: Tensor, **options: Any) -> Tensor:
        y = layer(x, **options)
        if isinstance(layer, layers.Dense) and layer.name != "logits":
            hidden.append(y)
        return y

    # Keras cannot save a model whose graph was cut, so this cuts a clone on the same weights.
    clone = keras.models.clone_model(model, None, lambda layer: layer, call)
    inputs = dict(clone.input)
    mask = inputs.pop("mask")
    own, neighbours = ([x for x in hidden if x.ndim == rank] for rank in (2, 3))
    fronts = (
        keras.Model({name: x for name, x in inputs.items() if x.ndim == rank}, outputs)
        for rank, outputs in ((2, own), (3, neighbours))
    )
    first, second = (sparse_clone(front, sparse) for front in fronts)
    return first, second, keras.Model([*own, *neighbours, mask], clone.outputs[0])


def drawing_clone(model: keras.Model, sparse: Collection[str] = ()) -> keras.Model:
    """One graph, in which each draw picks its photo's and its neighbours' hidden rows."""
    own, neighbours, rest = _cut(model, sparse)
    mask = keras.Input(rest.inputs[-1].shape[1:], name="drawn")
    photos = keras.Input((), dtype="int32", name="photos")
    places = keras.Input(mask.shape[1:], dtype="int32", name="places")
    picked = [ops.take(x, photos, axis=0) for x in own.outputs]
    rows = (ops.reshape(x, (-1, x.shape[-1])) for x in neighbours.outputs)
    logits = rest([*picked, *(ops.take(x, places, axis=0) for x in rows), mask])
    draws = {x.name: x for x in (photos, places, mask)}
    return keras.Model(own.input | neighbours.input | draws, logits)


class Scorer:
    """Follows the model's weights as they change, and traces its graph only once."""

    def __init__(self, model: keras.Model) -> None:
        self._model = model
        self._drawing: keras.Model | None = None

    def __call__(self, inputs: ModelInputs) -> np.ndarray:
        model = self._model
        if inputs.pool:
            inputs = keep_sparse(inputs)
            model = self._drawing = self._drawing or drawing_clone(model, inputs.left_sparse)
        graph = partial(_run, model)
        return np.concatenate([batch_logits(graph, inputs, part) for part in batches(inputs)])


def _run(model: keras.Model, batch: dict[str, np.ndarray]) -> np.ndarray:
    """A row of logits for each row of the batch's first input."""
    if is_tensorflow_on_cpu():
        return np.asarray(model.predict_on_batch(batch))
    # XLA compiles anew for each size of batch, so it is given only powers of two.
    logits = model.predict_on_batch({name: _padded(rows) for name, rows in batch.items()})
    return np.asarray(logits[: len(next(iter(batch.values())))])


def _padded(rows: np.ndarray) -> np.ndarray:
    return np.resize(rows, (1 << (len(rows) - 1).bit_length(), *rows.shape[1:]))
