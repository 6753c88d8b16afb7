"""Fit ``fusion`` by cross-validation: its judges only see opinions formed without the photo."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from metaclassify.classifier.describer import Describer
from metaclassify.classifier.wiring import Wiring
from metaclassify.evidence import Evidence
from metaclassify.evidence.names import LabelNames
from metaclassify.evidence.records import TagRecords
from metaclassify.framework import keras
from metaclassify.models.feed import shuffled_passes
from metaclassify.models.fusion import JUDGES
from metaclassify.models.scoring import Scorer
from metaclassify.neighbours.photoset import PhotoSet
from metaclassify.parallel import slices
from metaclassify.progress import progress
from metaclassify.semantics.tagsets import TagSets
from metaclassify.training.experts import LANDMARKS, Expert, fit_experts
from metaclassify.training.fit import fit, start_afresh
from metaclassify.training.lesson import Lesson
from metaclassify.training.networks import Fitted, spec_for, split_inputs
from metaclassify.training.splits import places_of

FOLDS = 8
MAX_PAIRS = 1_000_000
"""The judges have few weights, and so many pairs of photo and label are plenty for them."""
_DEPRIVED_EVERY = 8


class Cases(NamedTuple):
    """What the judges learn from: training photos, some of them again with their tags spoiled."""

    opinions: np.ndarray
    """(cases, labels, opinions)."""
    truth: np.ndarray
    blind_judge: np.ndarray
    """The judge that never sees the case, so that its verdict on it is held out too."""
    is_plain: np.ndarray


class JudgesFeed(keras.utils.Sequence):
    def __init__(self, cases: Cases, batches: np.ndarray) -> None:
        super().__init__()
        self.cases, self.batches = cases, batches

    def __len__(self) -> int:
        return len(self.batches)

    def __getitem__(self, index: int) -> Any:
        opinions, truth, blind_judge, _ = (x[self.batches[index]] for x in self.cases)
        sees = blind_judge[:, None] != np.arange(JUDGES)
        return opinions, np.float32(np.repeat(truth[:, None], JUDGES, axis=1)), np.float32(sees)


def fit_fusion(lesson: Lesson) -> Fitted:
    model, wiring, cases = fit_all_but_judges(lesson)
    logits, truth = fit_judges(model.get_layer("judges"), cases, lesson)
    if "val" in lesson.splits:
        inputs, more = split_inputs(lesson, wiring, "val")
        logits, truth = np.vstack([logits, Scorer(model)(inputs)]), np.vstack([truth, more])
    return Fitted(model, wiring, lesson.recipe, lesson.recipe.steps, logits, truth)


def fit_all_but_judges(lesson: Lesson) -> tuple[keras.Model, Wiring, Cases]:
    settings, bank, describer = lesson.settings, lesson.bank, lesson.describer
    photos, truth = lesson.photoset.take(lesson.banked[bank.labelled]), bank.votes
    folds = _folds(photos, truth, settings.seed)
    names = LabelNames.of(lesson.vocabulary, describer.text_space, describer.backbone)
    evidence = Evidence(bank, describer.text_space, names, TagRecords.of(photos.tags, truth))

    start_afresh(settings.seed)
    inputs = Wiring(settings).own_inputs(photos)
    spec = replace(spec_for(lesson, inputs), h=min(LANDMARKS, len(photos)))
    model = settings.architecture.build(spec)
    experts = fit_experts(model, inputs, truth, folds, settings.seed)
    parts = zip(*_cross_validated(lesson, photos, folds, evidence, experts), strict=True)
    return model, Wiring(settings, evidence), Cases(*map(np.concatenate, parts))


def fit_judges(judges: keras.Model, cases: Cases, lesson: Lesson) -> tuple[np.ndarray, np.ndarray]:
    """Returns the held-out logits of the plain cases, and their truth."""
    settings, recipe = lesson.settings, lesson.recipe
    judges.get_layer("scaling").set_weights(_scaling(cases.opinions))
    batches = shuffled_passes(len(cases.truth), recipe.batch_size, recipe.steps, settings.seed)
    fit(judges, JudgesFeed(cases, batches), settings.loss, recipe)
    opinions, truth, blind_judge, _ = (x[cases.is_plain] for x in cases)
    verdicts = np.concatenate([judges(opinions[part]) for part in slices(len(truth), 512)])
    return verdicts[np.arange(len(truth)), blind_judge], truth


def _scaling(opinions: np.ndarray) -> list[np.ndarray]:
    """Each opinion's mean and variance. A rare one is not blown up, and an unseen one is muted."""
    mean, variance = opinions.mean(axis=(0, 1), dtype=float), opinions.var(axis=(0, 1), dtype=float)
    extent = np.ptp(opinions, axis=(0, 1))
    return [mean, np.where(extent > 1e-4, variance + np.square(extent / 16), 1e6)]


def _folds(photos: PhotoSet, truth: np.ndarray, seed: int) -> np.ndarray:
    places = places_of(photos, truth, seed)
    return np.unique(np.minimum(places * FOLDS, FOLDS - 1).astype(int), return_inverse=True)[1]


def _cross_validated(
    lesson: Lesson, photos: PhotoSet, folds: np.ndarray, evidence: Evidence, experts: list[Expert]
) -> Iterator[Cases]:
    truth, pool = lesson.bank.votes, lesson.pool("train")
    most = max(MAX_PAIRS // truth.shape[1] // FOLDS, 1)
    for fold in progress(range(folds.max() + 1), title="Cross-validating", unit="folds"):
        others, own = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)[:most]
        records = TagRecords.of(photos.tags.take(others), truth[others])
        # A fold's own rate of a label would tell the judges whether the fold has an example of it.
        records = replace(records, rates=evidence.records.rates)
        wiring = Wiring(lesson.settings, replace(evidence, records=records))
        for rows, case, is_plain in _variants(photos, own, lesson.describer):
            inputs, _ = wiring.inputs(case, pool)
            opinions = [*(x.opinions(inputs, fold) for x in experts), inputs.own["evidence"]]
            constants = (np.full(len(rows), x) for x in (fold % JUDGES, is_plain))
            yield Cases(np.dstack(opinions), truth[rows], *constants)


def _variants(
    photos: PhotoSet, rows: np.ndarray, describer: Describer
) -> Iterator[tuple[np.ndarray, PhotoSet, bool]]:
    """The photos as they are, some with no tags, and some with tags that the bank never saw."""
    yield rows, photos.take(rows), True

    some = rows[::_DEPRIVED_EVERY]
    nothing = TagSets.of([()] * len(some))
    bare = replace(photos.take(some).retagged(nothing), links=photos.links and nothing)
    yield some, describer.with_vectors(bare), False

    some = rows[::-_DEPRIVED_EVERY]
    foreign = photos.take(some)
    yield some, replace(foreign, tags=replace(foreign.tags, hashes=foreign.tags.hashes + 1)), False
