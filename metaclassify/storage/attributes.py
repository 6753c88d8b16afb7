"""What a file has besides its content. Many systems and disks keep only some of it."""

import os
from contextlib import suppress
from pathlib import Path


def get_attribute(path: Path, name: str) -> str | None:
    """An extended attribute, if the file has it."""
    with suppress(AttributeError, OSError):
        return os.getxattr(path, name).decode(errors="replace")
    return None


def set_attribute(path: Path, name: str, value: str) -> None:
    """Set an extended attribute, where the system and the disk have them."""
    with suppress(AttributeError, OSError):
        os.setxattr(path, name, value.encode())
