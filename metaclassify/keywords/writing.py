"""Put planned changes on disk, keeping all else about each file and others' edits to it."""

import os
import stat
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from metaclassify.errors import OutputError
from metaclassify.keywords.record import Keyword
from metaclassify.keywords.xmp import Packet
from metaclassify.storage.atomic import Draft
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


@dataclass(eq=False)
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


def make_draft(write: Write, content: bytes) -> Draft:
    """The file's next version, which nobody sees yet."""
    file = write.change.file
    draft = Draft(file, content, write.like)
    try:
        if write.time_shift is not None:
            old = file.stat()
            os.utime(draft.path, ns=(old.st_atime_ns, old.st_mtime_ns + write.time_shift))
        draft.finish()
    except BaseException:
        draft.discard()
        raise
    return draft


def commit(write: Write, draft: Draft | None) -> None:
    """Make the change, with a draft that is on the disk, or with none for a deletion."""
    file, action = write.change.file, write.change.action
    for path, before in write.stamps.items():
        if stamp(path) != before:
            raise ChangedMeanwhileError(
                f"{path}: another program keeps changing it; close that, and run this again"
            )
    if draft is None:
        file.unlink()
    elif action == "create" or _can_replace(file, draft):
        draft.take_place()
    elif action == "embed":
        raise OutputError(
            f"{file}: a new version would lose its owner or group; "
            "run this as its owner, or use sidecars"
        )
    else:
        _overwrite(file, write.packet.to_bytes())


def _can_replace(file: Path, draft: Draft) -> bool:
    old, new = file.stat(), os.stat(draft.path)
    return old.st_nlink == 1 and (old.st_uid, old.st_gid) == (new.st_uid, new.st_gid)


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
