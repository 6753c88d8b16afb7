"""Train and test as one run says."""

from dataclasses import asdict, replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from metaclassify import metrics
from metaclassify.classifier.backbones import named_backbone
from metaclassify.classifier.train import train
from metaclassify.collection import Collection, ReadOptions
from metaclassify.collection.answers import AnswerStore
from metaclassify.collection.context import without_class_folders
from metaclassify.collection.labels import read_answers, truth_of
from metaclassify.encoders import Backbone
from metaclassify.encoders.miniature import Miniature
from metaclassify.errors import InputError, Problem
from metaclassify.evaluation.baselines import BASELINES, Task
from metaclassify.evaluation.evaluate import evaluate
from metaclassify.experiments import variations
from metaclassify.experiments.classic import classic_features
from metaclassify.experiments.run import CLASSIC, Run
from metaclassify.features.precomputed import spread_out
from metaclassify.featurizer import Featurizer, read_source
from metaclassify.methods import find_method
from metaclassify.neighbours.cache import caching_neighbours
from metaclassify.neighbours.copies import copy_groups
from metaclassify.neighbours.events import event_groups
from metaclassify.training.data import Needs, labels_to_learn, training_data


class _Tested(NamedTuple):
    labels: list[str]
    truth: np.ndarray
    scores: np.ndarray
    has_copies: bool
    has_unwritten: bool
    problems: list[Problem]


def perform(run: Run, data_fingerprint: str) -> dict[str, Any]:
    """The metrics, each label's figures for the plots, and what a reader must be told of them."""
    options = ReadOptions(**run.reading)
    whole, matrix = _read(run.source, run.training.get("features"), options, data_fingerprint)
    collection, aside = variations.parted(whole, run.set_aside)
    collection = _varied(run, collection, matrix)
    if run.training.get("backbone") == CLASSIC:
        matrix = _classic(collection, run.words)
    with caching_neighbours():
        if run.baseline:
            tested = _test_baseline(run, run.baseline, collection, matrix)
        else:
            tested = _test_model(run, collection, aside, matrix)

    truth, scores = tested.truth, tested.scores
    precision, recall = metrics.precision_recall(truth, metrics.top_k(scores, 3))
    by_label = {
        "ap": metrics.average_precisions(truth, scores),
        "precision": precision,
        "recall": recall,
    }
    splits = [photo.split for photo in collection.photos]
    return {
        "run": asdict(run),
        "metrics": metrics.summarise(truth, scores),
        "labels": {
            name: dict(zip(tested.labels, values.tolist(), strict=True))
            for name, values in by_label.items()
        },
        "sizes": {"train_size": splits.count("train"), "val_size": splits.count("val")},
        "flags": {"has_copies": tested.has_copies, "has_unwritten": tested.has_unwritten},
        "problems": [asdict(problem) for problem in tested.problems],
    }


@lru_cache(maxsize=1)
def _read(
    source: str, features: str | None, options: ReadOptions, fingerprint: str
) -> tuple[Collection, np.ndarray | None]:
    """The fingerprint keeps a worker that outlives one experiment from reusing an edited source."""
    return read_source(source, features, options)


def _varied(run: Run, collection: Collection, matrix: np.ndarray | None) -> Collection:
    if run.only_complete:
        collection = variations.only_complete(collection)
    if run.photos:
        collection = variations.parted(collection, run.photos)[1]
    if not collection.photos:
        raise InputError(f"{run.source}: set_aside or only_complete leaves no photos; relax it")
    if run.split is not None:
        collection = _resplit(run, run.split, collection, matrix)
    if not any(photo.split == "test" for photo in collection.photos):
        raise InputError(f"{run.source}: has no test split; add splits = 3 to the grid")
    if run.overlap < 1:
        collection = variations.with_overlap(collection, run.overlap, run.split or 0)
    return collection


def _resplit(run: Run, seed: int, collection: Collection, matrix: np.ndarray | None) -> Collection:
    settings, config = run.train_options()
    vocabulary, rule = labels_to_learn(collection, config)
    unsorted = without_class_folders(collection, vocabulary.words())
    photos, photoset, _ = Featurizer(_backbone(run, matrix)).read(unsorted, matrix)
    answers = read_answers(AnswerStore(collection, config.answers), photos)
    truth = truth_of(photos, vocabulary, rule, answers).closed_world()
    groups = copy_groups(photoset)
    if settings.events == "new":
        groups = event_groups(photos, groups)
    splits = variations.random_splits(photos, truth, groups, seed, run.train_size, run.val_size)
    split_of = {photo.row: split for photo, split in zip(photos, splits.tolist(), strict=True)}
    return collection.with_photos(  # An unreadable photo stays, so that the run reports it.
        replace(photo, split=split_of.get(photo.row, "unlabelled")) for photo in collection.photos
    )


def _backbone(run: Run, matrix: np.ndarray | None) -> Backbone | None:
    """Features that are yet to be learned have a stand-in, which is enough to find copies."""
    settings, config = run.train_options()
    if matrix is not None:
        return None
    if config.backbone == CLASSIC:
        return Miniature()
    return find_method(settings.arch).needs(settings).backbone or named_backbone(config.backbone)


def _classic(collection: Collection, words: int) -> np.ndarray:
    """One row for each of the source's; that of an unreadable photo is NaN, and is skipped."""
    photos = Featurizer(Miniature()).read(collection).photos
    training = np.flatnonzero([photo.split in ("train", None) for photo in photos])
    vectors = classic_features([photo.path for photo in photos], training, words=words)
    return spread_out(vectors, photos, collection.rows)


def _test_model(
    run: Run, collection: Collection, aside: Collection, matrix: np.ndarray | None
) -> _Tested:
    features = _rows_for(collection, matrix)
    options = dict(run.training)
    options["features"] = features
    if options.get("backbone") == CLASSIC:
        del options["backbone"]
    if run.searches_aside:
        options |= {"external": aside, "external_features": _rows_for(aside, matrix)}
    classifier = train(collection, **options)
    result = evaluate(
        classifier, collection, answers=options.get("answers"), features=features, pool=run.pool
    )
    return _Tested(
        result.labels,
        result.truth,
        result.scores,
        has_copies=bool(result.metrics["learned_or_copies"]),
        has_unwritten=bool(result.metrics["unwritten_as_no"]),
        problems=classifier.problems,
    )


def _test_baseline(
    run: Run, name: str, collection: Collection, matrix: np.ndarray | None
) -> _Tested:
    settings, config = run.train_options()
    data = training_data(collection, matrix, _backbone(run, matrix), settings, config, Needs())
    photos, known, new = data.photoset.without_blocks(), data.rows("train"), data.rows("test")
    pool = data.bank.pool.like(photos.take(known))
    task = Task.of(pool, data.truth.values[known], data.rule, photos.take(new))
    return _Tested(
        data.vocabulary.names,
        data.truth[new].closed_world(),
        BASELINES[name](task),
        has_copies=bool(data.bank.holds_copy(task.new).any()),
        has_unwritten=bool(data.truth[new].unwritten.any()),
        problems=data.problems,
    )


def _rows_for(part: Collection, matrix: np.ndarray | None) -> np.ndarray | None:
    """A part of a source keeps its row numbers, but may lack the source's last rows."""
    return None if matrix is None else matrix[: part.rows]
