"""Changes that an experiment makes to a collection before it trains on it."""

from dataclasses import replace
from itertools import compress

import numpy as np

from metaclassify.collection import Collection, Photo
from metaclassify.errors import InputError
from metaclassify.neighbours.protocols import uniform_hash
from metaclassify.semantics.tagsets import tag_hashes


def resplit(collection: Collection, seed: int, train: float, val: float) -> Collection:
    """A random split of the labelled photos. A size below 1 is a share, and the rest is test."""
    labelled = [photo for photo in collection.photos if photo.labels is not None]
    ends = np.cumsum([round(size * len(labelled)) if size < 1 else size for size in (train, val)])
    if ends[-1] >= len(labelled):
        raise InputError(
            f"{collection.source}: {len(labelled):,} labelled photos leave none to test; "
            "lower train_size or val_size"
        )
    parts = np.searchsorted(ends, np.random.default_rng(seed).permutation(len(labelled)), "right")
    names = iter(np.array(["train", "val", "test"])[parts].tolist())
    return collection.with_photos(
        photo if photo.labels is None else replace(photo, split=next(names))
        for photo in collection.photos
    )


def with_overlap(collection: Collection, overlap: float, seed: int) -> Collection:
    """Leave this share of the tags to all photos, and give each other tag to one side only.

    The sides are the test photos and the rest; at 0 they have no tag in common.
    """
    tags = sorted({tag for photo in collection.photos for tag in photo.tags})
    luck = dict(zip(tags, uniform_hash(tag_hashes(tags), seed).tolist(), strict=True))
    one_sided = (1 - overlap) / 2

    def kept(photo: Photo) -> tuple[str, ...]:
        if photo.split == "test":
            return tuple(tag for tag in photo.tags if luck[tag] >= one_sided)
        return tuple(tag for tag in photo.tags if luck[tag] < 1 - one_sided)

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
