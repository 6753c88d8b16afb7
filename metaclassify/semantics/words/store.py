"""Word vectors in the cache: named arrays and a few notes, filed under their fingerprint."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

from metaclassify.errors import OutputError
from metaclassify.storage import atomic_path, cache_folder, sole_maker, write_atomically


@dataclass(frozen=True)
class Entry:
    """One set of vectors, as it is stored."""

    key: str
    arrays: Mapping[str, np.ndarray]
    notes: Mapping[str, Any]


def save(arrays: Mapping[str, np.ndarray], notes: Mapping[str, Any] | None = None) -> str:
    """Store an entry, and return its key: a fingerprint of the contents alone."""
    key = _fingerprint(arrays, notes or {})
    if load(key) is None:
        for name, array in arrays.items():
            with atomic_path(_path(key, f"{name}.npy")) as draft:
                np.save(draft, array)
        # Written last, so that an entry which has its listing is whole.
        listing = {"arrays": list(arrays), "notes": notes or {}}
        write_atomically(_path(key, "json"), json.dumps(listing))
    return key


def load(key: str) -> Entry | None:
    """The memory-mapped entry, or ``None`` if it is missing or damaged."""
    if not re.fullmatch("[0-9a-f]{32}", key):  # A key may come from someone else's model file.
        return None
    try:
        listing = json.loads(_path(key, "json").read_bytes())
        arrays = {n: np.load(_path(key, f"{n}.npy"), mmap_mode="r") for n in listing["arrays"]}
        is_whole = _fingerprint(arrays, listing["notes"]) == key
    except OSError, ValueError, EOFError, KeyError, TypeError, SyntaxError:
        return None
    return Entry(key, arrays, listing["notes"]) if is_whole else None


def made_once(recipe: object, make: Callable[[], str]) -> Entry:
    """The entry that ``recipe`` describes; ``make`` saves it and returns its key, if need be."""
    name = xxhash.xxh3_128_hexdigest(json.dumps(recipe).encode())
    pointer = cache_folder("words", "recipes") / name
    for _attempt in range(2):
        with sole_maker(pointer) as missing:
            if missing:
                write_atomically(pointer, make())
        if entry := load(pointer.read_text(encoding="ascii", errors="replace")):
            return entry
        pointer.unlink(missing_ok=True)  # The vectors were deleted since, to free space.
    raise OutputError(f"{cache_folder('words')}: cannot be read back; check the disk and memory")


def _fingerprint(arrays: Mapping[str, np.ndarray], notes: Mapping[str, Any]) -> str:
    digest = xxhash.xxh3_128(json.dumps(notes, sort_keys=True).encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name}{array.shape}".encode())
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()


def _path(key: str, ending: str) -> Path:
    return cache_folder("words") / f"{key}.{ending}"
