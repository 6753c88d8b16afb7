"""Which reader takes which source."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from metaclassify.collection import folder, mirflickr, nus_wide, single, table
from metaclassify.collection.options import ReadOptions
from metaclassify.collection.photos import Collection
from metaclassify.errors import InputError
from metaclassify.keywords.spelling import distinct, fold
from metaclassify.storage import StrPath
from metaclassify.storage.text import why_unreadable

Reader = tuple[Callable[[Path], bool], Callable[[Path, ReadOptions], Collection]]

# The first that recognises a source reads it.
READERS: list[Reader] = [
    (nus_wide.recognises, nus_wide.read),
    (mirflickr.recognises, mirflickr.read),
    (Path.is_dir, folder.read),
    (single.recognises, single.read),
    (Path.is_file, table.read),
]


def read_collection(source: StrPath, options: ReadOptions = ReadOptions()) -> Collection:  # noqa: B008
    """The photos of a table, a folder, a single photo or a benchmark's distribution."""
    path = Path(source)
    try:
        read = next((read for recognises, read in READERS if recognises(path)), None)
        if read is None:
            raise InputError(f"{path}: no such file or folder; give a table or a folder of photos")
        return _with_one_spelling(read(path, options))
    except OSError as error:
        raise InputError(f"{error.filename or path}: {why_unreadable(error)}") from error


def _with_one_spelling(collection: Collection) -> Collection:
    """Make ``Dog`` and ``dog`` one label, spelled as it first appears."""
    used = dict.fromkeys(label for photo in collection.photos for label in photo.labels or ())
    spellings = {fold(label): label for label in distinct(used)}
    if len(spellings) == len(used):
        return collection
    return collection.with_photos(
        replace(photo, labels=photo.labels and tuple(spellings[fold(x)] for x in photo.labels))
        for photo in collection.photos
    )
