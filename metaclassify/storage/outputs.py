"""Files that the user asks for. One replaces only an earlier, unedited output of its own kind.

The digest of each output is recorded twice, so that either record may be lost: in the cache, and
in an extended attribute of the file.
"""

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import xxhash

from metaclassify.errors import OutputError
from metaclassify.progress import log
from metaclassify.storage.atomic import StrPath, atomic_path, check_writable, free_name
from metaclassify.storage.attributes import get_attribute, set_attribute
from metaclassify.storage.cache_table import CacheTable
from metaclassify.storage.protected import check_outside_packages, is_photo_or_sidecar

EDITED = "has been changed since it was written"

_ATTRIBUTE = "user.metaclassify.output"
_PAGE = rb"<!doctype html>\n.*content=\"default-src 'none'; .*<title>"
# How each kind begins, for files without a record, such as those that release 1.0.0 wrote.
_BEGINNINGS = {
    "results": rb"(\xef\xbb\xbf)?image,id,tags,labels,new,hierarchy(,[^\r\n]*)?\n"
    rb'|\{"image": [^\n]*, "id": "[0-9a-f]+", "tags": [^\n]*, "new": [^\n]*, "scores": \{',
    "review page": _PAGE + b"Review",
    "report": _PAGE + b"Evaluation report",
    "metrics": rb'\{\n  "map_label": [^\n]*\n  "map_image": ',
    "model": rb"\x89HDF.*metaclassify\0",
    "scan": rb'\{[^\n]*"image": [^\n]*, "tags": \[[^\n]*, "labels": \[',
    "features": rb"\x93NUMPY",
    "vectors": rb"\d+ \d+\n",
}
_BEGINNING_BYTES = 2**20
_ALSO_WRITTEN_BY_OTHERS = ("scan", "features", "vectors")


class Output(os.PathLike[str]):
    """A path that has been checked, so that a refusal comes before the work that fills it.

    ``kind`` says what the file holds, as in "results". With ``force``, any file but a photo or its
    XMP sidecar may be replaced.
    """

    def __init__(self, path: StrPath, kind: str, force: bool = False) -> None:
        self.path, self.kind, self.force = Path(path), kind, force
        check_outside_packages(self.path)
        check_writable(self.path)
        self.lacks_record = not self._check()
        """Whether it would replace a file that only looks like an earlier output."""

    @classmethod
    def at(cls, path: StrPath, kind: str, force: bool = False) -> Output:
        """The output at a path, which may have been checked already."""
        return path if isinstance(path, Output) else cls(path, kind, force)

    def __fspath__(self) -> str:
        return str(self.path)

    __str__ = __fspath__

    @contextmanager
    def draft(self) -> Iterator[Path]:
        """Yield a hidden name to write to; on success that file takes this one's place."""
        with atomic_path(self.path) as draft:
            yield draft
            digest = _digest(draft)
            set_attribute(draft, _ATTRIBUTE, f"{self.kind} {digest}")
            try:
                self._make_room(digest)
            except OutputError as error:  # The work may have taken hours.
                kept = draft.rename(free_name(self.path.resolve(), "new"))
                raise OutputError(f"{error}. The new output is in {kept}") from error
            with suppress(OutputError), _records() as records:
                record = f"{self.kind} {digest}"
                records.put([(self._key() + record.encode(), self._key(), digest, record)])

    def write(self, content: bytes | str) -> None:
        """Write the whole file; text is saved as UTF-8."""
        with self.draft() as draft:
            draft.write_bytes(content.encode() if isinstance(content, str) else content)

    def _check(self) -> bool:
        """Refuse a file that is not ours. False if it looks like ours, but has no record."""
        if not self.path.is_file() or not self.path.stat().st_size:
            return True
        digest = _digest(self.path)
        recorded = self._recorded(digest)
        if f"{self.kind} {digest}" in recorded:
            return True
        if is_photo_or_sidecar(self.path.resolve()):
            raise OutputError(f"{self}: is a photo or a sidecar; choose another name")
        if self.force:
            return True
        if any(record.startswith(f"{self.kind} ") for record in recorded):
            raise self.refusal(EDITED)
        with self.path.open("rb") as file:
            pattern = _BEGINNINGS.get(self.kind)
            if recorded or not (pattern and re.match(pattern, file.read(_BEGINNING_BYTES), re.S)):
                raise self.refusal()
        return False

    def _make_room(self, new_digest: str) -> None:
        """Check again, since a file may have appeared or changed during the work."""
        if self._check() or _digest(self.path) == new_digest:
            return
        if self.kind in _ALSO_WRITTEN_BY_OTHERS:
            raise self.refusal()
        kept = self.path.resolve().rename(free_name(self.path.resolve(), "old"))
        log.warning("The earlier %s may have been edited, so it is kept as %s", self, kept.name)

    def _recorded(self, digest: str) -> set[str]:
        """The kind and digest of what was written to this file, or with this content."""
        recorded = set(filter(None, [get_attribute(self.path, _ATTRIBUTE)]))
        with suppress(OutputError), _records() as records:
            rows = [*records.find([self._key()], "path"), *records.find([digest], "digest")]
            recorded.update(record for *_, record in rows)
        return recorded

    def _key(self) -> bytes:
        return os.fsencode(self.path.resolve())

    def refusal(self, cause: str = "exists, and is not this command's output") -> OutputError:
        return OutputError(f"{self}: {cause}; choose another name, or replace it with --force")


def _records() -> CacheTable:
    return CacheTable("outputs", "records", ["key", "path", "digest", "record"])


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()
