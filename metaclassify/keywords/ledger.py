"""A folder's own copy of the undo records, for applications that drop XMP they do not know."""

import json
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import xxhash

from metaclassify.errors import InputError, Problem
from metaclassify.keywords.limits import MAX_LEDGER_BYTES, noting
from metaclassify.keywords.record import (
    DAMAGE,
    DAMAGED,
    FORMAT,
    Keyword,
    as_keywords,
    load_versioned,
)
from metaclassify.storage import write_atomically

LEDGER_NAME = ".metaclassify-added.json"
SAMPLE_BYTES = 8192


@dataclass(frozen=True)
class Entry:
    """Our keywords in a photo's sidecars, and in the photo itself."""

    sidecar: tuple[Keyword, ...] = ()
    embedded: tuple[Keyword, ...] = ()
    fingerprint: str = ""


class Ledger:
    """The entries of one folder, each under the name that its photo has now."""

    def __init__(self, folder: Path, photos: list[str]) -> None:
        self.path = folder / LEDGER_NAME
        self.problems: list[Problem] = []
        self._saved: dict[str, Entry] = {}
        with noting(self.path, self.problems):
            self._saved = _load(self.path)
        self._entries = _follow_renames(self._saved, folder, photos)

    def __getitem__(self, photo: str) -> Entry:
        return self._entries.get(photo, Entry())

    def put(self, photo: str, sidecar: tuple[Keyword, ...], embedded: tuple[Keyword, ...]) -> None:
        if sidecar or embedded:
            self._entries[photo] = Entry(sidecar, embedded, _fingerprint(self.path.parent / photo))
        else:
            self._entries.pop(photo, None)

    def save(self) -> None:
        if self._entries == self._saved:
            return
        if self._entries:
            photos = {name: vars(entry) for name, entry in sorted(self._entries.items())}
            write_atomically(self.path, json.dumps({"format": FORMAT, "photos": photos}) + "\n")
        else:
            self.path.unlink(missing_ok=True)
        self._saved = dict(self._entries)


def _load(path: Path) -> dict[str, Entry]:
    if not path.is_file():
        return {}
    if path.stat().st_size > MAX_LEDGER_BYTES:
        raise InputError(DAMAGED)
    try:
        return {
            name: Entry(
                as_keywords(e["sidecar"]), as_keywords(e["embedded"]), str(e["fingerprint"])
            )
            for name, e in load_versioned(path.read_bytes())["photos"].items()
        }
    except DAMAGE as error:
        raise InputError(DAMAGED) from error


def _follow_renames(saved: dict[str, Entry], folder: Path, photos: list[str]) -> dict[str, Entry]:
    """An entry goes with the file's content; if no file has that, the photo was edited in place."""
    if not saved:
        return {}
    now = {name: _fingerprint(folder / name) for name in photos}
    entries = {name: entry for name, entry in saved.items() if now.get(name) == entry.fingerprint}
    unclaimed = defaultdict(list)
    for name in now.keys() - entries.keys():
        unclaimed[now[name]].append(name)
    edited = {}
    for name in sorted(saved.keys() - entries.keys()):
        matches = unclaimed[saved[name].fingerprint]
        if len(matches) == 1:
            entries[matches.pop()] = saved[name]
        else:
            edited[name] = saved[name]
    return edited | entries


def _fingerprint(photo: Path) -> str:
    """Enough to know a renamed file again, for the price of one small read."""
    try:
        with photo.open("rb", buffering=0) as file:
            size = file.seek(0, 2)
            file.seek(max(0, size - SAMPLE_BYTES) // 2)
            return f"{size}-{xxhash.xxh3_64_hexdigest(file.read(SAMPLE_BYTES))}"
    except OSError:
        return "unreadable"
