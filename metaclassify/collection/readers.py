"""Which reader takes which source."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any

from metaclassify.collection import folder, mirflickr, nus_wide, single, table
from metaclassify.collection.join import join
from metaclassify.collection.options import ReadOptions
from metaclassify.collection.own_keywords import with_own_keywords
from metaclassify.collection.photos import Collection, Photo
from metaclassify.errors import InputError
from metaclassify.keywords.spelling import distinct, fold
from metaclassify.storage import StrPath
from metaclassify.storage.text import why_unreadable

Source = StrPath | Sequence[Any]
"""The path of a table, a folder or a photo, or a list of those."""
Reader = tuple[Callable[[Path], bool], Callable[[Path, ReadOptions], Collection]]

# The first that recognises a source reads it.
READERS: list[Reader] = [
    (nus_wide.recognises, nus_wide.read),
    (mirflickr.recognises, mirflickr.read),
    (Path.is_dir, folder.read),
    (single.recognises, single.read),
    (Path.is_file, table.read),
]


def read_collection(source: Source, options: ReadOptions = ReadOptions()) -> Collection:  # noqa: B008
    """The photos of a table, a folder, a photo or a benchmark's distribution, or of several."""
    paths = [Path(source)] if isinstance(source, str | os.PathLike) else list(map(Path, source))
    if not paths:
        raise InputError("the list of sources is empty; give a table, a folder or a photo")
    try:
        if len(paths) == 1:
            return _with_one_spelling(_read_path(paths[0], options))
        return _with_one_spelling(_read_several(paths, options))
    except OSError as error:
        raise InputError(f"{error.filename or paths[0]}: {why_unreadable(error)}") from error


def _read_path(path: Path, options: ReadOptions) -> Collection:
    read = next((read for recognises, read in READERS if recognises(path)), None)
    if read is None:
        raise InputError(f"{path}: no such file or folder; give a table or a folder of photos")
    return read(path, options)


def _read_several(paths: list[Path], options: ReadOptions) -> Collection:
    paths = [Path(os.path.abspath(path)) for path in paths]
    root = Path(os.path.commonpath([path if path.is_dir() else path.parent for path in paths]))
    return join(list(_parts(paths, root, options)), root)


def _parts(paths: list[Path], root: Path, options: ReadOptions) -> Iterator[Collection]:
    """Photos that follow one another are read together, so that their folder is listed once."""
    for are_photos, run in groupby(paths, single.recognises):
        if are_photos:
            yield with_own_keywords(Collection(root, [Photo(p.name, str(p)) for p in run]))
        else:
            yield from (_read_path(path, options) for path in run)


def _with_one_spelling(collection: Collection) -> Collection:
    """Make ``Dog`` and ``dog`` one label, spelled as it first appears."""
    lists = [photo.labels for photo in collection.photos]
    lists += [photo.absent for photo in collection.photos]
    distinct_lists = [labels for labels in dict.fromkeys(lists) if labels]
    used = dict.fromkeys(label for labels in distinct_lists for label in labels)
    spellings = {fold(label): label for label in distinct(used)}
    if len(spellings) == len(used):
        return collection
    respelled: dict[Any, tuple[str, ...]] = {
        labels: tuple(spellings[fold(label)] for label in labels) for labels in distinct_lists
    }
    return collection.with_photos(
        replace(
            p, labels=respelled.get(p.labels, p.labels), absent=respelled.get(p.absent, p.absent)
        )
        for p in collection.photos
    )
