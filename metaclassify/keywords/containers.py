"""Step through the parts of a JPEG, PNG or WebP file without reading their bodies.

Photo identities rest on these walks. Each raises ``struct.error`` where a header is cut off, and
yields with the file at the start of the body, of which the caller may read any amount.
"""

import re
import struct
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

START_OF_SCAN = b"\xda"

_JPEG_MARKER = re.compile(rb"\xff[^\x00\xff]")
_SEARCH_BYTES = 4096
_JPEG_HEADER = struct.Struct(">2sH")


class Part(NamedTuple):
    """A JPEG marker or a chunk's name, and where its body lies."""

    kind: bytes
    start: int
    size: int


def jpeg_segments(file: BinaryIO) -> Iterator[Part]:
    """Up to and including the header of the first scan. Padding is passed over, as decoders do."""
    at, kind = 2, b""
    while kind != START_OF_SCAN:
        file.seek(at)
        marker, length = _JPEG_HEADER.unpack(file.read(4))
        if _JPEG_MARKER.match(marker):
            kind = marker[1:]
            yield Part(kind, at + 4, length - 2)
            at += 2 + length
        else:
            file.seek(at)
            padding = file.read(_SEARCH_BYTES)
            found = _JPEG_MARKER.search(padding)
            at += found.start() if found else len(padding) - 1


def png_chunks(file: BinaryIO) -> Iterator[Part]:
    at, kind = 8, b""
    while kind != b"IEND":
        size, kind = _header(file, at, ">I4s")
        yield Part(kind, at + 8, size)
        at += 12 + size


def webp_chunks(file: BinaryIO) -> Iterator[Part]:
    at, end = 12, file.seek(0, 2)
    while at < end:
        kind, size = _header(file, at, "<4sI")
        yield Part(kind, at + 8, size)
        at += 8 + size + size % 2


def _header(file: BinaryIO, at: int, layout: str) -> tuple:
    file.seek(at)
    return struct.unpack(layout, file.read(struct.calcsize(layout)))
