"""One run of an experiment: one set of options on one split."""

import json
from dataclasses import asdict, dataclass, fields, replace
from functools import lru_cache
from typing import Any, ClassVar

import numpy as np
import xxhash

from metaclassify import metrics
from metaclassify.classifier.backbones import named_backbone
from metaclassify.classifier.train import split_options
from metaclassify.collection import Collection, ReadOptions
from metaclassify.collection.file_cache import file_stamp
from metaclassify.collection.labels import YES, truth_of
from metaclassify.collection.vocabulary import Vocabulary
from metaclassify.encoders.miniature import Miniature
from metaclassify.errors import InputError, Problem, SettingsError
from metaclassify.evaluation.gong import BASELINES
from metaclassify.experiments import variations
from metaclassify.experiments.classic import classic_features
from metaclassify.features.precomputed import spread_out
from metaclassify.featurizer import Featurizer, read_source
from metaclassify.methods import find_method
from metaclassify.neighbours.cache import caching_neighbours

PATHS = {
    "source",
    "features",
    "external",
    "external_features",
    "vocabulary",
    "w2v",
    "wnet",
    "backbone",
    "images",
}
_READING = {field.name for field in fields(ReadOptions)}


@dataclass(frozen=True)
class Run:
    METRICS: ClassVar = list(metrics.summarise(np.eye(2, dtype=bool), np.eye(2)))

    source: str
    training: dict[str, Any]
    """The options of ``train``; ``arch`` may also be knn or svm, and ``backbone`` classic."""
    reading: dict[str, Any]
    split: int | None = None
    """The seed of a random split, or ``None`` for the source's own."""
    train_size: float = 0.6
    val_size: float = 0.2
    photos: int | None = None
    set_aside: int = 0
    """Photos that are taken out first; the ``external`` protocol finds neighbours among them."""
    only_complete: bool = False
    overlap: float = 1.0
    pool: str | None = None
    words: int = 5000
    """The size of each codebook of the classic features."""

    @classmethod
    def of(cls, options: dict[str, Any], split: int | None) -> "Run":
        """Checks the options now, so that a slip does not show only after hours of other runs."""
        if "source" not in options:
            raise SettingsError('there is no source; add a line like source = "photos.csv"')
        own = {f.name: options[f.name] for f in fields(cls) if f.name in options}
        reading = {name: options[name] for name in _READING & options.keys()}
        training = {"seed": split or 0} | {
            k: v for k, v in options.items() if k not in own | reading
        }
        run = cls(training=training, reading=reading, split=split, **own)
        if not 0 <= run.overlap <= 1:
            raise SettingsError(f"overlap is {run.overlap}; give a share from 0 to 1")
        run._sorted()
        return run

    @property
    def key(self) -> str:
        """Equal for runs that must give the same result, however their options were spelled."""
        settings, config = self._sorted()
        given = {k: v for k, v in {**asdict(config), "source": self.source}.items() if k in PATHS}
        stamps = {name: file_stamp(path) for name, path in given.items() if path}
        resolved = [
            self.training.get("arch"),
            asdict(find_method(settings.arch).resolved(settings)),
            asdict(config),
        ]
        featurized = [asdict(replace(self, training={})), resolved, stamps]
        return xxhash.xxh3_64_hexdigest(json.dumps(featurized, sort_keys=True).encode())

    def perform(self) -> dict[str, Any]:
        """The metrics, and each label's figures for the plots."""
        options = dict(self.training)
        collection, matrix = _read(
            self.source, options.pop("features", None), ReadOptions(**self.reading)
        )
        collection, aside = variations.parted(collection, self.set_aside)
        collection = self._varied(collection)
        if options.get("backbone") == "classic":
            matrix = self._classic(collection)
            del options["backbone"]
        if self._searches_aside:
            options |= {"external": aside, "external_features": matrix}
        if options.get("arch") in BASELINES:
            labels, truth, scores, problems = self._baseline(collection, matrix)
        else:
            from metaclassify import evaluate, train  # These bring in TensorFlow.

            with caching_neighbours():
                classifier = train(collection, features=matrix, **options)
                result = evaluate(classifier, collection, features=matrix, pool=self.pool)
            labels, truth, scores = result.labels, result.truth, result.scores
            problems = classifier.problems
        precision, recall = metrics.precision_recall(truth, metrics.top_k(scores, 3))
        per_label = {
            "ap": metrics.average_precisions(truth, scores),
            "precision": precision,
            "recall": recall,
        }
        return {
            "run": asdict(self),
            "metrics": metrics.summarise(truth, scores),
            "labels": {
                name: dict(zip(labels, x.tolist(), strict=True)) for name, x in per_label.items()
            },
            "problems": [asdict(problem) for problem in problems],
        }

    def _sorted(self) -> tuple[Any, Any]:
        options = self.training | ({"external": self.source} if self._searches_aside else {})
        return split_options(
            options | ({"arch": "visual"} if options.get("arch") in BASELINES else {})
        )

    @property
    def _searches_aside(self) -> bool:
        return bool(self.set_aside) and self.training.get("protocol") == "external"

    def _varied(self, collection: Collection) -> Collection:
        if self.only_complete:
            collection = variations.only_complete(collection)
        if self.photos:
            collection = variations.parted(collection, self.photos)[1]
        if self.split is not None:
            collection = variations.resplit(collection, self.split, self.train_size, self.val_size)
        if not any(photo.split == "test" for photo in collection.photos):
            raise InputError(f"{self.source}: has no test split; add splits = 3 to the grid")
        if self.overlap < 1:
            collection = variations.with_overlap(collection, self.overlap, self.split or 0)
        return collection

    def _classic(self, collection: Collection) -> np.ndarray:
        """One row for each of the source's; that of an unreadable photo is NaN, and is skipped."""
        photos = Featurizer(Miniature()).read(collection).photos
        training = np.flatnonzero([photo.split == "train" for photo in photos])
        vectors = classic_features([photo.path for photo in photos], training, words=self.words)
        return spread_out(vectors, photos, collection.rows)

    def _baseline(
        self, collection: Collection, matrix: np.ndarray | None
    ) -> tuple[list[str], np.ndarray, np.ndarray, list[Problem]]:
        backbone = named_backbone(self._sorted()[1].backbone) if matrix is None else None
        photos, photoset, problems = Featurizer(backbone).read(collection, matrix)
        truth = truth_of(photos, Vocabulary.of(collection.labels)).values == YES
        known, new = (np.flatnonzero([p.split == x for p in photos]) for x in ("train", "test"))
        features = (photoset.features[rows].astype(np.float32) for rows in (known, new))
        scores = BASELINES[self.training["arch"]](next(features), truth[known], next(features))
        return collection.labels, truth[new], scores, problems


_read = lru_cache(maxsize=1)(read_source)
