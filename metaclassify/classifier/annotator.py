"""What a trained model and label names alone have in common: photos in, predictions out."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from metaclassify.classifier.explanations import Explainer, Scored
from metaclassify.classifier.prediction import Prediction
from metaclassify.collection import Collection, ReadOptions
from metaclassify.collection.labels import LabelRule
from metaclassify.collection.vocabulary import Vocabulary
from metaclassify.errors import Problem
from metaclassify.featurizer import (
    Featurized,
    Featurizer,
    Matrix,
    Source,
    read_one,
    read_source,
)
from metaclassify.keywords.spelling import distinct, fold
from metaclassify.neighbours.photoset import PhotoSet
from metaclassify.neighbours.pool import Pool
from metaclassify.parallel import slices
from metaclassify.progress import log, progress
from metaclassify.storage import StrPath
from metaclassify.training.calibration import Calibration, Choice

_BATCH_SIZE = 2048


class Annotations(Iterator[Prediction]):
    """Predictions in the source's order, made as they are asked for."""

    def __init__(self, predictions: Iterator[Prediction], problems: list[Problem]) -> None:
        self._predictions = predictions
        self.problems = problems
        """The files that were passed over, and why."""

    def __next__(self) -> Prediction:
        return next(self._predictions)


class Annotator(ABC):
    vocabulary: Vocabulary
    featurizer: Featurizer
    calibration: Calibration
    rule: LabelRule

    @property
    def labels(self) -> list[str]:
        return self.vocabulary.names

    @abstractmethod
    def score(self, photos: PhotoSet, pool: Pool) -> Scored: ...

    @abstractmethod
    def pool_for(self, photos: PhotoSet, pool: str | None) -> Pool: ...

    def predict(
        self,
        photo: StrPath | np.ndarray,
        tags: str | Iterable[str] | None = None,
        *,
        top_k: int | None = None,
        threshold: float | None = None,
        precision: float | None = None,
        reasons: bool = False,
    ) -> Prediction:
        """Label one photo: a file, or its row of precomputed features.

        ``tags`` stand in for the keywords in the file and its sidecars; one string is one tag.
        """
        collection, matrix = read_one(photo)
        if tags is not None:
            given = distinct([tags] if isinstance(tags, str) else map(str, tags))
            collection = collection.with_photos([replace(collection.photos[0], tags=given)])
        featurized = self.featurize(collection, matrix)
        pool = self.pool_for(featurized.photoset, None)
        choice = Choice(top_k, threshold, precision)
        return next(self._predictions(featurized, pool, choice, neighbours=True, reasons=reasons))

    def annotate(
        self,
        source: Source,
        *,
        pool: str | None = None,
        top_k: int | None = None,
        threshold: float | None = None,
        precision: float | None = None,
        neighbours: bool = True,
        reasons: bool = False,
        features: Matrix | None = None,
        read_options: ReadOptions | None = None,
    ) -> Annotations:
        """Label every photo of a table or folder.

        ``pool`` is ``bank``, ``source`` or ``both``: where neighbours come from.
        ``neighbours`` lists them in each prediction, and ``reasons`` says what moved each label.
        """
        choice = Choice(top_k, threshold, precision)
        self.calibration.least(choice)  # Refuses what cannot be done, before the long work.
        featurized = self.featurize(*read_source(source, features, read_options))
        if not featurized.photoset.tags.matrix.nnz:
            log.info("No photo has tags to go by, so the labels come from the pixels alone.")
        photos = self.pool_for(featurized.photoset, pool)
        predictions = self._predictions(featurized, photos, choice, neighbours, reasons)
        return Annotations(predictions, featurized.problems)

    def featurize(self, collection: Collection, matrix: np.ndarray | None) -> Featurized:
        return self.featurizer.featurize(collection, matrix)

    def in_parts(self, photos: PhotoSet, pool: Pool) -> Iterator[tuple[slice, PhotoSet, Scored]]:
        """Score a few photos at a time, so that memory does not grow with their number."""
        with progress(title="Scoring", unit="photos", total=len(photos)) as bar:
            for part in slices(len(photos), _BATCH_SIZE):
                some = photos.take(np.arange(part.start, part.stop))
                yield part, some, self.score(some, pool)
                bar.update(len(some))

    def neighbour_labels(self, photos: PhotoSet, rows: np.ndarray) -> list[tuple[str, ...]]:
        return [()] * len(rows)

    def _predictions(
        self, featurized: Featurized, pool: Pool, choice: Choice, neighbours: bool, reasons: bool
    ) -> Iterator[Prediction]:
        explainer = Explainer(self, pool)
        labels, terms = self.labels, self.vocabulary.terms
        columns = {label: column for column, label in enumerate(labels)}
        meanings = self.vocabulary.meanings()
        for part, some, scored in self.in_parts(featurized.photoset, pool):
            photos = featurized.photos[part]
            chosen = self.calibration.choose(scored.probabilities, choice)
            if self.rule.from_keywords:
                for row, photo in enumerate(photos):
                    chosen[row, [columns[x] for x in _carried(photo.tags, meanings)]] = True
            near = explainer.neighbours(some, scored) if neighbours or reasons else [[]] * len(some)
            why = explainer.reasons(some, scored, near, chosen) if reasons else [{}] * len(some)
            for row, photo in enumerate(photos):
                scores = scored.probabilities[row].tolist()
                best = sorted(np.flatnonzero(chosen[row]).tolist(), key=lambda c: -scores[c])
                carried = _carried(photo.tags + photo.added, meanings)
                yield Prediction(
                    image=photo.name,
                    path=photo.path,
                    id=some.ids[row].decode(),
                    tags=list(photo.tags),
                    labels=[labels[c] for c in best],
                    new=[labels[c] for c in best if labels[c] not in carried],
                    scores=dict(zip(labels, scores, strict=True)),
                    neighbours=list(near[row]),
                    reasons=dict(why[row]),
                    hierarchy={labels[c]: terms[c].parents for c in best if terms[c].parents},
                )


def _carried(keywords: Iterable[str], meanings: dict[str, tuple[str, ...]]) -> set[str]:
    return {term for keyword in keywords for term in meanings.get(fold(keyword), ())}
