"""Text files in the encodings that people save them in: UTF-8, UTF-16 and Windows-1252."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import charset_normalizer

from metaclassify.errors import InputError

# The likeliest first. Among more code pages, a few short tags are often guessed wrong.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_SAMPLE_BYTES = 2**26


def read_text(path: Path, max_bytes: int) -> str:
    """The whole text, with its line ends as they are."""
    with _reading(path):
        check_size(path, max_bytes)
        return str(_decoded(path.read_bytes()))


def line_reader(path: Path, max_bytes: int) -> Callable[[], Iterator[str]]:
    """A function that streams the file's lines afresh at each call, so that none is held."""
    with _reading(path):
        check_size(path, max_bytes)
        with path.open("rb") as file:
            sample = file.read(min(path.stat().st_size, _SAMPLE_BYTES))
        if len(sample) == _SAMPLE_BYTES:  # It must not end inside a character.
            sample = sample[: sample.rfind(b"\n")]
        encoding = _decoded(sample).encoding.replace("utf_8", "utf_8_sig")

    def lines() -> Iterator[str]:
        with _reading(path), path.open(encoding=encoding, newline="") as file:
            yield from file

    return lines


def check_size(path: Path, max_bytes: int) -> None:
    if path.stat().st_size > max_bytes:
        raise InputError(f"{path}: larger than the limit of {max_bytes / 2**20:g} MB; shorten it")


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


def _decoded(content: bytes) -> charset_normalizer.CharsetMatch:
    matches = charset_normalizer.from_bytes(
        content,
        cp_isolation=_ENCODINGS,
        threshold=0.75 + 16 / (len(content) + 1),  # In a short text, one odd sign proves little.
    )
    if not matches:
        raise UnicodeError
    return min(matches, key=lambda match: _ENCODINGS.index(match.encoding))
