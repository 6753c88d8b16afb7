"""Score a model on photos whose truth is known."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from metaclassify import metrics
from metaclassify.classifier.trained import Classifier
from metaclassify.collection import Collection, Photo, ReadOptions
from metaclassify.collection.labels import UNKNOWN, YES, truth_of
from metaclassify.errors import InputError, Problem, SettingsError
from metaclassify.evaluation.baselines import baseline_scores
from metaclassify.featurizer import Featurized, Matrix, Source, read_source
from metaclassify.keywords.spelling import fold
from metaclassify.neighbours.protocols import pool_rows, uniform_hash
from metaclassify.progress import log
from metaclassify.storage import Output, StrPath
from metaclassify.training.calibration import Choice


@dataclass(frozen=True)
class Evaluation:
    metrics: dict[str, Any]
    """In percent, but for the counts and ``calibration_error``."""
    labels: list[str]
    photos: list[Photo]
    truth: np.ndarray
    scores: np.ndarray
    chosen: np.ndarray
    baselines: dict[str, tuple[float, float, float]]
    """``map_label`` with its 95% interval, for the model and each simpler method."""
    problems: list[Problem]

    def write_report(self, path: StrPath, *, force: bool = False) -> None:
        """One self-contained HTML page. Only with ``force`` does it replace another file."""
        from metaclassify.evaluation.report import write_report

        output = Output.at(path, "report", force)
        write_report(output, **{k: v for k, v in vars(self).items() if k != "problems"})


def evaluate(
    classifier: Classifier,
    source: Source,
    *,
    split: str | None = None,
    pool: str | None = None,
    baselines: bool = False,
    top_k: int | None = None,
    threshold: float | None = None,
    precision: float | None = None,
    features: Matrix | None = None,
    read_options: ReadOptions | None = None,
) -> Evaluation:
    """Measure on a source's test split or, if it has none, on the photos that are new to the model.

    Neighbours follow the protocol that the model was trained under, unless ``pool`` is given.
    """
    if not isinstance(classifier, Classifier):
        raise SettingsError("evaluate takes a trained model; get one from metaclassify.load")
    choice, settings = Choice(top_k, threshold, precision), classifier.settings
    collection, matrix = read_source(source, features, read_options)
    collection = _with_truth(collection, classifier)
    split = _split_to_score(collection, split)
    if pool is None and settings.protocol not in ("whole", "disjoint"):
        collection = collection.with_photos(p for p in collection.photos if _counts(p, split))
    featurized = classifier.featurize(collection, matrix)
    rows = _rows_to_score(featurized, classifier, split, collection)

    everything = featurized.photoset
    splits = np.where(np.isin(np.arange(len(everything)), rows), split or "test", "other")
    others = pool_rows(
        settings.protocol, split or "test", splits, uniform_hash(everything.seeds, settings.seed)
    )
    if pool is None and others is not None:
        neighbours = classifier.bank.pool.like(everything.take(others))
    else:
        neighbours = classifier.pool_for(everything, pool)

    photoset, photos = everything.take(rows), [featurized.photos[row] for row in rows]
    parts = classifier.in_parts(photoset, neighbours)
    scores = np.concatenate([scored.probabilities for _, _, scored in parts])
    truth = truth_of(photos, classifier.vocabulary, classifier.rule).closed_world()
    if not (truth == YES).any():
        raise InputError(
            f"{collection.source}: no photo to score has any of the model's labels; "
            "compare their spelling with `metaclassify info`"
        )
    chosen = classifier.calibration.choose(scores, choice)
    compared = (
        {"this model": scores, **baseline_scores(classifier.bank, photoset)} if baselines else {}
    )
    return Evaluation(
        metrics=_metrics(truth, scores, chosen),
        labels=classifier.labels,
        photos=photos,
        truth=truth == YES,
        scores=scores,
        chosen=chosen,
        baselines={
            name: (metrics.map_label(truth, x), *metrics.bootstrap_interval(truth, x))
            for name, x in compared.items()
        },
        problems=featurized.problems,
    )


def _metrics(truth: np.ndarray, scores: np.ndarray, chosen: np.ndarray) -> dict[str, Any]:
    return {
        **metrics.summarise(truth, scores),
        **metrics.choice_metrics(truth, chosen),
        "calibration_error": metrics.calibration_error(truth, scores),
    }


def _with_truth(collection: Collection, classifier: Classifier) -> Collection:
    """Marks the photos for which nothing is known, so that they are not scored."""
    known = classifier.vocabulary.words()
    if foreign := [label for label in collection.labels if fold(label) not in known]:
        log.warning("Not scored, as the model does not have them: %s", ", ".join(foreign))
    truth = truth_of(collection.photos, classifier.vocabulary, classifier.rule).closed_world()
    return collection.with_photos(
        photo if is_known else replace(photo, split="unlabelled")
        for photo, is_known in zip(collection.photos, (truth != UNKNOWN).any(axis=1), strict=True)
    )


def _split_to_score(collection: Collection, split: str | None) -> str | None:
    """``None`` stands for the photos that the model never learned from."""
    given = {photo.split for photo in collection.photos} - {None, "unlabelled"}
    if split in (None, "test"):
        split = "test" if "test" in given else None
    if not any(_counts(photo, split) for photo in collection.photos):
        if split and split not in given:
            raise InputError(f"{collection.source}: has no {split} split; leave out --split")
        raise InputError(f"{collection.source}: no photo to score has labels; fill some in")
    return split


def _counts(photo: Photo, split: str | None) -> bool:
    return photo.split != "unlabelled" and split in (None, photo.split)


def _rows_to_score(
    featurized: Featurized, classifier: Classifier, split: str | None, collection: Collection
) -> np.ndarray:
    photos = featurized.photoset
    counted = np.array([_counts(photo, split) for photo in featurized.photos])
    learned = np.isin(photos.seeds, classifier.learned)
    if split is None:
        counted &= ~learned
        rows = np.flatnonzero(counted)
        counted[rows] = ~classifier.bank.holds_copy(photos.take(rows))
    elif split != "train" and (seen := (counted & learned).sum()):
        log.warning("The model learned from %d of these photos, which flatters it.", seen)
    if not counted.any():
        raise InputError(
            f"{collection.source}: the model learned from all of these photos; give other photos, "
            "or see its validation score with `metaclassify info`"
        )
    if split is None:
        log.info("Scoring the %d photos that the model never learned from.", counted.sum())
    return np.flatnonzero(counted)
