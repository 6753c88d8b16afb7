"""What a trained model and label names alone have in common: photos in, predictions out."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import BinaryIO

import numpy as np
from PIL import Image

from metaclassify.classifier.learner import Learner
from metaclassify.classifier.prediction import Prediction
from metaclassify.classifier.source_scores import SourceScores
from metaclassify.collection import Collection, ReadOptions
from metaclassify.collection.answers import AnswerStore, AnswerTables
from metaclassify.collection.labels import Answers, LabelRule, read_answers
from metaclassify.collection.vocabulary import Vocabulary
from metaclassify.errors import Problem
from metaclassify.featurizer import Featurized, Featurizer, Matrix, Source, read_one, read_source
from metaclassify.keywords.spelling import distinct
from metaclassify.progress import log
from metaclassify.storage import StrPath
from metaclassify.training.calibration import Calibration, Choice


class Annotations(Iterator[Prediction]):
    """Predictions in the source's order, made as they are asked for."""

    def __init__(self, predictions: Iterator[Prediction], problems: list[Problem]) -> None:
        self._predictions = predictions
        self.problems = problems
        """The files that were passed over, and why."""

    def __next__(self) -> Prediction:
        return next(self._predictions)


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
        """
        choice = Choice(top_k, threshold, precision)
        collection, matrix = read_one(photo)
        if tags is not None:
            given = distinct([tags] if isinstance(tags, str) else map(str, tags))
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
        """
        choice = Choice(top_k, threshold, precision)
        self.calibration.least(choice)  # Refuses what cannot be done, before the long work.
        learner = self._learner(*read_source(source, features, read_options), answers, pool)
        if not any(photo.tags or photo.context for photo in learner.photos):
            log.info("No photo has tags to go by, so the labels come from the pixels alone.")
        predictions = learner.predictions(choice=choice, neighbours=neighbours, reasons=reasons)
        return Annotations(predictions, learner.problems)

    def learner(
        self,
        source: Source,
        *,
        answers: AnswerTables | AnswerStore = None,
        features: Matrix | None = None,
        read_options: ReadOptions | None = None,
    ) -> Learner:
        """Score a source, ready to ask questions about it and to learn from the answers.

        The arguments are those of :meth:`annotate`.
        """
        learner = self._learner(*read_source(source, features, read_options), answers, None)
        learner.warm_up()
        return learner

    def featurize(self, collection: Collection, matrix: np.ndarray | None) -> Featurized:
        return self.featurizer.featurize(collection, matrix)

    def _learner(
        self,
        collection: Collection,
        matrix: np.ndarray | None,
        answers: AnswerTables | AnswerStore,
        pool: str | None,
    ) -> Learner:
        store = answers if isinstance(answers, AnswerStore) else AnswerStore(collection, answers)
        annotator = self._for_answers(store.labels())  # A bad table stops before the long work.
        source = annotator.featurize(collection, matrix)
        given = read_answers(store, source.photos, map(bytes.decode, source.photoset.ids))
        return Learner(annotator._scores(source, pool, given))

    def _for_answers(self, labels: list[str]) -> "Annotator":
        """The annotator for a source that has answers to these labels."""
        return self

    @abstractmethod
    def _scores(
        self, source: Featurized, pool: str | None, answers: list[Answers]
    ) -> SourceScores: ...
