"""From a path as a table spells it to the file that it means."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from urllib.parse import unquote

from metaclassify.collection.options import ReadOptions
from metaclassify.collection.walk import is_photo, list_files, names_in
from metaclassify.errors import InputError, quoted, shortened
from metaclassify.keywords.spelling import fold
from metaclassify.progress import log

_FOREIGN = re.compile(r"[a-z][a-z\d+.-]*:[\\/]|[\\/~]", re.IGNORECASE)
_UPLOAD_PREFIX = re.compile(r"[0-9a-f]{8}-")  # Label Studio puts it before an uploaded file's name.

_Parts = tuple[str, ...]


def locate(
    source: Path, names: Sequence[str], folders: Sequence[Path], options: ReadOptions
) -> list[str]:
    """Where each photo is, or else where it should be, from the first folder that holds any."""
    if not options.needs_files:
        return [os.path.join(folders[0].absolute(), name) for name in names]
    distinct_names = list(dict.fromkeys(names))
    for folder in map(_Folder, dict.fromkeys(folders)):
        if found := folder.find_all(distinct_names, may_search=bool(options.images)):
            return [found.get(name) or folder.expected(name) for name in names]
    tried = shortened(_Folder(folders[0]).expected(names[0]), 200)
    advice = "give their folder with --images"
    if options.images:
        advice = f"check that {options.images} is their folder"
    if "://" in names[0]:
        advice = f"URLs are not fetched, so download the photos and {advice}"
    raise InputError(f"{source}: none of its photos exists (tried {tried}); {advice}")


class _Folder:
    """Finds photos from one folder, as on the system where their table was written.

    So a path may have backslashes, another case or Unicode form, or no extension.
    """

    def __init__(self, path: Path) -> None:
        self._path = str(path.absolute())
        self._photos_in = cache(_photos_by_loose_name)
        self._entries_in = cache(_entries_by_loose_name)
        self._respelled = cache(self._as_on_disk)

    def expected(self, name: str) -> str:
        """The path that a message shows for a missing photo."""
        if _FOREIGN.match(name) and not os.path.isdir(os.path.dirname(name)):
            name = "/".join(("...", *_parts(name)[-1:]))
        return os.path.join(self._path, name)

    def find_all(self, names: Sequence[str], may_search: bool) -> dict[str, str]:
        """The photos that exist, by their names.

        Paths are matched by their ends only if none of their kind, absolute or relative, exists
        as it is written. Otherwise a missing photo might be taken for its namesake.
        """
        if not os.path.isdir(self._path):
            return {}
        found = {name: path for name in names if (path := self._find(name))}
        if any(map(_FOREIGN.match, found)):
            return found
        lost = [name for name in names if name not in found and (not found or _FOREIGN.match(name))]
        matched = self._by_ends(lost)
        if may_search and not found and not matched:
            matched = self._in_subfolders(lost)
        if matched := _unambiguous(matched):
            name, path = next(iter(matched.items()))
            log.info("Matching paths by their ends, such as %s to %s", quoted(name), path)
        return found | matched

    def _find(self, name: str) -> str | None:
        if os.path.isfile(path := os.path.join(self._path, name)):
            return path
        if os.path.isfile(path := os.path.join(self._path, name.replace("\\", "/"))):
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

    def _by_ends(self, names: Sequence[str]) -> dict[str, str]:
        """Match the longest end of each path that exists.

        Once ``C:/pics/2019/a.jpg`` has shown that this folder is ``C:/pics``, the file ``b.jpg``
        here is not ``C:/pics/2020/b.jpg``.
        """
        matches = {name: match for name in names if (match := self._longest_end(_parts(name)))}
        roots = {start for start, end, _ in matches.values() if len(end) > 1}
        return {
            name: path
            for name, (start, _, path) in matches.items()
            if not any(start[:length] in roots for length in range(len(start)))
        }

    def _longest_end(self, parts: _Parts) -> tuple[_Parts, _Parts, str] | None:
        """The part of the path that is left out, the part that is found, and the file."""
        cuts = [(parts[:cut], parts[cut:]) for cut in range(len(parts))]
        if parts and _UPLOAD_PREFIX.match(parts[-1]):
            cuts.append((parts[:-1], (parts[-1].partition("-")[2],)))
        for start, end in cuts:
            could_exist = len(end) == 1 or fold(end[0]) in self._entries_in(self._path)
            if could_exist and (path := self._find("/".join(end))):
                return start, end, path
        return None

    def _in_subfolders(self, names: Sequence[str]) -> dict[str, str]:
        """Match each path to the one file, at any depth, with which it shares the longest end."""
        files = defaultdict(list)
        for file in filter(is_photo, list_files(Path(self._path))[0]):
            for spelling in (fold(file), fold(os.path.splitext(file)[0])):
                parts = tuple(spelling.split("/"))
                for cut in range(len(parts)):
                    files[parts[cut:]].append(file)
        matched = {}
        for name in names:
            parts = tuple(map(fold, _parts(name)))
            ends = [parts[cut:] for cut in range(len(parts) if _FOREIGN.match(name) else 1)]
            if len(candidates := next(filter(None, map(files.get, ends)), [])) == 1:
                matched[name] = os.path.join(self._path, candidates[0])
        return matched


def _parts(name: str) -> _Parts:
    """The folders and the file that a path or a URL names."""
    if "/local-files/?d=" in name:  # Label Studio's address for a file in its own storage.
        name = unquote(name.partition("?d=")[2])
    elif "://" in name or name.startswith("/data/upload/"):
        name = unquote(re.split("[?#]", name)[0])
    return tuple(part for part in re.split(r"[\\/]", name) if part not in {"", ".", ".."})


def _unambiguous(matched: dict[str, str]) -> dict[str, str]:
    """Leave out the paths that differ and yet end in one file: at most one of them is right."""
    claims = Counter(path for _, path in {(_parts(name), path) for name, path in matched.items()})
    if disputed := [name for name, path in matched.items() if claims[path] > 1]:
        first = matched[disputed[0]]
        rivals = " and ".join([quoted(name) for name in disputed if matched[name] == first][:2])
        log.warning("%s may both be %s; leaving out %d such paths", rivals, first, len(disputed))
    return {name: path for name, path in matched.items() if claims[path] == 1}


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
