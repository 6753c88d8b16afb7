import numpy as np
import pytest
from sklearn.linear_model import Ridge

import metaclassify
from metaclassify.collection import read_collection
from metaclassify.framework import keras
from metaclassify.methods.fusion.base_learners import _Sums, fit_base_learners


@pytest.mark.parametrize("width", [6, 7])
def test_each_folds_weights_are_those_of_a_ridge_regression_without_it(width):
    random = np.random.default_rng(0)
    x, y = (np.float32(random.normal(size=(90, columns))) for columns in (width, 2))
    folds = np.arange(90) % 3 - 1
    learner = _Sums.of(lambda rows: x[rows], lambda rows: rows, y, folds).solved(2.0)

    centred = x - x.mean(axis=0)
    reference = Ridge(2 * np.square(centred).sum(axis=1).mean(), fit_intercept=False)
    for weights, left_out in zip(
        [*learner.fold_weights, learner.weights], [0, 1, None], strict=True
    ):
        rows = folds != left_out
        assert weights == pytest.approx(reference.fit(centred[rows], y[rows]).coef_.T, abs=1e-4)


def test_the_regressors_are_what_the_keras_layers_are_given(table, monkeypatch):
    fitted = []

    def keep(*arguments):
        fitted.append(fit_base_learners(*arguments))
        return fitted[0]

    monkeypatch.setattr("metaclassify.methods.fusion.base_level.fit_base_learners", keep)
    classifier = metaclassify.train(table)
    photos = classifier.featurize(read_collection(table), None).photoset
    inputs = classifier.input_builder(photos, classifier.bank.pool)[0].of_photos(slice(None))
    for name, ridge in (("pixel_learner", fitted[0].pixels), ("tag_learner", fitted[0].tags)):
        front = keras.Model(classifier.model.input, classifier.model.get_layer(name).input)
        np.testing.assert_allclose(ridge.regressors(photos), front(inputs), rtol=1e-4, atol=1e-5)
