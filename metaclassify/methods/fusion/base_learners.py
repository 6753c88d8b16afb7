"""The two ridge regressions inside ``fusion``, solved in closed form for every fold at once."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import LinAlgError, lapack

from metaclassify.framework import keras
from metaclassify.models.fusion import Stack
from metaclassify.models.inputs import ModelInputs
from metaclassify.parallel import slices

LANDMARKS = 1024
_SHARPNESS = 3.0
# In units of the mean squared length of a photo's regressors.
_PIXEL_PENALTY = 1.0
_TAG_PENALTY = 2.0
_BATCH_SIZE = 2048

Loader = Callable[[np.ndarray], ModelInputs]
"""The inputs of some training photos, so that those of a million are never held at once."""
Regressors = Callable[[ModelInputs], np.ndarray]


@dataclass(frozen=True)
class BaseLearner:
    regressors: Regressors
    centre: np.ndarray
    fold_weights: list[np.ndarray]
    """For each fold, the weights that were fitted without it."""

    def out_of_fold(self, inputs: ModelInputs, fold: int) -> np.ndarray:
        return np.asarray((self.regressors(inputs) - self.centre) @ self.fold_weights[fold])


def fit_base_learners(
    stack: Stack, load: Loader, targets: np.ndarray, folds: np.ndarray, seed: int
) -> list[BaseLearner]:
    """Set the layers' weights from all the photos; ``targets`` are centred.

    A photo whose fold is -1 is never left out.
    """
    rows = np.random.default_rng(seed).permutation(len(targets))[: LANDMARKS + _BATCH_SIZE]
    _place_landmarks(stack.landmarks, _feeding(stack.landmarks, stack)(load(rows)))
    learners = {stack.pixel_learner: _PIXEL_PENALTY, stack.tag_learner: _TAG_PENALTY}
    return [
        _fit_ridge(layer, _feeding(layer, stack), penalty, load, targets, folds)
        for layer, penalty in learners.items()
    ]


def _feeding(layer: keras.Layer, stack: Stack) -> Regressors:
    """What the layer is given, computed by the part of the model that comes before it."""
    names = ["tags"] if layer is stack.tag_learner else stack.image_inputs
    front = keras.Model({name: stack.model.input[name] for name in names}, layer.input)
    return lambda inputs: np.asarray(front(inputs.only(names).of_photos(slice(None))))


def _place_landmarks(layer: keras.Layer, sample: np.ndarray) -> None:
    """Each unit is a kernel on one training photo; together they weigh as much as the features."""
    length = float(np.square(sample).sum(axis=1).mean()) or 1.0
    kernel = sample[: layer.units].T * np.float32(_SHARPNESS / length)
    likeness = np.exp(sample @ kernel)
    np.fill_diagonal(likeness, 1)  # A landmark's likeness to itself is no measure of the usual.
    spread = float(likeness.var(axis=0).sum()) or length
    layer.set_weights([kernel, np.full(layer.units, np.log(length / spread) / 2)])


def _fit_ridge(
    layer: keras.Layer,
    regressors: Regressors,
    penalty: float,
    load: Loader,
    targets: np.ndarray,
    folds: np.ndarray,
) -> BaseLearner:
    """One pass gives each fold's sums, and the whole's less one fold's give that fold's weights."""
    centre = regressors(load(np.arange(min(len(targets), _BATCH_SIZE)))).mean(axis=0)
    width, places = len(centre), folds.max() + 2  # The last place is for the fold -1.
    # LAPACK's rectangular full packed format keeps only one triangle of each symmetric matrix.
    identity, _ = lapack.strttf(np.eye(width, dtype=np.float32, order="F"))
    grams = np.zeros((places, len(identity)), np.float32)
    moments = np.zeros((places, width, targets.shape[1]), np.float32)
    for fold in np.unique(folds):
        rows = np.flatnonzero(folds == fold)
        for part in slices(len(rows), _BATCH_SIZE):
            x = regressors(load(rows[part])) - centre
            lapack.ssfrk(width, len(x), 1, x.T, 1, grams[fold], overwrite_c=True)
            moments[fold] += x.T @ targets[rows[part]]

    gram, moment = grams.sum(axis=0), moments.sum(axis=0)
    gram += identity * (penalty * (gram @ identity) / len(targets) + 1e-3)
    fold_weights = [_solve(gram - grams[x], moment - moments[x]) for x in range(places - 1)]
    weights = _solve(gram, moment)
    layer.set_weights([weights, -centre @ weights])
    return BaseLearner(regressors, centre, fold_weights)


def _solve(packed_gram: np.ndarray, moment: np.ndarray) -> np.ndarray:
    """By a Cholesky factorisation, which overwrites the matrix."""
    factor, failed = lapack.spftrf(len(moment), packed_gram, overwrite_a=True)
    if failed:
        raise LinAlgError("the ridge regression's matrix is not positive definite")
    return np.asarray(lapack.spftrs(len(moment), factor, moment)[0])
