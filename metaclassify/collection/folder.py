"""A folder of photos, with the tables that Hugging Face and Roboflow keep among them."""

import os
import posixpath
from dataclasses import replace
from pathlib import Path

from metaclassify.collection import table
from metaclassify.collection.columns import SPLIT_NAMES
from metaclassify.collection.options import ReadOptions
from metaclassify.collection.own_keywords import with_own_keywords
from metaclassify.collection.photos import Collection, Photo
from metaclassify.collection.walk import is_photo, list_files
from metaclassify.errors import InputError
from metaclassify.keywords.spelling import fold

_TABLES = ("metadata.csv", "metadata.jsonl", "_classes.csv")


def read(source: Path, options: ReadOptions) -> Collection:
    """The tables' rows in their order, and then the photos that no table lists."""
    files, problems = list_files(source)
    root = os.path.abspath(source)
    tables = [name for name in files if posixpath.basename(name).lower() in _TABLES]
    listed = [photo for name in tables for photo in _listed_in(source, name, options)]
    photos = [replace(photo, row=row) for row, photo in enumerate(listed)]
    taken = {os.path.normpath(photo.path) for photo in listed}
    for name in filter(is_photo, files):
        path = os.path.normpath(os.path.join(root, name))
        if path not in taken:
            photos.append(Photo(name, path, row=len(photos)))
    if not photos:
        raise InputError(f"{source}: no photos in this folder or below it; give another source")
    return with_own_keywords(Collection(source, photos, problems), tagged_by="table")


def _listed_in(source: Path, name: str, options: ReadOptions) -> list[Photo]:
    """A table's photos, named from the source. A table in ``train/`` lists training photos."""
    folder = posixpath.dirname(name)
    splits = (SPLIT_NAMES.get(fold(part)) for part in folder.split("/"))
    split = next(filter(None, splits), None)
    return [
        replace(photo, name=posixpath.join(folder, photo.name))
        for photo in table.read_photos(Path(os.path.abspath(source), name), options, split)
    ]
