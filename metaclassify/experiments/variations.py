"""Changes that an experiment makes to a collection before it trains on it."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from metaclassify.collection import Collection, Photo
from metaclassify.collection.labels import UNKNOWN
from metaclassify.errors import InputError
from metaclassify.neighbours.protocols import uniform_hash
from metaclassify.semantics.tagsets import tag_hashes
from metaclassify.training.splits import share_out, stratified


def random_splits(
    photos: Sequence[Photo],
    truth: np.ndarray,
    groups: np.ndarray,
    seed: int,
    train_size: float,
    val_size: float,
) -> np.ndarray:
    """Each photo's split, by training's own splitter. A size below 1 is a share; the rest is test.

    The photos of a group stay together, so a size may be off by one group.
    """
    rows = np.flatnonzero((truth != UNKNOWN).any(axis=1))
    train, val = (round(x * len(rows) if x < 1 else x) for x in (train_size, val_size))
    if (test := len(rows) - train - val) <= 0:
        raise InputError(
            f"{len(rows):,} labelled photos leave none to test; lower train_size or val_size"
        )
    # By name and not by identity, so that rows with different precomputed features split alike.
    hashes = uniform_hash(tag_hashes([photos[row].name for row in rows.tolist()]), seed)
    places = stratified(truth[rows], groups[rows], hashes)
    splits = np.full(len(photos), "unlabelled")
    splits[rows] = share_out(np.searchsorted(np.sort(places), places), {"test": test, "val": val})
    return splits


def with_overlap(collection: Collection, overlap: float, seed: int) -> Collection:
    """Leave this share of the tags to all photos, and give each other tag to one side only.

    The sides are the test photos and the rest; at 0 they have no tag in common.
    """
    tags = sorted({tag for photo in collection.photos for tag in photo.tags})
    draws = dict(zip(tags, uniform_hash(tag_hashes(tags), seed).tolist(), strict=True))
    one_sided = (1 - overlap) / 2

    def kept(photo: Photo) -> tuple[str, ...]:
        if photo.split == "test":
            return tuple(tag for tag in photo.tags if draws[tag] >= one_sided)
        return tuple(tag for tag in photo.tags if draws[tag] < 1 - one_sided)

    return collection.with_photos(replace(photo, tags=kept(photo)) for photo in collection.photos)


def only_complete(collection: Collection) -> Collection:
    """The photos that have both a tag and a label, as Johnson et al. keep of NUS-WIDE."""
    return collection.with_photos(p for p in collection.photos if p.tags and p.labels)


def parted(collection: Collection, photos: int) -> tuple[Collection, Collection]:
    """The other photos, and so many that are the same in every run."""
    chosen = np.zeros(len(collection), bool)
    chosen[np.random.default_rng(0).permutation(len(collection))[:photos]] = True
    others, some = (compress(collection.photos, side) for side in (~chosen, chosen))
    return collection.with_photos(others), collection.with_photos(some)
