import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import accuracy_score, average_precision_score
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.preprocessing import MultiLabelBinarizer
from toy import COLOURS, draw, read_rows

import metaclassify
from metaclassify import MetaclassifyError, PhotoClassifier
from metaclassify.classifier.targets import Targets


@pytest.fixture
def classes(tmp_path):
    """Thirty photos in a folder for each class, and their classes."""
    names = np.array(COLOURS * 10)
    for colour in COLOURS:
        (tmp_path / colour).mkdir()
    return [draw(tmp_path / x / f"{seed}.png", [x], seed) for seed, x in enumerate(names)], names


def test_scikit_learn_is_imported_only_for_the_estimator():
    code = "import sys, metaclassify as m; m.load, m.from_names; print('sklearn' in sys.modules)"
    root = Path(__file__).parents[2]
    assert subprocess.check_output([sys.executable, "-c", code], cwd=root).strip() == b"False"


def test_one_class_each_in_cross_validation(classes):
    paths, names = classes
    numbers = np.unique(names, return_inverse=True)[1] * 10
    assert cross_val_score(PhotoClassifier(), paths, numbers, cv=2, error_score="raise").min() > 0.9


def test_each_row_gets_a_row_that_only_its_photo_and_y_decide(classes, tmp_path):
    paths, names = classes
    learner = metaclassify.from_names(["red", "cat"]).learner(tmp_path)
    learner.answer(0, "cat", True)
    learner.save_answers()
    fitted = pickle.loads(pickle.dumps(PhotoClassifier().fit(paths, names)))
    assert fitted.classes_.tolist() == fitted.classifier_.labels == sorted(COLOURS)
    photos = [paths[2], paths[0], paths[2], paths[0].read_bytes()]
    assert fitted.predict(photos).tolist() == ["blue", "red", "blue", "red"]
    probabilities = fitted.predict_proba(photos)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    np.testing.assert_allclose(
        probabilities[[1, 3]], fitted.predict_proba(paths[:1] * 2), atol=1e-5
    )
    assert fitted.score(photos, ["blue", "red", "red", "pink"]) == 0.5
    with pytest.raises(MetaclassifyError, match=r"gone\.png"):
        fitted.predict([paths[0], tmp_path / "gone.png"])
    with pytest.raises(NotFittedError):
        clone(fitted).predict(paths)


def test_a_frame_with_tags_and_a_matrix_with_unknowns_in_a_grid_search(table):
    frame, binarizer = pd.DataFrame(read_rows(table)), MultiLabelBinarizer()
    truth = binarizer.fit_transform(list(filter(None, x.split(";"))) for x in frame["labels"])
    y = pd.DataFrame(truth, columns=binarizer.classes_)[:160].copy()
    y.iloc[::3, 0] = -1
    folds = [(np.arange(100), np.arange(100, 160))]
    search = GridSearchCV(
        PhotoClassifier(), {"threshold": [0.5, 1.0], "m": np.array([2])}, cv=folds
    )
    search.fit(frame[:160], y)
    assert search.best_params_["threshold"] == 0.5
    rest, truth = frame[160:], truth[160:]
    assert average_precision_score(truth, search.predict_proba(rest), average=None).min() > 0.9
    score = search.best_estimator_.score(rest, pd.DataFrame(truth, columns=y.columns))
    assert score == pytest.approx(accuracy_score(truth, search.predict(rest)))


def test_lists_of_labels_come_back_as_lists():
    features = np.random.default_rng(0).normal(size=(120, 2))
    features += 2 * np.sign(features)
    y = [[name for name, x in zip("ab", row, strict=True) if x > 0] for row in features]
    assert PhotoClassifier().fit(features[20:], y[20:]).predict(features[:20]).tolist() == y[:20]


@pytest.mark.parametrize(
    ("y", "classes", "values"),
    [
        (pd.Series(["b", "a"], index=[5, 3]), ["a", "b"], [[0, 1], [1, 0]]),
        ([["b"], [], None], ["b"], [[1], [0], [-1]]),
        ([{"a", "b"}, ("a",)], ["a", "b"], [[1, 1], [1, 0]]),
        ([[1, -1], [0, np.nan]], [0, 1], [[1, -1], [0, -1]]),
    ],
)
def test_the_forms_of_y(y, classes, values):
    targets = Targets.of(y)
    assert (targets.classes.tolist(), targets.values.tolist()) == (classes, values)


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (None, "no list"),
        (["a;b", "a"], "split each"),
        (["a", None], "lacks a class"),
        (["Dog", "dog"], "differ only in case"),
        ([0.5, 0.25], "continuous"),
        ([[2, 0], [0, 1]], "other values"),
        (["a"], "2 photos and y has 1"),
    ],
)
def test_a_bad_y_is_refused(classes, y, message):
    with pytest.raises(MetaclassifyError, match=message):
        PhotoClassifier().fit(classes[0][:2], y)
