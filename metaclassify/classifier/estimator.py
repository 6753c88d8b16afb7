"""Training and scoring behind scikit-learn's interface."""

from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from metaclassify.classifier.targets import Targets
from metaclassify.classifier.train import train
from metaclassify.collection import Collection, Photo, ReadOptions, read_collection
from metaclassify.collection.in_memory import is_photo_content
from metaclassify.collection.labels import UNKNOWN
from metaclassify.collection.readers import read_photos
from metaclassify.collection.tables.frames import is_data_frame
from metaclassify.errors import InputError, some_of
from metaclassify.progress import log
from metaclassify.storage import StrPath
from metaclassify.training.calibration import Choice

_TRAINING_OPTIONS = ("arch", "backbone", "neighbours", "feed", "m", "M", "loss", "epochs")


class PhotoClassifier(ClassifierMixin, BaseEstimator):
    """A scikit-learn estimator that calls :func:`metaclassify.train`.

    ::

        cross_val_score(metaclassify.PhotoClassifier(), paths, names, cv=3)

    ``X`` is a list or an array of photos, each in a form that ``predict`` takes; a DataFrame with
    an ``image`` column and perhaps ``tags``; or a matrix of precomputed features. ``y`` has one
    class for each photo, a list of labels for each, or a row of 1, 0 and -1 (unknown) for each.

    Only ``y`` is the truth: no stored answer, and no labels or split in ``X``, is used. Folders are
    no input either, since their names often give the class away.

    Args:
        arch: ``fusion``, or one of the papers' models, such as ``ltwin``.
        backbone: The network that reads the pixels; ``clip-b32`` by default.
        neighbours: The tag space that finds neighbours.
        feed: The tag space that the network is fed; ``text`` for ``fusion``, and else ``id``.
        m: How many neighbours make a neighbourhood.
        M: How many nearest photos those are drawn from; twice ``m`` by default.
        loss: ``bce``, ``softmax``, ``pairwise`` or ``warp``.
        epochs: Passes over the photos, in place of the recipe's budget.
        threshold: The score that chooses a label, where photos have several. By default, each
            label has the threshold that training found for it.
        random_state: The seed of the held-out photos and the starting weights.
        read_options: How to read a DataFrame whose columns have unusual names.

    Attributes:
        classes_: The classes or labels, in the order of the columns of ``predict_proba``. For a
            matrix these are its columns' numbers, or their names if it is a DataFrame.
        classifier_: The trained :class:`Classifier`, which can be saved.
    """

    def __init__(
        self,
        arch: str = "fusion",
        *,
        backbone: StrPath | None = None,
        neighbours: str = "id",
        feed: str | None = None,
        m: int = 3,
        M: int | None = None,
        loss: str = "bce",
        epochs: int | None = None,
        threshold: float | None = None,
        random_state: int | None = 0,
        read_options: ReadOptions | None = None,
    ) -> None:
        self.arch = arch
        self.backbone = backbone
        self.neighbours = neighbours
        self.feed = feed
        self.m = m
        self.M = M
        self.loss = loss
        self.epochs = epochs
        self.threshold = threshold
        self.random_state = random_state
        self.read_options = read_options

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.one_d_array = tags.input_tags.three_d_array = tags.input_tags.string = True
        tags.classifier_tags.multi_label = tags.target_tags.multi_output = True
        return tags

    def fit(self, X: Any, y: Any) -> Self:
        """Train on the photos ``X`` with the truth ``y``. Unreadable photos are left out."""
        targets, (collection, matrix) = Targets.of(y), self._read(X)
        _check_lengths(len(collection), len(targets.values))
        photos = [
            replace(photo, labels=yeses, absent=noes, split="train")
            for photo, (yeses, noes) in zip(collection.photos, targets.by_photo(), strict=True)
        ]
        options = {name: getattr(self, name) for name in _TRAINING_OPTIONS}
        options["seed"] = self.random_state
        # A grid that NumPy made has NumPy's numbers, which no model file holds.
        options = {k: x.item() if isinstance(x, np.generic) else x for k, x in options.items()}
        self.classifier_ = train(collection.with_photos(photos), features=matrix, **options)
        self.classes_, self._form = targets.classes, targets.form
        if problems := self.classifier_.problems:
            log.warning("Passed over in training: %s", some_of(problems))
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """(photos, classes) probabilities. Where ``y`` had one class each, a row sums to 1.

        Raises:
            MetaclassifyError: A photo cannot be read, and so would have no row.
        """
        scores = self._by_class(self._scores(X))
        if self._form != "classes":
            return scores
        scores += np.finfo(float).tiny
        return np.asarray(scores / scores.sum(axis=1, keepdims=True))

    def predict(self, X: Any) -> np.ndarray:
        """In the form of ``y``: each photo's class, its list of labels, or its row of 0 and 1."""
        chosen = self._chosen(X)
        if self._form == "classes":
            return np.asarray(self.classes_[chosen.argmax(axis=1)])
        if self._form == "lists":
            return np.fromiter((self.classes_[row].tolist() for row in chosen), object)
        return chosen.astype(int)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of the photos whose class is right, or whose known labels are all right."""
        chosen, targets = self._chosen(X), Targets.of(y)
        _check_lengths(len(chosen), len(targets.values))
        classes = list(dict.fromkeys([*self.classes_.tolist(), *targets.classes.tolist()]))
        chosen = np.pad(chosen, [(0, 0), (0, len(classes) - len(self.classes_))])
        truth = np.zeros(chosen.shape, np.int8)
        truth[:, list(map(classes.index, targets.classes.tolist()))] = targets.values
        is_right = ((chosen == truth) | (truth == UNKNOWN)).all(axis=1)
        weights = 1 if sample_weight is None else np.asarray(sample_weight)
        is_judged = (targets.values != UNKNOWN).any(axis=1)
        return float(np.average(is_right, weights=is_judged * weights))

    def _chosen(self, X: Any) -> np.ndarray:
        scores = self._scores(X)
        if self._form == "classes":
            return np.eye(len(self.classes_), dtype=bool)[self._by_class(scores).argmax(axis=1)]
        choice = Choice(threshold=self.threshold)
        return self._by_class(self.classifier_.calibration.choose(scores, choice))

    def _scores(self, X: Any) -> np.ndarray:
        """The model's own, in which no row of ``X`` depends on the others."""
        check_is_fitted(self)
        classifier, (collection, matrix) = self.classifier_, self._read(X)
        photos, photoset, problems = classifier.featurize(collection, matrix)
        if len(photos) < len(collection):
            raise InputError(f"every row of X needs a photo that can be read: {some_of(problems)}")
        logits = classifier.own_logits(photoset, classifier.pool_for(photoset, None))
        return np.asarray(expit(logits, dtype=float))

    def _by_class(self, by_label: np.ndarray) -> np.ndarray:
        """A class that no training photo had is no label of the model's, and gets zeros."""
        names = Targets.names_of(self.classes_)
        by_class = np.zeros((len(by_label), len(names)), by_label.dtype)
        by_class[:, list(map(names.index, self.classifier_.labels))] = by_label
        return by_class

    def _read(self, X: Any) -> tuple[Collection, np.ndarray | None]:
        is_array = isinstance(X, np.ndarray)
        is_one = isinstance(X, str) or (is_photo_content(X) and not is_array)
        if is_one or not hasattr(X, "__len__"):
            raise InputError("X is no list; give a list or an array of photos, or a DataFrame")
        if is_data_frame(X):
            collection = read_collection(X, self.read_options or ReadOptions())
            if len(collection) != len(X):
                raise InputError("X describes a photo in several rows; give each photo one row")
        elif is_array and X.ndim == 2 and X.dtype.kind in "biuf":
            rows = [Photo(f"row {row}", "", row=row) for row in range(len(X))]
            return Collection(Path("X"), rows), X
        else:
            collection = read_photos(X.ravel() if is_array and X.shape[1:] == (1,) else X)
        if not collection.photos:
            raise InputError("X is empty; give some photos")
        return Collection(Path("X"), list(map(_inputs_only, collection.photos))), None


def _inputs_only(photo: Photo) -> Photo:
    context = photo.context and replace(photo.context, folder="")
    return replace(photo, context=context, deleted=())


def _check_lengths(photos: int, targets: int) -> None:
    if photos != targets:
        raise InputError(f"X has {photos:,} photos and y has {targets:,} rows; give one for each")
