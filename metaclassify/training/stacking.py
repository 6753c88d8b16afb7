"""Fit ``fusion`` by cross-validation: its judges only see opinions formed without the photo."""

from dataclasses import replace
from typing import Any

import numpy as np

from metaclassify.classifier.wiring import Wiring
from metaclassify.evidence import Evidence
from metaclassify.evidence.names import LabelNames
from metaclassify.evidence.records import TagRecords
from metaclassify.models.feed import ModelInputs, TrainingFeed
from metaclassify.models.fusion import JUDGES
from metaclassify.models.scoring import Scorer
from metaclassify.neighbours.photoset import PhotoSet
from metaclassify.progress import progress
from metaclassify.semantics.tagsets import TagSets
from metaclassify.training.experts import LANDMARKS, Expert, fit_experts
from metaclassify.training.fit import fit, start_afresh
from metaclassify.training.lesson import Lesson, places_of
from metaclassify.training.networks import Fitted, spec_for, split_inputs

FOLDS = 8
MAX_PAIRS = 1_000_000
"""The judges have few weights, and so many pairs of photo and label are plenty for them."""
_DEPRIVED_EVERY = 8


class JudgesFeed(TrainingFeed):
    """Each judge is blind to some folds, so that its verdicts on those are held out too."""

    def __init__(
        self, opinions: np.ndarray, truth: np.ndarray, blind: np.ndarray, *schedule: int
    ) -> None:
        nobody = np.zeros((len(truth), 0), int)
        super().__init__(ModelInputs({"opinions": opinions}, blind, nobody), truth, *schedule)
        self.sees = (blind[:, None] != np.arange(JUDGES)).astype(np.float32)

    def __getitem__(self, index: int) -> Any:
        inputs, truth = super().__getitem__(index)
        return (
            inputs["opinions"],
            np.repeat(truth[:, None], JUDGES, axis=1),
            self.sees[self.batches[index]],
        )


def fit_fusion(lesson: Lesson) -> Fitted:
    settings, recipe, bank, describer = (
        lesson.settings,
        lesson.recipe,
        lesson.bank,
        lesson.describer,
    )
    rows = lesson.banked[bank.labelled]
    photos, truth = lesson.photoset.take(rows), bank.votes
    places = places_of(photos, truth, np.arange(len(rows)), settings.seed)
    folds = np.unique(np.minimum(places * FOLDS, FOLDS - 1).astype(int), return_inverse=True)[1]
    names = LabelNames.of(lesson.vocabulary, describer.text_space, describer.backbone)
    evidence = Evidence(bank, describer.text_space, names, TagRecords.of(photos.tags, truth))

    start_afresh(settings.seed)
    plain = Wiring(settings).own_inputs(photos)
    spec = replace(spec_for(lesson, plain, recipe), h=min(LANDMARKS, len(rows)))
    model = settings.architecture.build(spec)
    experts = fit_experts(model, plain, truth, folds, settings.seed)
    opinions, cases, is_plain = _cross_validated(lesson, photos, folds, evidence, experts)

    judges, blind = model.get_layer("judges"), folds[cases] % JUDGES
    judges.get_layer("scaling").adapt(opinions)
    feed = JudgesFeed(opinions, truth[cases], blind, recipe.batch_size, recipe.steps, settings.seed)
    step = fit(judges, feed, settings.loss, recipe)

    wiring = Wiring(settings, evidence)
    verdicts = judges.predict(opinions[is_plain], batch_size=512, verbose=0)
    logits, held_truth = verdicts[np.arange(len(verdicts)), blind[is_plain]], truth[cases[is_plain]]
    if "val" in lesson.splits:
        inputs, val_truth = split_inputs(lesson, wiring, "val")
        logits, held_truth = (
            np.vstack([logits, Scorer(model)(inputs)]),
            np.vstack([held_truth, val_truth]),
        )
    return Fitted(model, wiring, recipe, step, logits, held_truth)


def _cross_validated(
    lesson: Lesson, photos: PhotoSet, folds: np.ndarray, evidence: Evidence, experts: list[Expert]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(cases, labels, opinions), each case's photo, and whether its tags are as they came."""
    truth, pool = lesson.bank.votes, lesson.pool("train")
    most = max(MAX_PAIRS // truth.shape[1] // FOLDS, 1)
    opinions, cases, is_plain = [], [], []
    for fold in progress(range(folds.max() + 1), title="Cross-validating", unit="folds"):
        others, rows = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)[:most]
        records = TagRecords.of(photos.tags.take(others), truth[others])
        # A fold's own rate of a label would tell the judges whether the fold has an example of it.
        records = replace(records, rates=evidence.records.rates)
        wiring = Wiring(lesson.settings, replace(evidence, records=records))
        untagged, foreign = rows[::_DEPRIVED_EVERY], rows[1::_DEPRIVED_EVERY]
        for some, change in (
            (rows, None),
            (untagged, _without_tags),
            (foreign, _with_foreign_tags),
        ):
            if len(some):
                case = (
                    photos.take(some)
                    if change is None
                    else lesson.describer.with_vectors(change(photos.take(some)))
                )
                inputs, _ = wiring.inputs(case, pool)
                of_experts = [expert.opinions(inputs, fold) for expert in experts]
                opinions.append(np.dstack([*of_experts, inputs.own["evidence"]]))
                cases.append(some)
                is_plain.append(np.full(len(some), change is None))
    return np.concatenate(opinions), np.concatenate(cases), np.concatenate(is_plain)


def _without_tags(photos: PhotoSet) -> PhotoSet:
    nothing = TagSets.of([()] * len(photos))
    return replace(photos.retagged(nothing), links=None if photos.links is None else nothing)


def _with_foreign_tags(photos: PhotoSet) -> PhotoSet:
    """The same meanings under hashes that the bank has never seen."""
    return replace(photos, tags=replace(photos.tags, hashes=photos.tags.hashes + np.uint64(1)))
