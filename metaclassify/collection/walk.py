"""Finding the files under a folder, without the clutter that systems leave there."""

import os
import time
from collections import deque
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from metaclassify.errors import Problem
from metaclassify.progress import log
from metaclassify.storage.protected import PACKAGE_SUFFIXES, PHOTO_SUFFIXES, RAW_SUFFIXES

_SUFFIXES = frozenset({*PHOTO_SUFFIXES, *RAW_SUFFIXES})
_PACKAGES = tuple(PACKAGE_SUFFIXES)
# Thumbnails and deleted files of Synology, QNAP, Windows and macOS.
_CLUTTER = frozenset(
    {"@eadir", "@recycle", "#recycle", "#snapshot", "$recycle.bin", "__macosx", "lost+found"}
    | {"system volume information", "@recently-snapshot"}
)
_SETTLED_SECONDS = 3  # The coarsest file systems keep times to two seconds.


def is_photo(name: str) -> bool:
    return os.path.splitext(name)[1].lower() in _SUFFIXES


def names_in(folder: str) -> tuple[str, ...]:
    """The names in a folder, or none if it cannot be listed.

    Listing a large folder takes longer than labelling one of its photos, so the listing of a folder
    that has not changed serves again. It does for a second at most, as FAT shows no changes.
    """
    try:
        status, now = os.stat(folder), time.time()
        if now - max(status.st_mtime, status.st_ctime) < _SETTLED_SECONDS:
            return _listing(folder)
        return _recent_listing(folder, (status.st_ino, status.st_ctime_ns, int(now)))
    except OSError, ValueError:
        return ()


def _listing(folder: str) -> tuple[str, ...]:
    return tuple(sorted(os.listdir(folder)))


@lru_cache(maxsize=4)
def _recent_listing(folder: str, stamp: tuple[int, ...]) -> tuple[str, ...]:
    return _listing(folder)


def list_files(root: Path) -> tuple[list[str], list[Problem]]:
    """Every file's path from ``root``, sorted and with forward slashes; and the locked folders.

    Links are followed, but after the real folders, so that each folder is listed once and
    under its own name.
    """
    files, problems, seen = [], [], set()
    waiting = deque([""])
    while waiting:
        prefix = waiting.popleft()
        real = os.path.realpath(root / prefix)
        if real in seen:
            continue
        seen.add(real)
        try:
            for entry in _entries(root / prefix):
                if not _is_folder(entry):
                    files.append(prefix + entry.name)
                    continue
                target = Path(os.path.realpath(entry))
                if target == Path(real, entry.name):  # is_symlink misses Windows junctions.
                    waiting.appendleft(f"{prefix}{entry.name}/")
                elif not (Path(real).is_relative_to(target) or _is_in_package(target)):
                    waiting.append(f"{prefix}{entry.name}/")
        except OSError as error:
            if not prefix:
                raise
            cause = f"cannot be listed ({error.strerror}); check its permissions"
            problems.append(Problem(str(root / prefix), cause))
    return sorted(files), problems


def _entries(folder: Path) -> Iterator[os.DirEntry[str]]:
    with os.scandir(folder) as entries:
        for entry in sorted(entries, key=lambda entry: entry.name):
            name = entry.name.lower()
            if name.startswith(".") or name in _CLUTTER:
                continue
            if name.endswith(_PACKAGES) and _is_folder(entry):
                log.info("Passing over %s, which belongs to another application", entry.path)
            else:
                yield entry


def _is_in_package(folder: Path) -> bool:
    return any(part.lower().endswith(_PACKAGES) for part in folder.parts)


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # A link that points at itself.
        return False
