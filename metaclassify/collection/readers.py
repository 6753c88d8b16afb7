"""Which reader takes which source."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any

from metaclassify.collection import folder, mirflickr, nus_wide
from metaclassify.collection.context import with_context
from metaclassify.collection.images import is_image_file
from metaclassify.collection.in_memory import is_array, is_photo_content, photo_in_memory
from metaclassify.collection.join import join
from metaclassify.collection.options import ReadOptions
from metaclassify.collection.own_keywords import with_own_keywords
from metaclassify.collection.photos import Collection, MemoryFile, Photo
from metaclassify.collection.tables import read as tables
from metaclassify.collection.tables.frames import is_data_frame
from metaclassify.collection.walk import is_photo
from metaclassify.errors import InputError, shortened
from metaclassify.keywords.spelling import distinct, fold
from metaclassify.storage import StrPath
from metaclassify.storage.text import why_unreadable

Source = StrPath | Iterable[Any]
"""The path of a table, a folder or a photo; a DataFrame; or a list of those and of photos in
memory: bytes, binary files, PIL images and RGB arrays."""
Reader = tuple[Callable[[Path], bool], Callable[[Path, ReadOptions], Collection]]

_IN_MEMORY = Path("the list of photos")

# The first that recognises a source reads it.
READERS: list[Reader] = [
    (nus_wide.recognises, nus_wide.read),
    (mirflickr.recognises, mirflickr.read),
    (Path.is_dir, folder.read),
    (Path.is_file, tables.read),
]


def read_collection(source: Source, options: ReadOptions = ReadOptions()) -> Collection:  # noqa: B008
    """The photos of one source, or of several joined."""
    sources = _as_list(source)
    try:
        parts = list(_parts(sources, options))
    except OSError as error:
        raise InputError(f"{error.filename or sources[0]}: {why_unreadable(error)}") from error
    paths = [source for source in sources if isinstance(source, Path)]
    home = _common_folder(paths)
    collection = join(parts, home or Path.cwd()) if len(sources) > 1 else parts[0]
    if home is None:
        home = _frame_folder(collection, options)
        collection = replace(collection, source=parts[0].source)
    elif len(sources) == 1:
        collection = replace(collection, source=paths[0])
    collection = replace(collection, home=home, folders=tuple(filter(os.path.isdir, paths)))
    # A benchmark is read as it was published. The folders of NUS-WIDE are its search words.
    if options.reads_metadata and not any(map(_is_benchmark, sources)):
        collection = with_context(collection, options)
    return _with_one_spelling(collection)


def read_photos(photos: Iterable[Any]) -> Collection:
    """One photo for each path or photo in memory, even where some are the same."""
    each = [
        replace(_photo(Path(x) if isinstance(x, str | os.PathLike) else x, row + 1), row=row)
        for row, x in enumerate(photos)
    ]
    return with_context(with_own_keywords(Collection(_IN_MEMORY, each)), ReadOptions())


def _is_benchmark(source: Any) -> bool:
    is_folder = isinstance(source, Path) and source.is_dir()
    return is_folder and (nus_wide.recognises(source) or mirflickr.recognises(source))


def _as_list(source: Any) -> list[Any]:
    is_one = isinstance(source, str | os.PathLike) or is_data_frame(source)
    if is_array(source) and source.ndim <= 1:  # It holds paths, or photos of several sizes.
        source = source.tolist()
    is_one = is_one or is_photo_content(source) or isinstance(source, dict)
    sources = [source] if is_one or not isinstance(source, Iterable) else list(source)
    if not sources:
        raise InputError("the list of sources is empty; give a table, a folder or a photo")
    if any(isinstance(each, str) and not each for each in sources):  # Path("") is this folder.
        raise InputError("a source's path is empty; give a table, a folder or a photo")
    return [Path(each) if isinstance(each, str | os.PathLike) else each for each in sources]


def _common_folder(paths: Iterable[StrPath]) -> Path | None:
    absolute = map(os.path.abspath, paths)
    folders = {path if os.path.isdir(path) else os.path.dirname(path) for path in absolute}
    return Path(os.path.commonpath(list(folders))) if folders else None


def _frame_folder(collection: Collection, options: ReadOptions) -> Path | None:
    """A DataFrame lies nowhere, so its answers are kept with its photos, if those are files."""
    if options.images:
        return _common_folder([options.images])
    paths = [photo.path for photo in collection.photos if not isinstance(photo.path, MemoryFile)]
    folders = set(map(os.path.dirname, paths)) if options.needs_files else ()
    return _common_folder(filter(os.path.isdir, folders))


def _parts(sources: list[Any], options: ReadOptions) -> Iterator[Collection]:
    """Photos that follow one another are read together, so that their folder is listed once."""
    numbered = _without_companions(list(enumerate(sources, start=1)))
    for are_photos, run in groupby(numbered, lambda entry: _is_one_photo(entry[1])):
        if are_photos:
            photos = [_photo(source, number) for number, source in run]
            yield with_own_keywords(Collection(_IN_MEMORY, photos))
        else:
            yield from (_read(source, options) for _, source in run)


def _without_companions(numbered: list[tuple[int, Any]]) -> list[tuple[int, Any]]:
    """A shell's ``*`` also gives the photos' sidecars, and videos."""
    names = [str(source) if isinstance(source, Path) else "" for _, source in numbered]
    photos = {x for name in filter(is_photo, names) for x in (name, os.path.splitext(name)[0])}

    def is_companion(name: str) -> bool:
        if not photos or is_photo(name) or not os.path.isfile(name):
            return False
        return folder.is_video(name) or (
            folder.is_sidecar(name) and os.path.splitext(name)[0] in photos
        )

    return [entry for entry, name in zip(numbered, names, strict=True) if not is_companion(name)]


def _is_one_photo(source: Any) -> bool:
    if not isinstance(source, Path):
        return not is_data_frame(source)
    return os.path.isfile(source) and (is_photo(source.name) or is_image_file(str(source)))


def _photo(source: Any, number: int) -> Photo:
    if isinstance(source, Path):
        return Photo(source.name, str(source.absolute()))
    return photo_in_memory(source, f"photo {number}")


def _read(source: Any, options: ReadOptions) -> Collection:
    if is_data_frame(source):
        return tables.read_frame(source, options)
    for recognises, read in READERS:
        if recognises(source):
            return read(source, options)
    name = shortened(str(source), 200)
    if source.exists():
        raise InputError(f"{name}: a pipe or a device; save the table as a file, and give that")
    if name.startswith(("http:/", "https:/")):
        raise InputError(f"{name}: URLs are not fetched; download it, and give the file")
    raise InputError(f"{name}: no such file or folder; give a table or a folder of photos")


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
