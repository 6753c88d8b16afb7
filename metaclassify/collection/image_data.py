"""The parts of an image file that hold its pixels, found without decoding them.

Each function raises ``ValueError`` or ``struct.error`` for a file that it cannot follow.
"""

import io
import struct
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np
from PIL import TiffImagePlugin as tiff

from metaclassify.keywords import containers

Chunk = tuple[bytes, memoryview]

_JPEG_METADATA = {*range(0xE0, 0xF0), 0xFE} - {0xEE}  # Adobe's segment says what the colours mean.
_JPEG_END = 0xD9FF  # As a little-endian number.
_SEARCH_BYTES = 2**18
_TIFF_LAYOUT = (
    *(tiff.IMAGEWIDTH, tiff.IMAGELENGTH, tiff.BITSPERSAMPLE, tiff.PHOTOMETRIC_INTERPRETATION),
    *(tiff.COMPRESSION, tiff.PREDICTOR, tiff.COLORMAP, tiff.SAMPLEFORMAT, tiff.JPEGTABLES),
)
_HEIF_METADATA = {b"Exif", b"mime", b"uri "}


def jpeg_data(content: bytes) -> Iterator[memoryview]:
    """The coding tables and the scans, without the trailers that some programs append."""
    view = memoryview(content)
    for kind, start, size in containers.jpeg_segments(io.BytesIO(content)):
        if kind == containers.START_OF_SCAN:
            yield _before_jpeg_end(view[start - 4 :])
        elif kind[0] not in _JPEG_METADATA:
            yield view[start - 4 : start + size]


def _before_jpeg_end(view: memoryview) -> memoryview:
    """NumPy compares many pairs of bytes at once, where Python's own searches take one by one."""
    for start in range(0, len(view), _SEARCH_BYTES):
        places = []
        for first in (start, start + 1):
            part = view[first : first + _SEARCH_BYTES]
            is_end = np.frombuffer(part, "<u2", len(part) // 2) == _JPEG_END
            if len(is_end) and is_end[pair := int(is_end.argmax())]:
                places.append(first + 2 * pair)
        if places:
            return view[: min(places)]
    raise ValueError("cut short")


def png_chunks(content: bytes) -> Iterator[Chunk]:
    for kind, start, size in containers.png_chunks(io.BytesIO(content)):
        yield kind, _part(memoryview(content), start, size)


def png_data(content: bytes) -> Iterator[memoryview]:
    kinds = (b"IHDR", b"PLTE", b"tRNS", b"IDAT")
    return (body for kind, body in png_chunks(content) if kind in kinds)


def webp_data(content: bytes) -> Iterator[memoryview]:
    (stated,) = struct.unpack_from("<I", content, 4)
    view = _part(memoryview(content), 0, stated + 8)
    for kind, start, size in containers.webp_chunks(io.BytesIO(view)):
        if kind in (b"VP8 ", b"VP8L", b"ALPH", b"ANMF"):
            yield _part(view, start, size)


def tiff_data(file: BinaryIO, tags: tiff.ImageFileDirectory_v2) -> Iterator[bytes]:
    """The first page's layout, and its strips or tiles."""
    yield repr([tags.get(tag) for tag in _TIFF_LAYOUT]).encode()
    starts = tags.get(tiff.STRIPOFFSETS) or tags.get(tiff.TILEOFFSETS) or ()
    lengths = tags.get(tiff.STRIPBYTECOUNTS) or tags.get(tiff.TILEBYTECOUNTS) or ()
    size = file.seek(0, 2)
    if not starts:
        raise ValueError("no strips")
    for start, length in zip(starts, lengths, strict=True):
        if start + length > size:
            raise ValueError("cut short")
        file.seek(start)
        yield file.read(length)


def heif_data(content: bytes) -> Iterator[memoryview]:
    """The crop, the turns and the coded items of a HEIC or AVIF file."""
    view = memoryview(content)
    meta = _child(view, b"meta")[4:]
    properties = _boxes(_child(_child(meta, b"iprp"), b"ipco"))
    yield from (body for kind, body in properties if kind in (b"irot", b"imir", b"clap"))
    kinds = dict(_item_kinds(_child(meta, b"iinf")))
    for item, is_inline, start, length in sorted(_item_extents(_child(meta, b"iloc"))):
        if kinds.get(item) not in _HEIF_METADATA:
            yield _part(_child(meta, b"idat") if is_inline else view, start, length)


def _part(view: memoryview, start: int, length: int) -> memoryview:
    if length < 0 or start + length > len(view):
        raise ValueError("cut short")
    return view[start : start + length]


def _boxes(view: memoryview) -> Iterator[Chunk]:
    start = 0
    while start < len(view):
        (size, kind), header = struct.unpack_from(">I4s", view, start), 8
        if size == 1:
            (size,), header = struct.unpack_from(">Q", view, start + 8), 16
        size = size or len(view) - start
        yield kind, _part(view, start + header, size - header)
        start += size


def _child(view: memoryview, wanted: bytes) -> memoryview:
    for kind, body in _boxes(view):
        if kind == wanted:
            return body
    raise ValueError(f"no {wanted!r} box")


def _item_kinds(iinf: memoryview) -> Iterator[tuple[int, bytes]]:
    for _, entry in _boxes(iinf[8 if iinf[0] else 6 :]):
        yield struct.unpack_from(">4xH2x4s" if entry[0] == 2 else ">4xI2x4s", entry)


def _item_extents(iloc: memoryview) -> Iterator[tuple[int, bool, int, int]]:
    """Each item's number, whether it lies in the ``idat`` box, its start and its length."""
    position = 0

    def take(size: int) -> int:
        nonlocal position
        position += size
        return int.from_bytes(_part(iloc, position - size, size))

    version = take(4) >> 24
    start_size, length_size = divmod(take(1), 16)
    base_size, index_size = divmod(take(1), 16)
    number_size = 4 if version == 2 else 2
    for _ in range(take(number_size)):
        item, method = take(number_size), take(2 if version else 0)
        take(2)  # The data reference, which is this file.
        base = take(base_size)
        for _ in range(take(2)):
            take(index_size if version else 0)
            start, length = base + take(start_size), take(length_size)
            if not length:
                raise ValueError("an item without a length")
            yield item, method == 1, start, length
