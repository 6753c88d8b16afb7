"""Text files in the encodings that people save them in: UTF-8, UTF-16 and Windows-1252."""

import codecs
import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from metaclassify.errors import InputError

_BLOCK_BYTES = 2**16


def read_text(path: Path, max_bytes: int) -> str:
    """The whole text, with its line ends as they are."""
    with _reading(path):
        _check_size(path, max_bytes)
        content = path.read_bytes()
        return content.decode(_encoding(io.BytesIO(content)))


def line_reader(path: Path, max_bytes: int) -> Callable[[], Iterator[str]]:
    """A function that streams the file's lines afresh at each call, so that none is held."""
    with _reading(path):
        _check_size(path, max_bytes)
        if not path.is_file():
            raise InputError(f"{path}: a folder or a pipe; give a saved file")
        with path.open("rb") as file:
            encoding = _encoding(file)

    def lines() -> Iterator[str]:
        with _reading(path), path.open(encoding=encoding, newline="") as file:
            yield from file

    return lines


def why_unreadable(error: OSError) -> str:
    """The system's reason, and what to do about it."""
    if isinstance(error, FileNotFoundError):
        return "no such file; check the path"
    if isinstance(error, PermissionError):  # Windows says this of a file that is in use, too.
        return "permission denied; check its permissions, and close it in other programs"
    return f"{error.strerror or error}; check the path and the disk"


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: {why_unreadable(error)}") from error
    except UnicodeError as error:
        raise InputError(f"{path}: not text in a known encoding; save it as UTF-8") from error


def _check_size(path: Path, max_bytes: int) -> None:
    if path.stat().st_size > max_bytes:
        raise InputError(f"{path}: larger than the limit of {max_bytes / 2**20:g} MB; shorten it")


def _encoding(file: BinaryIO) -> str:
    """Unicode shows in the bytes, so only a code page is left to guesswork."""
    block = file.read(_BLOCK_BYTES)
    if block.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if len(block) > 1 and block[:2].count(0) == 1:
        return "utf-16-le" if block[0] else "utf-16-be"
    decoder = codecs.getincrementaldecoder("utf-8")()
    try:
        while block:
            decoder.decode(block)
            block = file.read(_BLOCK_BYTES)
        decoder.decode(b"", final=True)
    except UnicodeDecodeError:
        import charset_normalizer

        # Among more code pages, a few short tags are often guessed wrong.
        if block and charset_normalizer.from_bytes(block, cp_isolation=["cp1252"]).best() is None:
            raise
        return "cp1252"
    return "utf-8-sig"
