"""Files on disk: the cache folder, text in, and writes that are whole or absent."""

import os
import shutil
import sqlite3
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import platformdirs
from filelock import FileLock

from metaclassify.errors import InputError, OutputError

StrPath = str | os.PathLike[str]

# Among more code pages, a few short tags are often guessed wrong, even in UTF-8.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def shipped_file(name: str) -> Path:
    """A file of ``data/``, which is inside an installed package and beside a checkout's."""
    package = Path(__file__).parent
    return (package if (package / "data").is_dir() else package.parent) / "data" / name


def cache_folder(*parts: str) -> Path:
    """A folder inside the cache, made if it is missing."""
    root = os.environ.get("METACLASSIFY_CACHE") or platformdirs.user_cache_dir("metaclassify")
    folder = Path(root, *parts)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise OutputError(
            f"{folder}: cannot make the cache ({error.strerror}); "
            "set METACLASSIFY_CACHE to a folder that you can write to"
        ) from error
    return folder


@contextmanager
def cache_database(name: str, schema: str) -> Iterator[sqlite3.Connection]:
    """A SQLite file in the cache, which survives a kill and serves several processes at once.

    Its journal is the rollback kind, because a write-ahead log fails on shared file systems.
    """
    path = cache_folder() / f"{name}.sqlite"
    try:
        with closing(sqlite3.connect(path, timeout=600)) as database:
            database.execute(schema)
            yield database
    except sqlite3.Error as error:
        raise OutputError(
            f"{path}: the cache cannot be used ({error}); free some space, or delete this file"
        ) from error


@contextmanager
def sole_maker(path: Path) -> Iterator[bool]:
    """Let one process at a time make a cached file; yields whether it still has to be made."""
    if path.exists():
        yield False
        return
    with FileLock(f"{path}.lock"):
        yield not path.exists()


def read_text(path: Path, max_bytes: int) -> str:
    """The text of a file saved in UTF-8, UTF-16 or Windows-1252."""
    import charset_normalizer

    try:
        if path.stat().st_size > max_bytes:
            raise InputError(f"{path}: larger than the limit of {max_bytes / 2**20:g} MB")
        text = charset_normalizer.from_path(path, cp_isolation=_ENCODINGS).best()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    if text is None:
        raise InputError(f"{path}: not text in a known encoding; save it as UTF-8")
    return str(text)


def check_writable(path: StrPath) -> None:
    """Refuse an output path now, rather than after the long work that fills it."""
    target = Path(path)
    if target.is_dir():
        raise OutputError(f"{target}: is a folder; give a file name")
    try:
        tempfile.TemporaryFile(dir=target.resolve().parent).close()
    except OSError as error:
        raise _unwritable(target, error) from error


@contextmanager
def atomic_path(path: StrPath) -> Iterator[Path]:
    """Yield a hidden name to write to; on success that file takes the place of ``path``."""
    target = Path(path).resolve()  # A symbolic link keeps pointing at the file that it named.
    draft = target.with_name(f".metaclassify-{uuid.uuid4().hex[:12]}.part{target.suffix}")
    try:
        yield draft
        with draft.open("r+b") as written:
            os.fsync(written.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise _unwritable(Path(path), error) from error
    finally:
        with suppress(OSError):
            draft.unlink()


def write_atomically(path: StrPath, content: bytes | str) -> None:
    """Replace ``path`` with ``content``; text is saved as UTF-8."""
    with atomic_path(path) as draft:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)


def _unwritable(path: Path, error: OSError) -> OutputError:
    cause = os.strerror(error.errno) if error.errno else str(error)
    return OutputError(
        f"{path}: cannot be written ({cause}); free some space or choose another place"
    )
