"""Mended copies, in memory, of JPEG and PNG files that browsers show but Pillow refuses.

Only what lies around the pixels is mended. A file that has lost pixels stays unreadable.
"""

import io
import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress

from PIL import ExifTags, Image

from metaclassify.keywords import containers

_JPEG_START, _JPEG_END = b"\xff\xd8", b"\xff\xd9"
_JPEG_METADATA = {*range(0xE0, 0xF0), 0xFE}
_JPEG_COLOUR_SEGMENTS = (b"JFIF\0", b"ICC_PROFILE\0", b"Adobe")
_MIN_COLOUR_SEGMENT_BYTES = 12
# Arbitrary data after each of the eight restart markers, so that a decoder that wants more gets it.
_JPEG_FILLER = b"".join(bytes([*range(1, 255), 0xFF, 0xD0 + number]) for number in range(8))
_EXIF = b"Exif\0\0"
_PNG_START = b"\x89PNG\r\n\x1a\n"
_PNG_END = b"\0\0\0\0IEND\xaeB`\x82"
_PNG_NEEDED = (b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"eXIf")


def mended(content: bytes) -> bytes | None:
    """The file's pixels, colours and orientation alone, if all its pixels are there."""
    with suppress(Exception):  # The caller reports what was wrong with the original.
        if content.startswith(_JPEG_START):
            return _mended_jpeg(content)
        if content.startswith(_PNG_START):
            return b"".join([_PNG_START, *_needed_png_chunks(content), _PNG_END])
    return None


def _mended_jpeg(content: bytes) -> bytes | None:
    header, scans = [_JPEG_START], b""
    for kind, start, size in containers.jpeg_segments(io.BytesIO(content)):
        body = content[start : start + size]
        if kind == containers.START_OF_SCAN:
            scans = content[start - 4 :]
        elif body.startswith(_EXIF):
            header.append(_orientation_segment(body))
        elif kind[0] not in _JPEG_METADATA or (
            body.startswith(_JPEG_COLOUR_SEGMENTS) and size >= _MIN_COLOUR_SEGMENT_BYTES
        ):
            header.append(content[start - 4 : start + size])
    jpeg = b"".join([*header, scans])
    if _JPEG_END in scans:
        return jpeg
    jpeg = jpeg.removesuffix(b"\xff")
    # A decoder paints whatever follows into missing pixels, and ignores it after the last one.
    is_whole = _pixels(jpeg + _JPEG_END) == _pixels(jpeg + _JPEG_FILLER + _JPEG_END)
    return jpeg + _JPEG_END if is_whole and _has_every_scan(jpeg, scans) else None


def _has_every_scan(jpeg: bytes, scans: bytes) -> bool:
    """A progressive JPEG is whole once each coefficient of each channel has its last bit."""
    finished = 0
    for header in scans.split(b"\xff" + containers.START_OF_SCAN)[1:]:
        channels = header[2]
        first, last, bits = header[3 + 2 * channels : 6 + 2 * channels]
        if bits % 16 == 0:
            finished += channels * (last - first + 1)
    with Image.open(io.BytesIO(jpeg)) as image:
        return not image.info.get("progressive") or finished >= 64 * len(image.getbands())


def _orientation_segment(damaged: bytes) -> bytes:
    """An EXIF segment with the orientation alone, or nothing if that is lost too."""
    with suppress(Exception):  # Pillow meets damaged EXIF with errors of every class.
        old, new = Image.Exif(), Image.Exif()
        old.load(damaged)
        new[ExifTags.Base.Orientation] = old[ExifTags.Base.Orientation]
        body = new.tobytes()
        return b"\xff\xe1" + (len(body) + 2).to_bytes(2) + body
    return b""


def _pixels(jpeg: bytes) -> bytes:
    with Image.open(io.BytesIO(jpeg)) as image:
        return image.tobytes()


def _needed_png_chunks(content: bytes) -> Iterator[bytes]:
    with suppress(struct.error):  # The file may lack its last chunk.
        for kind, start, size in containers.png_chunks(io.BytesIO(content)):
            checksum = zlib.crc32(content[start - 4 : start + size]).to_bytes(4)
            is_sound = content.startswith(checksum, start + size)
            if kind in _PNG_NEEDED and (is_sound or kind != b"eXIf"):
                yield content[start - 8 : start + size + 4]
