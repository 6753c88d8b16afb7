"""Step through the parts of an image file without reading their bodies.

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


def jpeg_segments(file: BinaryIO, start: int = 0) -> Iterator[Part]:
    """Up to and including the header of the first scan. Padding is passed over, as decoders do."""
    at, kind = start + 2, b""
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


def boxes(file: BinaryIO, start: int = 0, end: int | None = None) -> Iterator[Part]:
    """One level of an ISO media file or a JPEG 2000 file."""
    at, file_end = start, file.seek(0, 2)
    end = min(file_end, end or file_end)
    while at < end:
        (size, kind), header = _header(file, at, ">I4s"), 8
        if size == 1:
            (size,), header = _header(file, at + 8, ">Q"), 16
        if size < header:  # Zero says that the box takes the rest.
            size = end - at
        yield Part(kind, at + header, size - header)
        at += size


def _header(file: BinaryIO, at: int, layout: str) -> tuple:
    file.seek(at)
    return struct.unpack(layout, file.read(struct.calcsize(layout)))
