"""Set the layers of ``fusion`` that have a closed form, and get their held-out opinions."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from metaclassify.framework import keras
from metaclassify.models.inputs import ModelInputs
from metaclassify.neighbours.photoset import dense_rows
from metaclassify.parallel import slices

LANDMARKS = 1024
_SHARPNESS = 3.0
_PENALTIES = {"pixel_expert": 1.0, "tag_expert": 2.0}  # In units of the mean squared length.
_ROWS_AT_ONCE = 2048

View = Callable[[ModelInputs, np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Expert:
    view: View
    """What the expert's layer is given, for some rows."""
    centre: np.ndarray
    held_out: list[np.ndarray]
    """For each fold, the weights that were fitted without it."""

    def opinions(self, inputs: ModelInputs, fold: int) -> np.ndarray:
        parts = (np.arange(x.start, x.stop) for x in slices(len(inputs), _ROWS_AT_ONCE))
        return np.concatenate(
            [(self.view(inputs, x) - self.centre) @ self.held_out[fold] for x in parts]
        )


def fit_experts(
    model: keras.Model, inputs: ModelInputs, truth: np.ndarray, folds: np.ndarray, seed: int
) -> list[Expert]:
    _place_landmarks(model, inputs, seed)
    targets = truth - truth.mean(axis=0, dtype=np.float32)
    return [_fit_ridge(model, name, inputs, targets, folds) for name in _PENALTIES]


def _place_landmarks(model: keras.Model, inputs: ModelInputs, seed: int) -> None:
    """Each unit answers to one training photo, and together they weigh as much as the features."""
    layer = model.get_layer("landmarks")
    rows = np.random.default_rng(seed).permutation(len(inputs))[: layer.units + _ROWS_AT_ONCE]
    looks = _view(model, layer)(inputs, rows)
    length = float(np.square(looks).sum(axis=1).mean()) or 1.0
    kernel = looks[: layer.units].T * np.float32(_SHARPNESS / length)
    likeness = np.exp(looks @ kernel)
    np.fill_diagonal(likeness, 1)  # A landmark's likeness to itself is no measure of the usual.
    spread = float(likeness.var(axis=0).sum()) or length
    layer.set_weights([kernel, np.full(layer.units, np.log(length / spread) / 2)])


def _fit_ridge(
    model: keras.Model, name: str, inputs: ModelInputs, targets: np.ndarray, folds: np.ndarray
) -> Expert:
    """One pass gives each fold's sums, and the whole's less one fold's give that fold's weights."""
    layer = model.get_layer(name)
    view = _view(model, layer)
    centre = view(inputs, np.arange(min(len(inputs), _ROWS_AT_ONCE))).mean(axis=0)
    grams = np.zeros((folds.max() + 1, len(centre), len(centre)), np.float32)
    moments = np.zeros((len(grams), len(centre), targets.shape[1]), np.float32)
    for fold in range(len(grams)):
        rows = np.flatnonzero(folds == fold)
        for part in slices(len(rows), _ROWS_AT_ONCE):
            x = view(inputs, rows[part]) - centre
            grams[fold] += x.T @ x
            moments[fold] += x.T @ targets[rows[part]]
    gram, moment = grams.sum(axis=0), moments.sum(axis=0)
    gram[np.diag_indices_from(gram)] += _PENALTIES[name] * np.trace(gram) / len(inputs) + 1e-3

    def solve(gram: np.ndarray, moment: np.ndarray) -> np.ndarray:
        return np.asarray(cho_solve(cho_factor(gram.T, check_finite=False), moment))

    weights = solve(gram, moment)
    layer.set_weights([weights, -centre @ weights])
    return Expert(
        view, centre, [solve(gram - g, moment - m) for g, m in zip(grams, moments, strict=True)]
    )


def _view(model: keras.Model, layer: keras.Layer) -> View:
    is_tags = layer.name == "tag_expert"
    names = ["tags"] if is_tags else [x for x in ("features", "details") if x in model.input]
    part = keras.Model({name: model.input[name] for name in names}, layer.input)
    return lambda inputs, rows: np.asarray(
        part({x: dense_rows(inputs.own[x], rows) for x in names})
    )
