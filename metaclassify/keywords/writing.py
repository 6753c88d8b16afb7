"""Put planned changes on disk, keeping all else about each file and others' edits to it."""

import os
import shutil
import stat
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from metaclassify.errors import OutputError
from metaclassify.keywords.record import Keyword
from metaclassify.keywords.xmp import Packet
from metaclassify.storage import atomic_path
from metaclassify.storage.attributes import Stamp, stamp
from metaclassify.storage.protected import check_outside_packages


@dataclass(frozen=True)
class Change:
    """The keywords that went into one file, and those that came out of it."""

    file: Path
    action: str
    """``create``, ``update``, ``embed`` or ``delete``."""
    added: tuple[Keyword, ...] = ()
    removed: tuple[Keyword, ...] = ()


@dataclass
class Write:
    """A change, with all that it takes to make it and to record it."""

    change: Change
    packet: Packet
    place: str
    ours: tuple[Keyword, ...]
    """Our keywords in the file afterwards."""
    keywords_digest: str = ""
    stamps: dict[Path, Stamp] = field(default_factory=dict)
    """The files that the change rests on, as they were when they were read."""
    like: Path | None = None
    """The photo whose owner and permissions a new sidecar gets."""
    time_shift: int | None = None
    """If the file has to keep its time, the nanoseconds to add to it."""
    renews_iptc_digest: bool = False


class ChangedMeanwhileError(OutputError):
    """Another program saved a file after we had read it."""


class _NotReplaceableError(OutputError):
    """A new file could not be all that the old one was."""


def check_allowed(write: Write) -> None:
    """Refuse what a dry run can foresee."""
    file = write.change.file
    if write.change.action == "create":
        return
    if file.is_symlink():
        check_outside_packages(file)
    status = file.stat()
    # Replacing a file takes only the folder's permission, so the file's own is asked here.
    if not (status.st_mode & stat.S_IWUSR and os.access(file, os.W_OK)):
        raise OutputError(f"{file}: is read-only; make it writable and run this again")
    if write.change.action == "embed" and status.st_nlink > 1:
        raise OutputError(
            f"{file}: has a hard link, which a new version would be parted from; "
            "use sidecars, or replace the link by a copy"
        )


def write_sidecar(write: Write) -> None:
    file = write.change.file
    is_link = write.change.action == "delete" and (file.is_symlink() or file.stat().st_nlink > 1)
    if write.change.action == "delete" and not is_link:
        _check_unchanged(write)
        file.unlink()
        return
    content = write.packet.to_bytes()
    try:
        with atomic_path(file, like=write.like, check=lambda x: _check_draft(write, x)) as draft:
            draft.write_bytes(content)
    except _NotReplaceableError:
        _overwrite(file, content)


def replace_photo(write: Write, new_version: Path) -> None:
    file = write.change.file
    old = file.stat()
    with atomic_path(file, check=lambda draft: _check_draft(write, draft)) as draft:
        shutil.copyfile(new_version, draft)
        if write.time_shift is not None:
            os.utime(draft, ns=(old.st_atime_ns, old.st_mtime_ns + write.time_shift))


def _check_unchanged(write: Write) -> None:
    for path, before in write.stamps.items():
        if stamp(path) != before:
            raise ChangedMeanwhileError(
                f"{path}: another program keeps changing it; close that, and run this again"
            )


def _check_draft(write: Write, draft: Path) -> None:
    _check_unchanged(write)
    if write.change.action == "create":
        return
    old, new = write.change.file.stat(), draft.stat()
    if old.st_nlink > 1 or (old.st_uid, old.st_gid) != (new.st_uid, new.st_gid):
        raise _NotReplaceableError(
            f"{write.change.file}: a new version would lose its owner or group; "
            "run this as its owner, or use sidecars"
        )


def _overwrite(sidecar: Path, content: bytes) -> None:
    """For a sidecar with a hard link or another owner. It takes one call of the system.

    The file first grows by white space, which XML allows, so a full disk cannot cut it short.
    """
    with sidecar.open("r+b", buffering=0) as file:
        size = file.seek(0, os.SEEK_END)
        padding = b" " * max(0, len(content) - size)
        if file.write(padding) != len(padding):
            with suppress(OSError):
                file.truncate(size)
            raise OutputError(f"{sidecar}: cannot be written; free some space")
        file.seek(0)
        file.write(content.ljust(size))
        file.truncate(len(content))
        os.fsync(file.fileno())
