"""From a path as a table spells it to the file that it means."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path

from metaclassify.collection.walk import is_photo, names_in
from metaclassify.errors import InputError
from metaclassify.keywords.spelling import fold


class Locator:
    """Finds photos from one folder, as on the system where their table was written.

    So a path may have backslashes, another case or Unicode form, or no extension.
    """

    def __init__(self, folder: Path, needs_files: bool) -> None:
        self._folder = str(folder.absolute())
        self._needs_files = needs_files
        self._photos_in = cache(_photos_by_loose_name)
        self._entries_in = cache(_entries_by_loose_name)
        self._respelled = cache(self._as_on_disk)

    def path_of(self, name: str) -> str:
        """Where the photo is, or else where it should be."""
        return (self._needs_files and self.find(name)) or os.path.join(self._folder, name)

    def find(self, name: str) -> str | None:
        if os.path.isfile(path := os.path.join(self._folder, name)):
            return path
        if os.path.isfile(path := os.path.join(self._folder, name.replace("\\", "/"))):
            return path
        folder, file = os.path.split(path)
        folder = self._respelled(folder)
        matches = self._photos_in(folder).get(fold(file), [])
        if len(matches) > 1:
            raise InputError(f"{path}: may be {' or '.join(matches)}; write its name in full")
        return os.path.join(folder, matches[0]) if matches else None

    def _as_on_disk(self, folder: str) -> str:
        if os.path.isdir(folder):
            return folder
        path, *parts = Path(folder).parts
        for part in parts:
            matches = self._entries_in(path).get(fold(part), [])
            path = os.path.join(path, matches[0] if len(matches) == 1 else part)
        return path


def first_with_photos(
    source: Path, folders: Sequence[Path], names: Callable[[], Iterator[str]], needs_files: bool
) -> Locator:
    """Start from the first of the folders that holds one of a source's photos."""
    locators = [Locator(folder, needs_files) for folder in folders]
    for locator in locators:
        if not needs_files or any(map(locator.find, names())):
            return locator
    tried = locators[0].path_of(next(names(), ""))
    raise InputError(
        f"{source}: none of its photos exists (tried {tried}); give their folder with --images"
    )


def find_path(root: Path, *places: str) -> Path | None:
    """The first of these places under ``root`` that exists, in any letter case."""
    for place in places:
        path = root
        for part in place.split("/"):
            path /= next((x for x in names_in(str(path)) if x.lower() == part.lower()), part)
        if path.exists():
            return path
    return None


def _entries_by_loose_name(folder: str) -> dict[str, list[str]]:
    entries = defaultdict(list)
    for name in names_in(folder):
        entries[fold(name)].append(name)
    return entries


def _photos_by_loose_name(folder: str) -> dict[str, list[str]]:
    photos = defaultdict(list)
    for name in filter(is_photo, names_in(folder)):
        photos[fold(name)].append(name)
        photos[fold(os.path.splitext(name)[0])].append(name)
    return photos
