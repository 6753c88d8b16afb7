from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.linear_model import Ridge

from metaclassify.methods.fusion.base_learners import _fit_ridge


@pytest.mark.parametrize("width", [6, 7])
def test_each_folds_weights_are_those_of_a_ridge_regression_without_it(width):
    random, kept = np.random.default_rng(0), []
    x, y = (np.float32(random.normal(size=(90, columns))) for columns in (width, 2))
    folds, layer = np.arange(90) % 3 - 1, SimpleNamespace(set_weights=kept.extend)
    learner = _fit_ridge(layer, lambda rows: x[rows], 2.0, lambda rows: rows, y, folds)

    centred = x - x.mean(axis=0)
    reference = Ridge(2 * np.square(centred).sum(axis=1).mean(), fit_intercept=False)
    for weights, left_out in zip([*learner.fold_weights, kept[0]], [0, 1, None], strict=True):
        rows = folds != left_out
        assert weights == pytest.approx(reference.fit(centred[rows], y[rows]).coef_.T, abs=1e-4)
