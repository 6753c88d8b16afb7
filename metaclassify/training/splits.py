"""The one splitter: stratified by each photo's rarest label, with near copies kept together."""

from collections.abc import Mapping, Sequence

import numpy as np

from metaclassify.collection import Photo
from metaclassify.collection.labels import UNKNOWN, YES
from metaclassify.neighbours.events import event_groups
from metaclassify.neighbours.photoset import PhotoSet
from metaclassify.neighbours.protocols import uniform_hash
from metaclassify.progress import log

HELD_OUT = 0.15
MAX_HELD_OUT = 20_000
"""More photos than this would measure no better, and are worth more in training."""
LEAST_FOR_TEST = 500
"""A collection with fewer labelled photos keeps no test part."""
_LEAST_VALIDATION = 1000
"""To a method that cross-validates, a smaller validation part is worth more as training photos."""
_LEAST_GROUPS = 3
_SHARE_WORTH_SAYING = 0.05


def assign_splits(
    photos: Sequence[Photo],
    photoset: PhotoSet,
    truth: np.ndarray,
    groups: np.ndarray,
    seed: int,
    cross_validates: bool,
    events: str = "new",
) -> np.ndarray:
    """The source's own splits, with the missing parts carved from its training photos.

    For ``new`` events those parts take whole events, and for ``known`` ones single photos.
    """
    given = np.array([photo.split or "" for photo in photos], "U10")
    splits = np.where(given == "", "train", given)
    splits[(truth == UNKNOWN).all(axis=1) & (given != "test")] = "unlabelled"
    _keep_copies_out_of_validation(splits, groups)
    if cross_validates and 0 < (few := (splits == "val").sum()) < _LEAST_VALIDATION:
        log.info(
            "The %d validation photos join the training photos, which are cross-validated.", few
        )
        splits[splits == "val"] = "train"

    rows = np.flatnonzero(splits == "train")
    share, shares = min(HELD_OUT, MAX_HELD_OUT / max(len(rows), 1)), {}
    if not np.isin(given, ("train", "val", "test")).any() and len(rows) >= LEAST_FOR_TEST:
        shares["test"] = share
    if "val" not in splits and not (cross_validates and len(rows) * HELD_OUT < _LEAST_VALIDATION):
        shares["val"] = share
    if shares and len(rows):
        hashes = uniform_hash(photoset.seeds[rows], seed)
        if events == "new":
            groups = event_groups(photos, groups)
        places = stratified(truth[rows], groups[rows], hashes)
        if events == "new" and any(photo.context for photo in photos):
            places[_needed_for_training(truth[rows], groups[rows])] = 1
        splits[rows] = share_out(places, shares)
    _say_which_events(photos, splits)
    return splits


def _needed_for_training(truth: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The photos of the groups that a label cannot spare, because it is in so few."""
    needed = np.zeros(len(truth), bool)
    for positives in (truth == YES).T:
        if len(own := np.unique(groups[positives])) < _LEAST_GROUPS:
            needed |= np.isin(groups, own)
    return needed


def _say_which_events(photos: Sequence[Photo], splits: np.ndarray) -> None:
    """Cross-validation takes single photos, or a pet seen on two days could not be learned."""
    events = event_groups(photos)
    training = events[splits == "train"]
    if "val" in splits:
        share = np.isin(events[splits == "val"], training).mean()
    else:
        share = (np.bincount(training)[training] > 1).mean() if len(training) else np.float64(0)
    if share >= _SHARE_WORTH_SAYING:
        log.info(
            "Validation is on new photos of known events (%.0f%% of them), "
            "so expect less on new events.",
            100 * share,
        )


def _keep_copies_out_of_validation(splits: np.ndarray, groups: np.ndarray) -> None:
    """A split column may cut through a burst. The test part is the user's, so it is only named."""
    has_copy_in_training = np.isin(groups, groups[splits == "train"])
    if (moved := has_copy_in_training & (splits == "val")).any():
        log.info("%d validation photos join their near copies in training.", moved.sum())
        splits[moved] = "train"
    if leaked := (has_copy_in_training & (splits == "test")).sum():
        log.warning("%d test photos are near copies of training photos.", leaked)


def stratified(truth: np.ndarray, groups: np.ndarray, hashes: np.ndarray) -> np.ndarray:
    """A number in [0, 1] for each photo, evenly spread among the photos of each rarest label.

    Photos of one group share theirs. Those of a label too rare to share out get 1.
    """
    positives = truth == YES
    counts = np.append(positives.sum(axis=0), len(truth) + 1)
    by_rarity = np.argsort(counts, kind="stable")
    strata = np.column_stack([positives, np.ones(len(truth), bool)])[:, by_rarity].argmax(axis=1)

    order = np.lexsort((hashes, strata))
    _, firsts, members = np.unique(groups[order], return_index=True, return_inverse=True)
    leaders = order[np.sort(firsts)]
    _, starts, stratum, sizes = np.unique(
        strata[leaders], return_index=True, return_inverse=True, return_counts=True
    )
    offsets = (hashes[leaders[starts]] * 2**20 % 1)[stratum]
    places = np.zeros(len(truth))
    places[leaders] = (np.arange(len(leaders)) - starts[stratum] + offsets) / sizes[stratum]
    places[leaders[counts[by_rarity][strata[leaders]] < 3]] = 1
    places[order] = places[order[firsts][members]]
    return places


def share_out(places: np.ndarray, shares: Mapping[str, float]) -> np.ndarray:
    """Split names from `stratified` numbers; what the shares leave goes to training."""
    names = np.array([*shares, "train"], "U10")
    return np.asarray(names[np.searchsorted(np.cumsum([*shares.values()]), places, side="right")])


def fold_numbers(places: np.ndarray, folds: int) -> np.ndarray:
    """At most ``folds`` folds from `stratified` numbers, none of them empty."""
    return np.unique(np.minimum(places * folds, folds - 1).astype(int), return_inverse=True)[1]
