"""Logits averaged over candidate neighbourhoods, with each photo projected only once."""

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from metaclassify.framework import is_tensorflow_on_cpu, keras, layers
from metaclassify.models.blocks import Tensor
from metaclassify.models.inputs import ModelInputs
from metaclassify.models.sparse import leanest, sparse_twin
from metaclassify.neighbours.ranking import EMPTY
from metaclassify.neighbours.sampling import draw_fixed
from metaclassify.parallel import slices

_PHOTOS_AT_ONCE = 256


class _Cut(NamedTuple):
    """A graph cut at its hidden layers: only what follows them has to run once a draw."""

    own: keras.Model
    neighbours: keras.Model
    rest: keras.Model

    @classmethod
    def of(cls, model: keras.Model, sparse: Collection[str]) -> "_Cut":
        hidden: list[Tensor] = []

        def call(layer: keras.Layer, x: Tensor, **options: Any) -> Tensor:
            y = layer(x, **options)
            if isinstance(layer, layers.Dense) and layer.name != "logits":
                hidden.append(y)
            return y

        # Keras cannot save a model whose graph was cut, so this cuts a twin on the same weights.
        twin = keras.models.clone_model(model, None, lambda layer: layer, call)
        inputs = dict(twin.input)
        mask = inputs.pop("mask")
        own, neighbours = ([x for x in hidden if x.ndim == rank] for rank in (2, 3))
        fronts = (
            keras.Model({name: x for name, x in inputs.items() if x.ndim == rank}, outputs)
            for rank, outputs in ((2, own), (3, neighbours))
        )
        first, second = (sparse_twin(front, sparse) for front in fronts)
        return cls(first, second, keras.Model([*own, *neighbours, mask], twin.outputs[0]))


class Scorer:
    """Follows the model's weights as they change, and traces its graph only once."""

    def __init__(self, model: keras.Model) -> None:
        self._model = model
        self._cut: _Cut | None = None

    def __call__(self, inputs: ModelInputs) -> np.ndarray:
        parts = slices(len(inputs), _PHOTOS_AT_ONCE)
        if not inputs.pool:
            return np.concatenate([_run(self._model, inputs.of_photos(part))[0] for part in parts])
        inputs = leanest(inputs)
        self._cut = self._cut or _Cut.of(self._model, inputs.left_sparse)
        return np.concatenate([_averaged(self._cut, inputs, part) for part in parts])


def _averaged(cut: _Cut, inputs: ModelInputs, part: slice) -> np.ndarray:
    draws, weights = draw_fixed(inputs.nearest[part], inputs.m, inputs.seeds[part])
    photos, chosen = np.nonzero(weights)
    neighbourhoods = draws[photos, chosen]
    distinct, places = np.unique(neighbourhoods, return_inverse=True)
    distinct = np.pad(distinct, (0, -len(distinct) % inputs.m), constant_values=EMPTY)

    own = _run(cut.own, inputs.of_photos(part))
    projected = _run(cut.neighbours, inputs.of_neighbours(distinct.reshape(-1, inputs.m)))
    (logits,) = _run(
        cut.rest,
        [x[photos] for x in own]
        + [x.reshape(len(distinct), -1)[places] for x in projected]
        + [(neighbourhoods != EMPTY).astype(np.float32)],
    )
    firsts = np.flatnonzero(chosen == 0)
    return np.asarray(np.add.reduceat(logits * weights[photos, chosen, None], firsts))


def _run(model: keras.Model, inputs: Any) -> list[np.ndarray]:
    if is_tensorflow_on_cpu():
        return list(keras.tree.flatten(model.predict_on_batch(inputs)))
    # XLA compiles anew for each size of batch, so it is given only powers of two.
    count = len(keras.tree.flatten(inputs)[0])
    rows = np.arange(1 << (count - 1).bit_length()) % count
    outputs = model.predict_on_batch(keras.tree.map_structure(lambda x: x[rows], inputs))
    return [x[:count] for x in keras.tree.flatten(outputs)]
