"""The folder that a photo is filed in, and folders that would give its labels away."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from itertools import takewhile

from metaclassify.collection.options import SPLIT_NAMES
from metaclassify.collection.photos import Collection, Context, MemoryFile, Photo
from metaclassify.keywords.spelling import fold

_SORTED_SHARE = 0.9


def with_folders(collection: Collection) -> Collection:
    """Give each photo its folder, without the part that all share and without ``train/``."""
    files = (photo.path for photo in collection.photos if not isinstance(photo.path, MemoryFile))
    parts = {path: path.split(os.sep) for path in {file.rpartition(os.sep)[0] for file in files}}
    levels = zip(*parts.values(), strict=False)
    shared = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    folders = {
        path: "/".join(name for name in names[shared:] if not _names_a_split(name))
        for path, names in parts.items()
    }
    if len(set(folders.values())) < 2:
        return collection
    return _refiled(
        collection, [folders.get(x.path.rpartition(os.sep)[0], "") for x in collection.photos]
    )


def without_class_folders(collection: Collection, terms: Iterable[str] = ()) -> Collection:
    """Forget the folders and albums that only repeat the labels, as in ``dog/1.jpg``.

    Whatever is trained or measured with them says nothing about photos that are not sorted yet.
    ``terms`` are further labels, such as a vocabulary's.
    """
    contexts = [photo.context or Context() for photo in collection.photos]
    if not any(context.folder or context.albums for context in contexts):
        return collection
    labels = [_stems(label) for label in {*collection.labels, *terms}]

    @cache
    def names_a_label(name: str) -> bool:
        words = _stems(name)
        return any(label <= words for label in labels)

    are_classes = _folders_are_classes(collection.photos)

    def cleaned(context: Context) -> Context:
        hidden = are_classes or names_a_label(context.folder)
        albums = tuple(album for album in context.albums if not names_a_label(album))
        return replace(context, folder="" if hidden else context.folder, albums=albums)

    return collection.with_photos(
        replace(photo, context=cleaned(photo.context)) if photo.context else photo
        for photo in collection.photos
    )


def _refiled(collection: Collection, folders: list[str]) -> Collection:
    alone = cache(lambda folder: Context(folder=folder))  # Shared by the photos that have no more.
    return collection.with_photos(
        replace(photo, context=replace(photo.context, folder=f) if photo.context else alone(f))
        if f
        else photo
        for photo, f in zip(collection.photos, folders, strict=True)
    )


def _names_a_split(name: str) -> bool:
    """Also ``train2017`` and ``test_images``, but not ``train ride``."""
    first, *rest = re.findall(r"[^\W\d_]+", fold(name)) or [""]
    return first in SPLIT_NAMES and set(rest) <= {"images", "set", "data", "jpg"}


def _stems(text: str) -> frozenset[str]:
    """Rough enough that ``Dogs`` names the label ``dog``."""
    words = re.findall(r"[^\W_]+", fold(text)) or [text]
    return frozenset(re.sub(r"(ies|es|s|y|e)$", "", word) for word in words)


def _folders_are_classes(photos: Sequence[Photo]) -> bool:
    """Whether each folder stands for a label of its own, under any name, such as ``n02084071``."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    labelled = [photo for photo in photos if photo.labels is not None]
    for photo in labelled:
        counts[photo.context.folder if photo.context else ""].update(photo.labels or ())
    largest: dict[str, int] = {}
    for labels in counts.values():
        for label, count in labels.most_common(1):
            largest[label] = max(largest.get(label, 0), count)
    return sum(largest.values()) >= _SORTED_SHARE * len(labelled) > 0
