"""Writes that are whole or absent: a hidden draft beside the file takes its place at the end."""

import os
import platform
import re
import time
import uuid
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache, partial
from itertools import count
from pathlib import Path

from metaclassify.errors import OutputError
from metaclassify.storage.attributes import copy_access, copy_attributes

StrPath = str | os.PathLike[str]

ABANDONED_AFTER_SECONDS = 7 * 24 * 3600

_MACHINE = f"{zlib.crc32(os.fsencode(platform.node())):08x}"
_DRAFT = re.compile(r"\.metaclassify-[0-9a-f]{12}(?:-([0-9a-f]{8})-(\d{1,10}))?\.part(?:\.[^.]*)?")


def check_writable(path: StrPath) -> None:
    """Refuse an output path now, rather than after the long work that fills it."""
    with _drafting(path) as (target, draft):
        draft.touch()
        if os.name == "nt" and target.exists():  # An open or read-only file cannot be replaced.
            target.open("r+b").close()


@contextmanager
def atomic_path(
    path: StrPath, like: Path | None = None, check: Callable[[Path], None] | None = None
) -> Iterator[Path]:
    """Yield a hidden name to write to; on success that file takes the place of ``path``.

    The file keeps its owner, permissions and attributes, or is opened to the same people as the
    file ``like``. ``check`` is given the finished draft, and may raise to leave all as it was.
    """
    with _drafting(path) as (target, draft):
        _remove_abandoned_once(target.parent)
        exists = target.exists()
        mode = 0o600 if like or exists else 0o666  # It may be private, so nobody sees the draft.
        with open(draft, "xb", buffering=0, opener=partial(os.open, mode=mode)) as held:
            yield draft
            if like:
                copy_access(like, draft)
            elif exists and target.exists():
                copy_attributes(target, draft)
            os.fsync(held.fileno())
        if check:
            check(draft)
        draft.replace(target)


def write_atomically(path: StrPath, content: bytes | str) -> None:
    """Replace ``path`` with ``content``; text is saved as UTF-8."""
    with atomic_path(path) as draft:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)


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
    except (ProcessLookupError, OverflowError):
        return False
    except PermissionError:  # Another user's.
        pass
    return True


@contextmanager
def _drafting(path: StrPath) -> Iterator[tuple[Path, Path]]:
    """The file that ``path`` means, and a name for its draft, which does not outlive the block."""
    try:
        if os.path.exists(path) and not os.path.isfile(path):
            kind = "a folder" if os.path.isdir(path) else "a device or a pipe"
            raise OutputError(f"{path}: is {kind}; give a file name")
        target = Path(os.path.realpath(path))  # A link keeps pointing at the file that it named.
        name = f".metaclassify-{uuid.uuid4().hex[:12]}-{_MACHINE}-{os.getpid()}.part{target.suffix}"
        draft = target.with_name(name)
        try:
            yield target, draft
        finally:
            with suppress(OSError):
                draft.unlink()
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else str(error)
        raise OutputError(f"{path}: cannot be written ({cause}); {_remedy(error)}") from error


def _remedy(error: OSError) -> str:
    if isinstance(error, FileNotFoundError):
        return "make its folder first"
    if isinstance(error, PermissionError):
        return "close it in other programs, check the permissions, or choose another place"
    return "free some space or choose another place"
