"""Several sources as one collection."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from metaclassify.collection.context.fields import merged
from metaclassify.collection.options import split_named
from metaclassify.collection.photos import Collection, MemoryFile, Photo
from metaclassify.errors import InputError
from metaclassify.keywords.spelling import distinct, fold, without


def join(parts: Sequence[Collection], root: Path) -> Collection:
    """The photos of all the parts in order, each once, and named by their paths from ``root``."""
    photos = _once_each(_renamed(_with_absent_labels(_with_splits(parts)), root))
    return Collection(
        root,
        photos,
        problems=list(dict.fromkeys(problem for part in parts for problem in part.problems)),
        tag_sources=sum((Counter(part.tag_sources) for part in parts), Counter()),
        passed_over=sum((Counter(part.passed_over) for part in parts), Counter()),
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
        return tuple(without(labels, present))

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
    """Photos in memory are all different, whatever their names."""
    groups = defaultdict(list)
    for place, photo in enumerate(photos):
        groups[place if isinstance(photo.path, MemoryFile) else photo.name].append(photo)
    return [replace(united(group), row=row) for row, group in enumerate(groups.values())]


def united(entries: Sequence[Photo]) -> Photo:
    """All that several rows or sources say about one photo. A label that any gives it applies."""
    first = entries[0]
    if len(entries) == 1:
        return first
    splits = list(dict.fromkeys(entry.split for entry in entries if entry.split))
    if len(splits) > 1:
        raise InputError(f"{first.name}: is listed in {' and '.join(splits)}; keep it in one")
    labelled = [entry for entry in entries if entry.labels is not None]
    labels = distinct(label for entry in labelled for label in entry.labels or ())
    absent = distinct(label for entry in labelled for label in entry.absent or ())
    is_partial = labelled and all(entry.absent is not None for entry in labelled)
    metadata: dict[str, list[str]] = defaultdict(list)
    for entry in entries:
        for column, values in (entry.metadata or {}).items():
            metadata[column] += values
    return replace(
        first,
        tags=distinct(tag for entry in entries for tag in entry.tags),
        labels=labels if labelled else None,
        absent=tuple(without(absent, labels)) if is_partial else None,
        context=merged(*(entry.context for entry in entries)),
        split=splits[0] if splits else None,
        metadata={column: distinct(values) for column, values in metadata.items()} or None,
    )
