"""Logits averaged over candidate neighbourhoods, with each photo projected only once."""

import numpy as np

from metaclassify.framework import keras, layers
from metaclassify.models.feed import ModelInputs
from metaclassify.neighbours.ranking import EMPTY
from metaclassify.neighbours.sampling import draw_fixed
from metaclassify.parallel import slices

_PHOTOS_AT_ONCE = 256


class Scorer:
    """Cuts the Keras graph at its hidden layers: only what follows them runs once a draw."""

    def __init__(self, model: keras.Model) -> None:
        self._model = model
        if "mask" not in model.input:
            return
        # Keras cannot save a model once its graph has been cut, so the cut is made in a copy.
        self._copy = model = keras.Model.from_config(model.get_config())
        inputs = dict(model.input)
        mask = inputs.pop("mask")
        hidden = [x.output for x in model.layers if _is_hidden(x)]
        own, neighbours = ([x for x in hidden if x.ndim == rank] for rank in (2, 3))
        self._own = keras.Model({k: x for k, x in inputs.items() if x.ndim == 2}, own)
        self._neighbours = keras.Model({k: x for k, x in inputs.items() if x.ndim == 3}, neighbours)
        self._rest = keras.Model([*own, *neighbours, mask], model.outputs[0])

    def __call__(self, inputs: ModelInputs) -> np.ndarray:
        if inputs.pool:
            for own, current in zip(self._copy.weights, self._model.weights, strict=True):
                own.assign(current)
        score = self._averaged if inputs.pool else self._direct
        return np.concatenate(
            [score(inputs, part) for part in slices(len(inputs), _PHOTOS_AT_ONCE)]
        )

    def _direct(self, inputs: ModelInputs, part: slice) -> np.ndarray:
        return np.asarray(self._model.predict_on_batch(inputs.of_photos(part)))

    def _averaged(self, inputs: ModelInputs, part: slice) -> np.ndarray:
        draws, weights = draw_fixed(inputs.nearest[part], inputs.m, inputs.seeds[part])
        photos, chosen = np.nonzero(weights)
        neighbourhoods = draws[photos, chosen]
        distinct, places = np.unique(neighbourhoods, return_inverse=True)
        distinct = np.pad(distinct, (0, -len(distinct) % inputs.m), constant_values=EMPTY)

        own = _run(self._own, inputs.of_photos(part))
        projected = _run(self._neighbours, inputs.of_neighbours(distinct.reshape(-1, inputs.m)))
        logits = self._rest.predict_on_batch(
            [x[photos] for x in own]
            + [x.reshape(len(distinct), -1)[places] for x in projected]
            + [(neighbourhoods != EMPTY).astype(np.float32)]
        )
        firsts = np.flatnonzero(chosen == 0)
        return np.asarray(np.add.reduceat(logits * weights[photos, chosen, None], firsts))


def _is_hidden(layer: keras.Layer) -> bool:
    return isinstance(layer, layers.Dense) and layer.name != "logits"


def _run(model: keras.Model, inputs: dict[str, np.ndarray]) -> list[np.ndarray]:
    return list(keras.tree.flatten(model.predict_on_batch(inputs)))
