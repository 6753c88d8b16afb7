"""A lock on a folder that holds between all users, since it is not kept in anybody's cache."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock

LOCK_NAME = ".metaclassify.lock"


@contextmanager
def locked_folder(folder: Path) -> Iterator[None]:
    """Wait until no other process has locked the folder."""
    with ExitStack() as stack:
        if not _lock_itself(folder, stack):
            stack.enter_context(FileLock(folder / LOCK_NAME, mode=0o666))
        yield


def _lock_itself(folder: Path, stack: ExitStack) -> bool:
    """This leaves no file behind, but Windows and some network disks cannot do it."""
    if sys.platform != "win32":
        import fcntl

        with suppress(OSError):
            descriptor = os.open(folder, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            return True
    return False
