"""From a path as a table spells it to the file that it means."""

import os
from collections import defaultdict
from functools import cache

from metaclassify.collection.walk import is_photo
from metaclassify.errors import InputError
from metaclassify.keywords.spelling import fold


class Locator:
    """Finds photos from one folder, as on the system where their table was written.

    So a path may have backslashes, another case or Unicode form, or no extension.
    """

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._photos_in = cache(_photos_by_loose_name)

    def literally(self, name: str) -> str:
        return os.path.join(self._folder, name)

    def find(self, name: str) -> str | None:
        if os.path.isfile(path := self.literally(name)):
            return path
        if os.path.isfile(path := self.literally(name.replace("\\", "/"))):
            return path
        folder, file = os.path.split(path)
        matches = self._photos_in(folder).get(fold(file), [])
        if len(matches) > 1:
            raise InputError(f"{path}: may be {' or '.join(matches)}; write its name in full")
        return os.path.join(folder, matches[0]) if matches else None


def names_in(folder: str) -> list[str]:
    """The names in a folder, or none if it cannot be listed."""
    try:
        return sorted(os.listdir(folder))
    except (OSError, ValueError):
        return []


def _photos_by_loose_name(folder: str) -> dict[str, list[str]]:
    photos = defaultdict(list)
    for name in filter(is_photo, names_in(folder)):
        photos[fold(name)].append(name)
        photos[fold(os.path.splitext(name)[0])].append(name)
    return photos
