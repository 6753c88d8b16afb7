"""The package's own folders: its data, and the cache that several processes may share."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import platformdirs
from filelock import FileLock

from metaclassify.errors import OutputError


def shipped_file(name: str) -> Path:
    """A file of ``data/``, which is inside an installed package and beside a checkout's."""
    package = Path(__file__).parents[1]
    return (package if (package / "data").is_dir() else package.parent) / "data" / name


def cache_folder(*parts: str) -> Path:
    """A folder inside the cache, made if it is missing."""
    root = os.environ.get("METACLASSIFY_CACHE") or platformdirs.user_cache_dir("metaclassify")
    folder = Path(os.path.expanduser(root), *parts)  # Windows shells leave ~ as it is.
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise _unusable(folder, error) from error
    return folder


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Wait until no other process holds the lock named after this path in the cache."""
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(f"{path}.lock"))
        except OSError as error:
            raise _unusable(path.parent, error) from error
        yield


@contextmanager
def sole_maker(path: Path, is_whole: Callable[[Path], bool] = Path.exists) -> Iterator[bool]:
    """Let one process at a time make a cached file; yields whether it still has to be made."""
    if is_whole(path):
        yield False
        return
    with locked(path):
        yield not is_whole(path)


def _unusable(folder: Path, error: OSError) -> OutputError:
    return OutputError(
        f"{folder}: cannot make the cache ({error.strerror}); "
        "set METACLASSIFY_CACHE to a folder that you can write to"
    )
