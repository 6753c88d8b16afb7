"""A folder's own copy of the undo records, for applications that drop XMP they do not know."""

import json
import os
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import xxhash

from metaclassify.errors import Problem
from metaclassify.keywords.limits import MAX_LEDGER_BYTES, noting
from metaclassify.keywords.record import DAMAGE, FORMAT, Keyword, as_keywords, load_versioned
from metaclassify.progress import log
from metaclassify.storage import write_atomically
from metaclassify.storage.atomic import free_name
from metaclassify.storage.attributes import readers

LEDGER_NAME = ".metaclassify-added.json"

# The places that keywords are written to. Format 1 does not say which of its sidecars a photo used.
BY_NAME, BY_STEM, EMBEDDED, ANY_SIDECAR = "photo.jpg.xmp", "photo.xmp", "embedded", "sidecar"

_FINGERPRINT_BYTES = 8192


@dataclass(frozen=True)
class Entry:
    """What we did to one photo."""

    name: str = ""
    id: str = ""
    """The photo's identity, or in an entry that format 1 left, the fingerprint of its file."""
    added: Mapping[str, tuple[Keyword, ...]] = field(default_factory=dict)
    """Our keywords in each place."""
    deleted: tuple[Keyword, ...] = ()
    keywords_digest: str = ""
    """Of all the keywords that the photo showed, to tell it from a copy after it is renamed."""
    removing: bool = False
    """True while we take keywords out, so that a killed run's work is not taken for the user's."""

    def __bool__(self) -> bool:
        return bool(self.deleted or any(self.added.values()))


class Identities:
    """Photos' identities. Those of ``paths`` are found together, when the first is asked for."""

    def __init__(
        self, identify: Callable[[Sequence[str]], Sequence[str | Problem]], paths: Sequence[str]
    ) -> None:
        self._identify, self._waiting = identify, list(paths)
        self.known: dict[str, str | Problem] = {}

    def of(self, path: str) -> str:
        """Empty for a file that is no readable photo."""
        if path not in self.known and self._waiting:
            self.known.update(zip(self._waiting, self._identify(self._waiting), strict=True))
            self._waiting = []
        if path not in self.known:
            [self.known[path]] = self._identify([path])
        identity = self.known[path]
        return identity if isinstance(identity, str) else ""


class Ledger:
    """The entries of one folder. Each follows its picture, whatever happens to the file's name."""

    def __init__(self, folder: str, names: Collection[str], identities: Identities | None) -> None:
        """Without ``identities`` no entry is found, since a name alone proves nothing."""
        self.path = Path(folder, LEDGER_NAME)
        self.problems: list[Problem] = []
        self.is_damaged = False
        self._folder, self._names, self._identities = folder, names, identities
        self._entries: dict[str, dict[str, Entry]] = defaultdict(dict)
        self._is_saved = True
        if identities and LEDGER_NAME in names:
            with noting(self.path, self.problems):
                self._load()
        self._by_fingerprint = {e.name: e for e in self.entries() if "-" in e.id}
        self._was_empty = not self._entries

    def entries(self) -> list[Entry]:
        return [entry for group in self._entries.values() for entry in group.values()]

    def identity(self, name: str) -> str:
        return self._identities.of(os.path.join(self._folder, name)) if self._identities else ""

    def find(self, name: str) -> Entry:
        """The photo's entry, which still has the old name if the photo was renamed."""
        if self._was_empty:
            return Entry()
        entry = self._find(name, self.identity)
        if not entry and self._by_fingerprint:
            entry = self._find(name, self._fingerprint)
        return entry

    def unproven(self, name: str) -> Entry:
        """What format 1 left under this name, for a file that has since changed or gone."""
        entry = self._by_fingerprint.get(name, Entry())
        return Entry() if entry and entry.id in self._fingerprints else entry

    def replace(self, old: Entry, new: Entry) -> None:
        if old == new or not (old or new):
            return
        self._entries[old.id].pop(old.name, None)
        if new and new.id:
            self._entries[new.id][new.name] = new
        self._is_saved = False

    def disown(self, identity: str) -> None:
        """Forget our keywords in a picture that has left this folder, and was undone elsewhere."""
        for entry in list(self._entries.get(identity, {}).values()):
            if entry.name not in self._names or self.identity(entry.name) != identity:
                self.replace(entry, replace(entry, added={}))

    def save(self, like: Path | None = None) -> None:
        """The file is open to the same people as the photo ``like``, unless it is to fewer."""
        if self._is_saved:
            return
        if self.is_damaged:
            kept = self.path.rename(free_name(self.path, "damaged"))
            log.warning("%s was damaged, and is kept as %s", self.path, kept.name)
            self.is_damaged = False
        if entries := sorted(self.entries(), key=lambda entry: (entry.name, entry.id)):
            photos = [{key: x for key, x in vars(entry).items() if x} for entry in entries]
            if like and self.path.exists() and readers(self.path) <= readers(like):
                like = None
            content = json.dumps({"format": FORMAT, "photos": photos}) + "\n"
            write_atomically(self.path, content, like)
        else:
            self.path.unlink(missing_ok=True)
        self._is_saved = True

    def _find(self, name: str, key_of: Callable[[str], str]) -> Entry:
        group = self._entries.get(key := key_of(name), {})
        if name in group:
            return group[name]
        left = [e for old, e in group.items() if old not in self._names or key_of(old) != key]
        return left[0] if len(left) == 1 else Entry()

    def _load(self) -> None:
        try:
            with self.path.open("rb") as file:
                saved = load_versioned(file.read(MAX_LEDGER_BYTES))
            photos = saved["photos"]
            if saved["format"] == 1:
                entries = [_format_1_entry(name, entry) for name, entry in photos.items()]
            else:
                entries = list(map(_entry, photos))
        except DAMAGE:
            self.is_damaged, self._is_saved = True, False
            return
        for entry in entries:
            self._entries[entry.id][entry.name] = entry

    @cached_property
    def _fingerprints(self) -> set[str]:
        return set(map(self._fingerprint, self._names))

    def _fingerprint(self, name: str) -> str:
        """How format 1 knew a file: by its size and a hash of its middle."""
        if not os.path.isfile(path := os.path.join(self._folder, name)):
            return ""
        try:
            with open(path, "rb", buffering=0) as file:
                size = file.seek(0, 2)
                file.seek(max(0, size - _FINGERPRINT_BYTES) // 2)
                return f"{size}-{xxhash.xxh3_64_hexdigest(file.read(_FINGERPRINT_BYTES))}"
        except OSError:
            return ""


def _entry(saved: Any) -> Entry:
    return Entry(
        str(saved["name"]),
        str(saved["id"]),
        {place: as_keywords(keywords) for place, keywords in saved.get("added", {}).items()},
        as_keywords(saved.get("deleted", ())),
        str(saved.get("keywords_digest", "")),
        bool(saved.get("removing")),
    )


def _format_1_entry(name: str, saved: Any) -> Entry:
    added = {place: as_keywords(saved[place]) for place in (ANY_SIDECAR, EMBEDDED) if saved[place]}
    return Entry(name, str(saved["fingerprint"]), added)
