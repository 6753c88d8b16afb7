"""What a file has besides its content. Many systems and disks keep only some of it."""

import ctypes
import os
import stat
import sys
from contextlib import suppress
from pathlib import Path

Stamp = tuple[int, int, int, int] | None

_ACL = "system.posix_acl_access"
_MACOS_ACL_AND_ATTRIBUTES = 0b101


def stamp(path: str | Path) -> Stamp:
    """Changes whenever the file does, or is replaced; ``None`` if there is no such file."""
    try:
        status = os.stat(path)
    except OSError, ValueError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def readers(path: str | Path) -> int:
    """How widely a file may be read: 0 by its owner alone, 1 by its group too, 2 by everybody."""
    mode = os.stat(path).st_mode
    return 2 if mode & stat.S_IROTH else 1 if mode & stat.S_IRGRP else 0


def get_attribute(path: str | Path, name: str) -> str | None:
    """An extended attribute, if the file has it."""
    with suppress(AttributeError, OSError):
        return os.getxattr(path, name).decode(errors="replace")
    return None


def set_attribute(path: str | Path, name: str, value: str) -> None:
    """Set an extended attribute, where the system and the disk have them."""
    with suppress(AttributeError, OSError):
        os.setxattr(path, name, value.encode())


def copy_attributes(old: str | Path, new: str | Path) -> None:
    """Give a file's next version its owner, group, permissions and extended attributes."""
    if sys.platform == "darwin":  # Python has no call for them there.
        paths = os.fsencode(old), os.fsencode(new)
        ctypes.CDLL(None).copyfile(*paths, None, _MACOS_ACL_AND_ATTRIBUTES)
    names, present = _attribute_names(old), _attribute_names(new)
    _copy_extended(old, new, [x for x in names if not (x in present and x.startswith("user."))])
    if _ACL in present and _ACL not in names:  # It came from the folder's default.
        with suppress(OSError):
            os.removexattr(new, _ACL)
    status = os.stat(old)
    _set_access(new, status, stat.S_IMODE(status.st_mode))


def copy_access(model: str | Path, new: str | Path) -> None:
    """Open a new file to the same people as ``model``, and let its owner write it."""
    _copy_extended(model, new, [name for name in _attribute_names(model) if name == _ACL])
    status = os.stat(model)
    _set_access(new, status, status.st_mode & 0o666 | 0o600)


def _set_access(path: str | Path, model: os.stat_result, mode: int) -> None:
    if sys.platform == "win32":  # There, a read-only draft could not be deleted.
        return
    status = os.stat(path)
    if (status.st_uid, status.st_gid) != (model.st_uid, model.st_gid):
        with suppress(OSError):  # Any member may give a file to a group, but only root to a user.
            os.chown(path, -1, model.st_gid)
            os.chown(path, model.st_uid, -1)
        if os.stat(path).st_gid != model.st_gid:  # Another group may do only what everybody may.
            mode = mode & ~0o070 | (mode & 0o007) << 3
    with suppress(OSError):  # Memory cards and some shares have no permissions.
        os.chmod(path, mode)


def _attribute_names(path: str | Path) -> list[str]:
    try:
        return os.listxattr(path)
    except AttributeError, OSError:
        return []


def _copy_extended(old: str | Path, new: str | Path, names: list[str]) -> None:
    for name in names:
        with suppress(OSError):
            os.setxattr(new, name, os.getxattr(old, name))
