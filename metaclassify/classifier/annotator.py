"""What a trained model and label names alone have in common: photos in, predictions out."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from numbers import Real
from typing import Any, BinaryIO, cast

import numpy as np
from PIL import Image

from metaclassify.classifier.annotations import Annotations, warn_of_precision
from metaclassify.classifier.learner import Learner
from metaclassify.classifier.prediction import Prediction
from metaclassify.classifier.source_scores import SourceScores
from metaclassify.collection import Collection, ReadOptions
from metaclassify.collection.answers import AnswerStore, AnswerTables
from metaclassify.collection.labels import Answers, LabelRule, read_answers
from metaclassify.collection.tables.frames import is_data_frame
from metaclassify.collection.vocabulary import Vocabulary
from metaclassify.errors import InputError, SettingsError, quoted, some_of
from metaclassify.featurizer import Featurized, Featurizer, Matrix, Source, read_one, read_source
from metaclassify.keywords.spelling import distinct, fold
from metaclassify.progress import log
from metaclassify.storage import StrPath
from metaclassify.training.calibration import Calibration, Choice


class Annotator(ABC):
    """What :func:`metaclassify.load` and :func:`metaclassify.from_names` return."""

    vocabulary: Vocabulary
    featurizer: Featurizer
    calibration: Calibration
    rule: LabelRule

    @property
    def labels(self) -> list[str]:
        """The labels that it scores."""
        return self.vocabulary.names

    def predict(
        self,
        photo: StrPath | bytes | BinaryIO | Image.Image | np.ndarray,
        tags: str | Iterable[str] | None = None,
        *,
        top_k: int | None = None,
        threshold: float | None = None,
        precision: float | None = None,
        reasons: bool = False,
    ) -> Prediction:
        """Label one photo.

        Args:
            photo: A path, the bytes of a file, a binary file, a PIL image or an RGB array. For a
                model of precomputed features, the photo's row of them.
            tags: These stand in for the photo's own keywords. One string is one tag.
            top_k: Choose the best labels, or at most so many of those that the next two choose.
            threshold: Choose the labels that score at least this.
            precision: Choose so that this share of the labels is right.
            reasons: Say which tags and neighbours raised each chosen label most.

        Returns:
            The chosen labels, and every label's score.

        Raises:
            MetaclassifyError: The photo cannot be read, or an option is out of range.
        """
        choice = self._choice(top_k, threshold, precision)
        if isinstance(photo, list | tuple) or is_data_frame(photo):
            raise InputError(f"predict takes one photo; give a {type(photo).__name__} to annotate")
        collection, matrix = read_one(photo)
        if matrix is not None and self.featurizer.backbone is not None:
            raise InputError("the array is one row of values; make it (height, width, 3)")
        if tags is not None:
            given = distinct(texts_of(tags, "tags"))
            collection = collection.with_photos([replace(collection.photos[0], tags=given)])
        learner = self._learner(collection, matrix, None, None)
        return next(learner.predictions(choice=choice, reasons=reasons))

    def annotate(
        self,
        source: Source,
        *,
        answers: AnswerTables = None,
        pool: str | None = None,
        top_k: int | None = None,
        threshold: float | None = None,
        precision: float | None = None,
        neighbours: bool = True,
        reasons: bool = False,
        features: Matrix | None = None,
        read_options: ReadOptions | None = None,
    ) -> Annotations:
        """Label every photo of a source.

        Args:
            source: A table, a folder or a DataFrame, or a list of those or of photos.
            answers: A table ``image,label,answer``, in place of the source's own store of answers.
            pool: Where neighbours come from: ``bank``, ``source`` or ``both``.
            top_k: Choose the best labels, or at most so many of those that the next two choose.
            threshold: Choose the labels that score at least this.
            precision: Choose so that this share of the labels is right.
            neighbours: List each photo's neighbours in its prediction.
            reasons: Say which tags and neighbours raised each chosen label most.
            features: A matrix, or its file, for a model of precomputed features.
            read_options: How to read a table whose columns have unusual names.

        Returns:
            A prediction for each photo that could be read; the others are its ``problems``.
        """
        choice = self._choice(top_k, threshold, precision)
        collection, matrix = read_source(source, features, read_options)
        learner = self._learner(collection, matrix, answers, pool)
        if not learner.has_words:
            log.info("No photo has tags to go by, so the labels come from the pixels alone.")
        rows: Any = [photo.row for photo in learner.photos]
        if is_data_frame(source):
            index = cast(Any, source).index
            rows = (index[list(collection.table_rows)] if collection.table_rows else index)[rows]
        predictions = partial(
            learner.predictions, choice=choice, neighbours=neighbours, reasons=reasons
        )
        return Annotations(predictions, choice, rows, learner.problems)

    def learner(
        self,
        source: Source,
        *,
        answers: AnswerTables | AnswerStore = None,
        features: Matrix | None = None,
        read_options: ReadOptions | None = None,
    ) -> Learner:
        """Score a source, ready to ask questions about it and to learn from the answers.

        Args:
            source: A table, a folder or a DataFrame, or a list of those or of photos.
            answers: A table ``image,label,answer``, in place of the source's own store of answers.
            features: A matrix, or its file, for a model of precomputed features.
            read_options: How to read a table whose columns have unusual names.
        """
        learner = self._learner(*read_source(source, features, read_options), answers, None)
        learner.warm_up()
        return learner

    def featurize(self, collection: Collection, matrix: np.ndarray | None) -> Featurized:
        return self.featurizer.featurize(collection, matrix)

    def _choice(
        self, top_k: int | None, threshold: float | None, precision: float | None
    ) -> Choice:
        """Refuses what cannot be done before the long work begins."""
        choice = Choice(top_k, threshold, precision)
        warn_of_precision(self.calibration, choice, self.labels)
        return choice

    def _learner(
        self,
        collection: Collection,
        matrix: np.ndarray | None,
        answers: AnswerTables | AnswerStore,
        pool: str | None,
    ) -> Learner:
        store = answers if isinstance(answers, AnswerStore) else AnswerStore(collection, answers)
        answered = store.labels()  # A bad table stops before the long work.
        annotator = self._for_answers(answered)
        if answers and answers is not store:
            _warn_of_unused(answered, annotator.vocabulary)
        source = annotator.featurize(collection, matrix)
        given = read_answers(store, source.photos, map(bytes.decode, source.photoset.ids))
        return Learner(annotator._scores(source, pool, given), collection, store)

    def _for_answers(self, labels: list[str]) -> Annotator:
        """The annotator for a source that has answers to these labels."""
        return self

    @abstractmethod
    def _scores(
        self, source: Featurized, pool: str | None, answers: list[Answers]
    ) -> SourceScores: ...


def texts_of(given: Any, name: str) -> list[str]:
    """A caller's words, of which one string is one. A DataFrame's missing cell is none."""
    is_many = isinstance(given, Iterable) and not isinstance(given, str | bytes)
    words = [x for x in (given if is_many else [given]) if x is not None and x == x]
    if not all(isinstance(word, str | Real if is_many else str) for word in words):
        raise SettingsError(f"{name} is {quoted(given)}; give a string or a list of strings")
    return list(map(str, words))


def _warn_of_unused(answered: list[str], vocabulary: Vocabulary) -> None:
    known = vocabulary.words()
    if unused := [quoted(label) for label in answered if fold(label) not in known]:
        log.warning("The answers to %s are not used, as no label is spelled so.", some_of(unused))
