"""One folder's listing: which files are photos, and which sidecars are whose."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from metaclassify.errors import InputError
from metaclassify.keywords.ledger import Identities, Ledger
from metaclassify.storage.protected import PHOTO_SUFFIXES, RAW_SUFFIXES


class Siblings:
    """The names in a folder, so that finding a photo's sidecars seldom asks the disk."""

    def __init__(
        self, folder: Path | str, names: Iterable[str], identities: Identities | None = None
    ) -> None:
        self._identities = identities
        self.folder = Path(folder)
        self._files: dict[tuple[str, str], str] = {}
        self._composed: dict[tuple[str, str], str] = {}
        self._photos: dict[str, list[str]] = defaultdict(list)
        self.names = set(names)
        for name in sorted(self.names):
            stem, suffix = _split(name)
            if suffix in PHOTO_SUFFIXES or suffix in RAW_SUFFIXES:
                self._photos[stem].append(name)
            else:
                self._files[stem, suffix] = name
                self._composed[_composed(stem), suffix] = name
        self._suffixes = {suffix for _, suffix in self._files}

    @cached_property
    def ledger(self) -> Ledger:
        """What ``apply`` added to the photos of this folder."""
        return Ledger(str(self.folder), self.names, self._identities)

    def listed(self, name: str) -> str | None:
        """The listing's spelling of a name: Windows and macOS open a file under others too."""
        if name in self.names:
            return name
        for other in self._spellings.get(loose_name(name), ()):
            with suppress(OSError):
                if os.path.samefile(self.folder / other, self.folder / name):
                    return other
        return None

    def by_name(self, photo: str, suffix: str) -> Path | None:
        """The sidecar named like ``photo.jpg.xmp``."""
        if suffix not in self._suffixes:
            return None
        stem, own = _split(photo)
        respelled = {stem + own, stem + own.upper()}.difference(self._photos.get(stem, ()))
        return self._first([photo, *sorted(respelled)], suffix)

    def by_stem(self, photo: str, suffix: str) -> Path | None:
        """The sidecar named like ``photo.xmp``."""
        return self._first([_split(photo)[0]], suffix) if suffix in self._suffixes else None

    def namesakes(self, photo: str) -> list[str]:
        """This photo, and the others that ``photo.xmp`` could be named after."""
        stem = _split(photo)[0]
        return sorted({photo, *self._photos.get(stem, ()), *self._respelled_namesakes(stem)})

    def owns_stem(self, photo: str, extension: str = "") -> bool:
        """Whether ``photo.xmp`` describes this photo, given the extension that it says it is for.

        Where it says none, of a RAW and its JPEG the RAW has it.
        """
        stem = _split(photo)[0]
        if stem in self._photos.get(_split(stem)[0], ()):  # a.jpg.xmp is not for a.jpg.png.
            return False
        namesakes = self.namesakes(photo)
        stated = [name for name in namesakes if _split(name)[1] == f".{extension.lower()}"]
        owners = stated or [name for name in namesakes if is_raw(name)] or namesakes
        if photo in owners and len(owners) > 1:
            raise InputError(
                f"{' and '.join(owners)} clash over one sidecar name; "
                f"name the sidecar after its photo, as in {owners[0]}.xmp"
            )
        return photo in owners

    @cached_property
    def _spellings(self) -> dict[str, list[str]]:
        return self._grouped(loose_name)

    @cached_property
    def _alike(self) -> dict[str, list[str]]:
        return self._grouped(lambda name: loose_name(_split(name)[0]))

    def _grouped(self, key: Callable[[str], str]) -> dict[str, list[str]]:
        groups = defaultdict(list)
        for name in sorted(self.names):
            groups[key(name)].append(name)
        return groups

    def _respelled_namesakes(self, stem: str) -> Iterator[str]:
        for name in self._alike.get(loose_name(stem), ()):
            own, suffix = os.path.splitext(name)
            if name in self._photos.get(own, ()) and self.listed(stem + suffix) == name:
                yield name

    def _first(self, stems: list[str], suffix: str) -> Path | None:
        for stem in stems:
            if name := self._files.get((stem, suffix)) or self.listed(stem + suffix):
                return self.folder / name
        # A copy from a Mac may spell accents differently from the photo beside it.
        for stem in stems:
            name = self._composed.get((_composed(stem), suffix))
            if name and not self._has_photo(_split(name)[0]):
                return self.folder / name
        return None

    def _has_photo(self, sidecar_stem: str) -> bool:
        return sidecar_stem in self._photos or sidecar_stem in self.names


def loose_name(name: str) -> str:
    """Equal for the names that some file system takes to be the same."""
    return _composed(name).casefold()


def is_raw(name: str) -> bool:
    return _split(name)[1] in RAW_SUFFIXES


def _composed(name: str) -> str:
    return unicodedata.normalize("NFC", name)


def _split(name: str) -> tuple[str, str]:
    stem, suffix = os.path.splitext(name)
    return stem, suffix.lower()
