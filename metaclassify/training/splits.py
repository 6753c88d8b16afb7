"""Held-out parts for a collection that does not bring its own."""

from collections.abc import Mapping

import numpy as np

from metaclassify.classifier.describer import Described
from metaclassify.classifier.settings import Settings
from metaclassify.neighbours.copies import copy_groups
from metaclassify.neighbours.photoset import PhotoSet
from metaclassify.neighbours.protocols import luck_of
from metaclassify.progress import log

HELD_OUT = 0.15
LEAST_FOR_TEST = 500
"""A collection with fewer labelled photos keeps no test part."""
_LEAST_VALIDATION = 1000
"""A smaller validation part is worth more to ``fusion`` as training photos."""


def assign_splits(described: Described, truth: np.ndarray, settings: Settings) -> np.ndarray:
    """The source's own splits, with the missing parts carved from its training photos."""
    photos, photoset, _ = described
    given = [photo.split or "train" for photo in photos]
    splits = np.where([photo.labels is None for photo in photos], "unlabelled", given)
    splits[[photo.split == "test" for photo in photos]] = "test"
    if settings.architecture.evidence and 0 < (few := (splits == "val").sum()) < _LEAST_VALIDATION:
        log.info(
            "The %d validation photos join the training photos, which are cross-validated.", few
        )
        splits[splits == "val"] = "train"
    rows = np.flatnonzero(splits == "train")
    shares = {}
    if not any(p.split in ("train", "val", "test") for p in photos) and len(rows) >= LEAST_FOR_TEST:
        shares["test"] = HELD_OUT
    cross_validates = settings.architecture.evidence and len(rows) * HELD_OUT < _LEAST_VALIDATION
    if "val" not in splits and not cross_validates:
        shares["val"] = HELD_OUT
    if shares and len(rows):
        candidates = photoset if len(rows) == len(photos) else photoset.take(rows)
        splits[rows] = share_out(places_of(candidates, truth[rows], settings.seed), shares)
    return splits


def places_of(photos: PhotoSet, truth: np.ndarray, seed: int) -> np.ndarray:
    """`stratified` numbers for these photos, with copies kept together."""
    return stratified(truth, copy_groups(photos), luck_of(photos.seeds, seed))


def stratified(truth: np.ndarray, groups: np.ndarray, luck: np.ndarray) -> np.ndarray:
    """A number in [0, 1] for each photo, evenly spread among the photos of each rarest label.

    Photos of one group share theirs. Those of a label too rare to share out get 1.
    """
    counts = np.append(truth.sum(axis=0), len(truth) + 1)
    by_rarity = np.argsort(counts, kind="stable")
    strata = np.column_stack([truth, np.ones(len(truth), bool)])[:, by_rarity].argmax(axis=1)

    order = np.lexsort((luck, strata))
    _, firsts, members = np.unique(groups[order], return_index=True, return_inverse=True)
    leaders = order[np.sort(firsts)]
    _, starts, stratum, sizes = np.unique(
        strata[leaders], return_index=True, return_inverse=True, return_counts=True
    )
    offsets = (luck[leaders[starts]] * 2**20 % 1)[stratum]
    places = np.zeros(len(truth))
    places[leaders] = (np.arange(len(leaders)) - starts[stratum] + offsets) / sizes[stratum]
    places[leaders[counts[by_rarity][strata[leaders]] < 3]] = 1
    places[order] = places[order[firsts][members]]
    return places


def share_out(places: np.ndarray, shares: Mapping[str, float]) -> np.ndarray:
    """Split names from `stratified` numbers; what the shares leave goes to training."""
    names = np.array([*shares, "train"], "U10")
    return np.asarray(names[np.searchsorted(np.cumsum([*shares.values()]), places, side="right")])
