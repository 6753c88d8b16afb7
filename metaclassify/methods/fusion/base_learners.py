"""The two ridge regressions inside ``fusion``, solved in closed form for every fold at once.

Their regressors are what `models.fusion.stack` feeds its two layers, computed without Keras.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import NamedTuple

import numpy as np
from scipy.linalg import LinAlgError, lapack

from metaclassify.methods.fusion.inputs import base_inputs
from metaclassify.methods.fusion.linear import ImageScaler
from metaclassify.models.spec import Scaling
from metaclassify.neighbours.photoset import PhotoSet, dense_rows
from metaclassify.parallel import in_two_threads, slices
from metaclassify.training.settings import Settings

LANDMARKS = 1024
_SHARPNESS = 3.0
# In units of the mean squared length of a photo's regressors.
_PIXEL_PENALTY = 1.0
_TAG_PENALTY = 2.0
_BATCH_SIZE = 2048

Loader = Callable[[np.ndarray], PhotoSet]
"""Some of the training photos, so that the features of a million are never held at once."""
Regressors = Callable[[PhotoSet], np.ndarray]


@dataclass(frozen=True)
class Ridge:
    regressors: Regressors
    centre: np.ndarray
    weights: np.ndarray
    fold_weights: list[np.ndarray]
    """For each fold, the weights that were fitted without it."""

    def out_of_fold(self, photos: PhotoSet, fold: int) -> np.ndarray:
        weights = self.fold_weights[fold]
        return np.asarray(self.regressors(photos) @ weights - self.centre @ weights)

    def layer_weights(self) -> list[np.ndarray]:
        return [self.weights, -self.centre @ self.weights]


class BaseLearners(NamedTuple):
    landmarks: list[np.ndarray]
    """The kernel and the bias of the layer that compares a photo with some training photos."""
    pixels: Ridge
    tags: Ridge


def fit_base_learners(
    load: Loader,
    scaler: ImageScaler,
    tag_scaling: Scaling,
    targets: np.ndarray,
    folds: np.ndarray,
    settings: Settings,
) -> BaseLearners:
    """``targets`` are centred. A photo whose fold is -1 is never left out."""
    sample = np.random.default_rng(settings.seed).permutation(len(targets))
    landmarks = _landmarks(scaler.at_length_one(load(sample[: LANDMARKS + _BATCH_SIZE])))
    pixels, tags = partial(_of_pixels, scaler, landmarks), partial(_of_tags, tag_scaling, settings)
    # Keras is needed next, and its import leaves a core idle for seconds.
    with ThreadPoolExecutor(1) as importer:
        importer.submit(import_module, "metaclassify.framework")
        sums = [_Sums.of(regressors, load, targets, folds) for regressors in (pixels, tags)]
    return BaseLearners(landmarks, sums[0].solved(_PIXEL_PENALTY), sums[1].solved(_TAG_PENALTY))


def _of_pixels(scaler: ImageScaler, landmarks: list[np.ndarray], photos: PhotoSet) -> np.ndarray:
    image, (kernel, bias) = scaler.at_length_one(photos), landmarks
    return np.hstack([image, np.exp(image @ kernel + bias)])


def _of_tags(scaling: Scaling, settings: Settings, photos: PhotoSet) -> np.ndarray:
    tags = dense_rows(base_inputs(photos, settings).own["tags"], slice(None))
    return np.asarray((tags - scaling.mean) / np.sqrt(scaling.variance))


def _landmarks(sample: np.ndarray) -> list[np.ndarray]:
    """Each unit is a kernel on one training photo; together they weigh as much as the features."""
    length = float(np.square(sample).sum(axis=1).mean()) or 1.0
    kernel = sample[:LANDMARKS].T * np.float32(_SHARPNESS / length)
    likeness = np.exp(sample @ kernel)
    np.fill_diagonal(likeness, 1)  # A landmark's likeness to itself is no measure of the usual.
    spread = float(likeness.var(axis=0).sum()) or length
    return [kernel, np.full(kernel.shape[1], np.log(length / spread) / 2, np.float32)]


@dataclass(frozen=True)
class _Sums:
    """One pass gives each fold's sums, and the whole's less one fold's give that fold's weights."""

    regressors: Regressors
    centre: np.ndarray
    photos: int
    grams: np.ndarray
    """A row for each fold, and a last one for the fold -1."""
    moments: np.ndarray

    @classmethod
    def of(
        cls, regressors: Regressors, load: Loader, targets: np.ndarray, folds: np.ndarray
    ) -> _Sums:
        centre = regressors(load(np.arange(min(len(targets), _BATCH_SIZE)))).mean(axis=0)
        width, places = len(centre), folds.max() + 2
        grams = np.zeros((places, width * (width + 1) // 2), np.float32)
        moments = np.zeros((places, width, targets.shape[1]), np.float32)

        def sums(rows: np.ndarray) -> tuple[int, np.ndarray, np.ndarray]:
            x = regressors(load(rows))
            x -= centre
            return folds[rows[0]], _packed(x.T @ x), x.T @ targets[rows]

        by_fold = (np.flatnonzero(folds == fold) for fold in np.unique(folds))
        batches = [rows[part] for rows in by_fold for part in slices(len(rows), _BATCH_SIZE)]
        for fold, gram, moment in in_two_threads(sums, batches):
            grams[fold] += gram
            moments[fold] += moment
        return cls(regressors, centre, len(targets), grams, moments)

    def solved(self, penalty: float) -> Ridge:
        identity = _packed(np.eye(len(self.centre), dtype=np.float32))
        gram, moment = self.grams.sum(axis=0), self.moments.sum(axis=0)
        gram += identity * (penalty * (gram @ identity) / self.photos + 1e-3)
        folds = zip(self.grams[:-1], self.moments[:-1], strict=True)
        fold_weights = [
            _solve(gram - its_gram, moment - its_moment) for its_gram, its_moment in folds
        ]
        return Ridge(self.regressors, self.centre, _solve(gram, moment), fold_weights)


def _packed(symmetric: np.ndarray) -> np.ndarray:
    """In LAPACK's rectangular full packed format, which keeps only one triangle."""
    return np.asarray(lapack.strttf(symmetric.T)[0])


def _solve(packed_gram: np.ndarray, moment: np.ndarray) -> np.ndarray:
    """By a Cholesky factorisation, which overwrites the matrix."""
    factor, failed = lapack.spftrf(len(moment), packed_gram, overwrite_a=True)
    if failed:
        raise LinAlgError("the ridge regression's matrix is not positive definite")
    return np.asarray(lapack.spftrs(len(moment), factor, moment)[0])
