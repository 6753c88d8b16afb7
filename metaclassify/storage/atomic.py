"""Writes that are whole or absent: a hidden draft beside the file takes its place at the end."""

import os
import platform
import re
import stat
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from itertools import count
from pathlib import Path

from metaclassify.errors import OutputError
from metaclassify.storage.attributes import copy_access, copy_attributes

StrPath = str | os.PathLike[str]

ABANDONED_AFTER_SECONDS = 7 * 24 * 3600

_MACHINE = f"{zlib.crc32(os.fsencode(platform.node())):08x}"
_DRAFT = re.compile(r"\.metaclassify-[0-9a-f]{12}(?:-([0-9a-f]{8})-(\d{1,10}))?\.part(?:\.[^.]*)?")
_WRITE = os.O_WRONLY | getattr(os, "O_BINARY", 0)


class Draft:
    """A hidden file, made at once, that is to take the place of ``path``.

    It gets the owner, permissions and attributes of the file that it replaces, or is opened to
    the same people as the file ``like``. Call ``discard`` in the end, whatever has happened.
    """

    def __init__(self, path: StrPath, content: bytes = b"", like: Path | None = None) -> None:
        self._target, self._replaces = _target_of(path)
        self._like, self._is_placed = like, False
        name = f".metaclassify-{os.urandom(6).hex()}-{_MACHINE}-{os.getpid()}.part"
        self.folder = os.path.dirname(self._target)
        self.path = os.path.join(self.folder, name + os.path.splitext(self._target)[1])
        mode = 0o600 if like or self._replaces else 0o666  # What it replaces may be private.
        self.file = open(os.open(self.path, _WRITE | os.O_CREAT | os.O_EXCL, mode), "wb", 8192)  # noqa: SIM115
        try:
            self.file.write(content)
            self.file.flush()
        except BaseException:
            self.discard()
            raise

    def finish(self) -> None:
        """Set its attributes, and have the disk begin to store it while other drafts are made."""
        if self._like:
            copy_access(self._like, self.path)
        elif self._replaces:
            with suppress(FileNotFoundError):
                copy_attributes(self._target, self.path)
        if hasattr(os, "posix_fadvise") and self.file.tell():
            os.posix_fadvise(self.file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)

    def sync(self) -> None:
        """Wait until it is on the disk."""
        with self.file:
            os.fsync(self.file.fileno())

    def take_place(self) -> None:
        os.replace(self.path, self._target)
        self._is_placed = True

    def discard(self) -> None:
        if not self._is_placed:
            with suppress(OSError):
                self.file.close()
            with suppress(OSError):
                os.unlink(self.path)


def check_writable(path: StrPath) -> None:
    """Refuse an output path now, rather than after the long work that fills it."""
    with writing_to(path):
        Draft(path).discard()
        if os.name == "nt" and os.path.exists(path):  # An open file cannot be replaced there.
            open(path, "r+b").close()


@contextmanager
def atomic_path(path: StrPath, like: Path | None = None) -> Iterator[Path]:
    """Yield a hidden name to write to; on success that file takes the place of ``path``."""
    with writing_to(path):
        draft = Draft(path, like=like)
        try:
            _remove_abandoned_once(Path(draft.folder))
            yield Path(draft.path)
            draft.finish()
            draft.sync()
            draft.take_place()
        finally:
            draft.discard()


def write_atomically(path: StrPath, content: bytes | str, like: Path | None = None) -> None:
    """Replace ``path`` with ``content``; text is saved as UTF-8."""
    with atomic_path(path, like) as draft:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)


@contextmanager
def writing_to(path: StrPath) -> Iterator[None]:
    """Turn the system's errors into a message about this file."""
    try:
        yield
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else str(error)
        raise OutputError(f"{path}: cannot be written ({cause}); {_remedy(error)}") from error


def free_name(file: Path, word: str) -> Path:
    """A name beside the file that nothing has yet, such as ``results.old-1.csv``."""
    names = (file.with_stem(f"{file.stem}.{word}-{number}") for number in count(1))
    return next(name for name in names if not os.path.lexists(name))


def remove_abandoned(folder: Path) -> None:
    """Delete the drafts that killed runs left in a folder, and none that is being written."""
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            with suppress(OSError):
                if (draft := _DRAFT.fullmatch(entry.name)) and _is_abandoned(entry, draft):
                    os.unlink(entry)


# Listing a folder for each of its thousands of sidecars would take quadratic time.
_remove_abandoned_once = lru_cache(maxsize=256)(remove_abandoned)


def _is_abandoned(entry: os.DirEntry[str], draft: re.Match[str]) -> bool:
    machine, process = draft.groups()
    if machine == _MACHINE and not _may_be_running(int(process)):
        return True
    return time.time() - entry.stat().st_mtime > ABANDONED_AFTER_SECONDS


def _may_be_running(process: int) -> bool:
    if os.name == "nt":  # Signal 0 is Ctrl-C there, but a draft held open cannot be deleted.
        return process == os.getpid()
    try:
        os.kill(process, 0)
    except ProcessLookupError, OverflowError:
        return False
    except PermissionError:  # Another user's.
        pass
    return True


def _target_of(path: StrPath) -> tuple[str, bool]:
    """The file that ``path`` means, and whether it exists. A link keeps pointing at that file."""
    target = os.fspath(path) if os.path.isabs(path) else os.path.join(os.getcwd(), path)
    try:
        mode = os.lstat(target).st_mode
        if stat.S_ISLNK(mode):
            target = os.path.realpath(target)
            mode = os.stat(path).st_mode
    except FileNotFoundError:
        return target, False
    if not stat.S_ISREG(mode):
        kind = "a folder" if stat.S_ISDIR(mode) else "a device or a pipe"
        raise OutputError(f"{path}: is {kind}; give a file name")
    return target, True


def _remedy(error: OSError) -> str:
    if isinstance(error, FileNotFoundError):
        return "make its folder first"
    if isinstance(error, PermissionError):
        return "close it in other programs, check the permissions, or choose another place"
    return "free some space or choose another place"
