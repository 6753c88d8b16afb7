"""Several sources as one collection."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from metaclassify.collection.columns import split_named
from metaclassify.collection.photos import Collection, Photo
from metaclassify.errors import InputError
from metaclassify.keywords.spelling import distinct, fold


def join(parts: Sequence[Collection], root: Path) -> Collection:
    """The photos of all the parts in order, each once, and named by their paths from ``root``."""
    photos = _once_each(_renamed(_with_absent_labels(_with_splits(parts)), root))
    return Collection(
        root,
        photos,
        problems=list(dict.fromkeys(problem for part in parts for problem in part.problems)),
        tag_sources=sum((Counter(part.tag_sources) for part in parts), Counter()),
    )


def _with_splits(parts: Sequence[Collection]) -> Sequence[Collection]:
    """Sources such as ``train.csv`` and ``test.csv``, given together, are those splits."""
    splits = [split_named(part.source.stem) for part in parts]
    if "train" not in splits or not all(splits):
        return parts
    return [
        part.with_photos(replace(photo, split=photo.split or split) for photo in part.photos)
        for part, split in zip(parts, splits, strict=True)
    ]


def _with_absent_labels(parts: Sequence[Collection]) -> list[Collection]:
    """A source says nothing about a label that only the others have, so list what it denies."""
    mentioned = [
        distinct(label for p in part.photos for label in (*(p.labels or ()), *(p.absent or ())))
        for part in parts
    ]
    count = len({fold(label) for labels in mentioned for label in labels})
    return [
        part if len(labels) == count else _denying(part, labels)
        for part, labels in zip(parts, mentioned, strict=True)
    ]


def _denying(part: Collection, labels: tuple[str, ...]) -> Collection:
    @cache
    def all_but(present: tuple[str, ...]) -> tuple[str, ...]:
        return _without(labels, present)

    return part.with_photos(
        replace(p, absent=all_but(p.labels)) if p.labels is not None and p.absent is None else p
        for p in part.photos
    )


def _renamed(parts: Sequence[Collection], root: Path) -> Iterator[Photo]:
    """A photo outside ``root`` is named by its whole path, and one in memory keeps its name."""
    prefix = os.path.join(root, "")
    for photo in (photo for part in parts for photo in part.photos):
        if os.path.isabs(photo.path):
            name = os.path.normpath(photo.path).removeprefix(prefix)
            photo = replace(photo, name=name.replace(os.sep, "/"))
        yield photo


def _once_each(photos: Iterator[Photo]) -> list[Photo]:
    by_name: dict[str, Photo] = {}
    for photo in photos:
        earlier = by_name.get(photo.name)
        by_name[photo.name] = (
            _united(earlier, photo) if earlier else replace(photo, row=len(by_name))
        )
    return list(by_name.values())


def _united(first: Photo, second: Photo) -> Photo:
    """All that two sources say about one photo. A label that either gives it applies."""
    if first.split and second.split and first.split != second.split:
        raise InputError(
            f"{first.name}: is listed in both {first.split} and {second.split}; keep it in one"
        )
    labelled = [photo for photo in (first, second) if photo.labels is not None]
    labels = distinct(label for photo in labelled for label in photo.labels or ())
    is_complete = any(photo.absent is None for photo in labelled)
    absent = _without(distinct((*(first.absent or ()), *(second.absent or ()))), labels)
    return replace(
        first,
        tags=distinct((*first.tags, *second.tags)),
        labels=labels if labelled else None,
        absent=absent if labelled and not is_complete else None,
        split=first.split or second.split,
        metadata={**(second.metadata or {}), **(first.metadata or {})} or None,
    )


def _without(labels: tuple[str, ...], others: tuple[str, ...]) -> tuple[str, ...]:
    folded = set(map(fold, others))
    return tuple(label for label in labels if fold(label) not in folded)
