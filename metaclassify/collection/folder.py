"""A folder of photos, with the tables that Hugging Face and Roboflow keep among them."""

import os
import posixpath
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from pathlib import Path

from metaclassify.collection import table
from metaclassify.collection.columns import SPLIT_NAMES
from metaclassify.collection.flickr import with_flickr_export
from metaclassify.collection.options import ReadOptions
from metaclassify.collection.own_keywords import with_own_keywords
from metaclassify.collection.photos import Collection, Photo, count_tagged
from metaclassify.collection.walk import is_photo, list_files
from metaclassify.errors import InputError
from metaclassify.keywords.spelling import fold

_TABLES = ("metadata.csv", "metadata.jsonl", "_classes.csv")


def read(source: Path, options: ReadOptions) -> Collection:
    """The tables' rows in their order, and then the photos that no table lists."""
    files, problems = list_files(source)
    tables = [name for name in files if posixpath.basename(name).lower() in _TABLES]
    listed = [photo for name in tables for photo in _listed_in(source, name, options)]
    root = Path(options.images or source)
    found, locked = list_files(root) if options.images else (files, [])
    photos = _joined(listed, root, filter(is_photo, found))
    if not photos:
        raise InputError(f"{root}: no photos in this folder or below it; give another source")
    collection = Collection(source, photos, problems + locked, count_tagged(listed, "table"))
    return with_own_keywords(with_flickr_export(collection, files))


def _joined(listed: list[Photo], root: Path, names: Iterable[str]) -> list[Photo]:
    photos = [replace(photo, row=row) for row, photo in enumerate(listed)]
    real_folder = cache(os.path.realpath)  # A table may reach a photo by another way.

    def place(path: str) -> tuple[str, str]:
        folder, name = os.path.split(path)
        return real_folder(folder), os.path.normcase(name)

    taken, start = {place(photo.path) for photo in listed}, str(root.absolute())
    for name in names:
        path = os.path.join(start, *name.split("/"))
        if not taken or place(path) not in taken:
            photos.append(Photo(name, path, row=len(photos)))
    return photos


def _listed_in(source: Path, name: str, options: ReadOptions) -> list[Photo]:
    """A table's photos, named from the source. A table in ``train/`` lists training photos."""
    folder = posixpath.dirname(name)
    splits = (SPLIT_NAMES.get(fold(part)) for part in folder.split("/"))
    split = next(filter(None, splits), None)
    return [
        replace(photo, name=posixpath.normpath(posixpath.join(folder, photo.name)))
        for photo in table.read_photos(source / name, options, split)
    ]
