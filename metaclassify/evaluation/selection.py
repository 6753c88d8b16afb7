"""Which photos of a source are scored, what is true of them, and where their neighbours lie."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from metaclassify.classifier.trained import Classifier
from metaclassify.collection import Collection, Photo
from metaclassify.collection.answers import AnswerStore, AnswerTables
from metaclassify.collection.context import without_class_folders
from metaclassify.collection.labels import UNKNOWN, YES, Truth, read_answers, truth_of
from metaclassify.errors import InputError, Problem, some_of
from metaclassify.keywords.spelling import fold
from metaclassify.neighbours.copies import copy_groups
from metaclassify.neighbours.events import in_known_event
from metaclassify.neighbours.photoset import PhotoSet
from metaclassify.neighbours.pool import Pool
from metaclassify.neighbours.protocols import pool_rows, uniform_hash
from metaclassify.progress import log


@dataclass(frozen=True)
class Selection:
    """Every array has a row for each scored photo."""

    split: str | None
    """``None`` stands for the photos that the model never learned from."""
    photos: list[Photo]
    photoset: PhotoSet
    pool: Pool
    truth: Truth
    is_learned: np.ndarray
    is_copy: np.ndarray
    """The near copies of photos that the model learned from."""
    is_of_known_event: np.ndarray
    """The photos from an outing, folder or album that the model learned other photos of."""
    events: str | None
    """``new``, ``known``, ``mixed`` or ``untold``, or ``None`` where the photos form no events."""
    problems: list[Problem]


def select(
    classifier: Classifier,
    collection: Collection,
    matrix: np.ndarray | None,
    *,
    split: str | None,
    answers: AnswerTables,
    pool: str | None,
) -> Selection:
    _name_foreign_labels(collection, classifier)
    given = read_answers(AnswerStore(collection, answers), collection.photos)
    # Counted as right or left out, the suggestions that apply wrote would hide every mistake.
    own = [replace(photo, added=()) if photo.added else photo for photo in collection.photos]
    truth = truth_of(own, classifier.vocabulary, classifier.rule, given)
    collection = without_class_folders(collection, classifier.vocabulary.words())
    split, is_wanted = _wanted(collection, truth, split)

    # Copies of the training photos that the bank had no room for show only in the source.
    is_bank_cut = len(classifier.bank.truth) < classifier.history["photos"]["train"]
    searches_others = pool is not None or classifier.settings.protocol in ("whole", "disjoint")
    needed = _where(collection.photos, is_wanted | (is_bank_cut or searches_others))
    photos, everything, problems = classifier.featurize(collection.with_photos(needed), matrix)
    place_of = {(photo.row, photo.name): place for place, photo in enumerate(collection.photos)}
    places = np.array([place_of[photo.row, photo.name] for photo in photos])

    is_scored, is_learned = is_wanted[places], np.isin(everything.seeds, classifier.learned)
    is_copy = np.zeros(len(photos), bool)
    if len(unseen := np.flatnonzero(is_scored & ~is_learned)):
        is_copy[unseen] = classifier.bank.holds_copy(everything.take(unseen))
    if is_bank_cut:
        groups = copy_groups(everything)
        is_copy |= np.isin(groups, groups[is_learned]) & ~is_learned
    if split is None:
        is_scored &= ~(is_learned | is_copy)
    if not is_scored.any():
        raise InputError(
            f"{collection.source}: the model learned from all of these photos; give other photos, "
            "or see its validation score with `metaclassify info`"
        )

    rows, scored = np.flatnonzero(is_scored), places[is_scored]
    if not (truth.values[scored] == YES).any():
        raise InputError(
            f"{collection.source}: no photo to score has any of the model's labels; "
            "compare their spelling with `metaclassify info`"
        )
    is_of_known_event, events = _events(collection.photos, places[is_learned], scored)
    return Selection(
        split=split,
        photos=_where(photos, is_scored),
        photoset=everything.take(rows),
        pool=_pool(classifier, everything, is_scored, split or "test", pool),
        truth=truth[scored],
        is_learned=is_learned[rows],
        is_copy=is_copy[rows],
        is_of_known_event=is_of_known_event,
        events=events,
        problems=problems,
    )


def _name_foreign_labels(collection: Collection, classifier: Classifier) -> None:
    known = classifier.vocabulary.words()
    if foreign := [label for label in collection.labels if fold(label) not in known]:
        log.warning("Not scored, as the model does not have them: %s", some_of(foreign))


def _wanted(
    collection: Collection, truth: Truth, split: str | None
) -> tuple[str | None, np.ndarray]:
    """The split to score, and which of the source's photos are in it and have a truth."""
    splits = np.array([photo.split or "" for photo in collection.photos])
    is_labelled = (truth.closed_world() != UNKNOWN).any(axis=1) & (splits != "unlabelled")
    if not is_labelled.any():
        raise InputError(
            f"{collection.source}: no photo to score has labels; fill some in, or give --answers"
        )
    if split in (None, "test") and "test" not in splits[is_labelled]:
        return None, is_labelled
    split = split or "test"
    if split not in splits[is_labelled]:
        raise InputError(f"{collection.source}: has no {split} split; leave out --split")
    return split, is_labelled & (splits == split)


def _pool(
    classifier: Classifier, photos: PhotoSet, is_scored: np.ndarray, split: str, pool: str | None
) -> Pool:
    """As in the protocol that the model was trained under, unless ``pool`` names another."""
    settings, splits = classifier.settings, np.where(is_scored, split, "other")
    rows = pool_rows(settings.protocol, split, splits, uniform_hash(photos.seeds, settings.seed))
    if pool is None and rows is not None:
        return classifier.bank.pool.like(photos.take(rows))
    return classifier.pool_for(photos, pool)


def _events(
    photos: Sequence[Photo], learned: np.ndarray, scored: np.ndarray
) -> tuple[np.ndarray, str | None]:
    """A model keeps no times or folders, so only the source can show which events it knows."""
    teaches = np.array([photo.split in ("train", "val") for photo in photos])
    teaches[learned], teaches[scored] = True, False
    is_known = in_known_event([photos[place] for place in scored], _where(photos, teaches))
    if is_known is None:
        return np.zeros(len(scored), bool), None
    if not is_known.any():
        return is_known, "new" if teaches.any() else "untold"
    return is_known, "known" if is_known.all() else "mixed"


def _where(photos: Sequence[Photo], is_kept: np.ndarray) -> list[Photo]:
    return list(compress(photos, is_kept))
