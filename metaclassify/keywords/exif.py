"""The descriptive tags of a TIFF structure, which EXIF blocks and most RAW files are.

Pillow's reader refuses the headers of several RAW formats, and takes several times as long.
"""

import struct
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import BinaryIO

from metaclassify.keywords.iptc import decode
from metaclassify.keywords.limits import check_metadata_size

TAGS = {
    0x010E: "ImageDescription",
    0x010F: "Make",
    0x0110: "Model",
    0x013B: "Artist",
    0x02BC: "XMP",
    0x4746: "Rating",
    0x8298: "Copyright",
    0x83BB: "IPTC",
    0x8649: "Photoshop",
    0x8769: "ExifOffset",
    0x8825: "GPSOffset",
    0x9003: "DateTimeOriginal",
    0x9004: "DateTimeDigitized",
    0x9011: "OffsetTimeOriginal",
    0x9012: "OffsetTimeDigitized",
    0x9286: "UserComment",
    0x9291: "SubSecTimeOriginal",
    0x9292: "SubSecTimeDigitized",
    0x9C9B: "XPTitle",
    0x9C9C: "XPComment",
    0x9C9E: "XPKeywords",
    0x9C9F: "XPSubject",
    0xA300: "FileSource",
}
GPS_TAGS = {
    1: "GPSLatitudeRef",
    2: "GPSLatitude",
    3: "GPSLongitudeRef",
    4: "GPSLongitude",
    9: "GPSStatus",
}

_DIRECTORIES = {"ExifOffset": TAGS, "GPSOffset": GPS_TAGS}
_FORMS = {1: "B", 2: "B", 3: "H", 4: "I", 5: "II", 6: "b", 7: "B", 10: "ii", 13: "I", 16: "Q"}
_CHARSET_BYTES = 8


@dataclass
class Exif:
    """Tags by their names in ``TAGS`` and ``GPS_TAGS``."""

    raw: dict[str, bytes] = field(default_factory=dict)
    _forms: dict[str, str] = field(default_factory=dict)
    """Each value's byte order and type, as ``struct`` spells them."""

    def read(self, file: BinaryIO, names: Mapping[int, str] = TAGS) -> None:
        """Add the tags of a file's first directory, and of its EXIF and GPS directories."""
        with suppress(struct.error, ValueError, OverflowError):  # It is cut off.
            self._add(file, None, names)
        for pointer, inner_names in _DIRECTORIES.items():
            with suppress(struct.error, ValueError, OverflowError):
                for offset in self.numbers(pointer)[:1]:
                    self._add(file, int(offset), inner_names)
            self.raw.pop(pointer, None)

    def text(self, name: str) -> str:
        """A tag's text, or "" if the photo has none."""
        value = self.raw.get(name, b"")
        if name.startswith("XP"):
            text = value.decode("utf-16-le", "ignore")
        elif name == "UserComment" and value:
            text = self._comment(value[:_CHARSET_BYTES], value[_CHARSET_BYTES:])
        elif name == "Copyright":  # The photographer's, and then the editor's.
            text = decode(value).replace("\0", "\n")
        else:
            text = decode(value.partition(b"\0")[0])
        return text.partition("\0")[0].strip()

    def numbers(self, name: str) -> list[float]:
        """A tag's numbers. A fraction with a denominator of zero counts as zero."""
        with suppress(KeyError, struct.error):
            values = struct.iter_unpack(self._forms[name], self.raw[name])
            return [x[0] if len(x) == 1 else x[1] and x[0] / x[1] for x in values]
        return []

    def _add(self, file: BinaryIO, offset: int | None, names: Mapping[int, str]) -> None:
        for name, form, value in _entries(file, offset, names):
            self.raw[name], self._forms[name] = value, form

    def _comment(self, charset: bytes, body: bytes) -> str:
        if charset.startswith(b"JIS"):
            return body.decode("iso2022_jp", "replace")
        if not charset.upper().startswith(b"UNICODE"):
            return decode(body.partition(b"\0")[0])
        # Windows writes little-endian text into big-endian files, so the zero bytes decide first.
        balance = body[::2].count(0) - body[1::2].count(0)
        is_big = balance > 0 if balance else self._forms["UserComment"].startswith(">")
        return body.decode("utf-16-be" if is_big else "utf-16-le", "ignore").lstrip("\ufeff")


def _entries(
    file: BinaryIO, start: int | None, names: Mapping[int, str]
) -> Iterator[tuple[str, str, bytes]]:
    """The name, form and value of the wanted tags in one directory of a TIFF or a BigTIFF."""
    file.seek(0)
    head = file.read(16)
    order = "<" if head.startswith(b"II") else ">"
    big = head[2:4] in (b"+\0", b"\0+")
    offset = struct.Struct(order + ("Q" if big else "I"))
    count = struct.Struct(order + ("Q" if big else "H"))
    entry = struct.Struct(order + ("HHQ8s" if big else "HHI4s"))
    file.seek(start or offset.unpack_from(head, offset.size)[0])
    (entries,) = count.unpack(file.read(count.size))
    for tag, kind, length, value in entry.iter_unpack(file.read(entries % 2**16 * entry.size)):
        if tag in names and kind in _FORMS:
            form = order + _FORMS[kind]
            size = length * struct.calcsize(form)
            if size > len(value):
                check_metadata_size(size)
                file.seek(*offset.unpack(value))
                value = file.read(size)
            yield names[tag], form, value[:size]
