"""Find the metadata blocks of a photo by stepping over its image data, whatever their size."""

import hashlib
import io
import re
import struct
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from metaclassify.errors import InputError
from metaclassify.keywords.containers import Part, jpeg_segments, png_chunks, webp_chunks
from metaclassify.keywords.iptc import DIGEST_RESOURCE, IPTC_RESOURCE, photoshop_resources
from metaclassify.keywords.limits import MAX_XMP_BYTES, check_metadata_size
from metaclassify.keywords.xmp import Packet

JPEG_METADATA, JPEG_END = (b"\xe1", b"\xed"), b"\xd9"
JPEG_XMP = b"http://ns.adobe.com/xap/1.0/\0"
JPEG_MORE_XMP = b"http://ns.adobe.com/xmp/extension/\0"
JPEG_PHOTOSHOP = b"Photoshop 3.0\0"
EXIF = b"Exif\0\0"
KEYWORD_FIELD = re.compile(rb":(subject|hierarchicalSubject|TagsList|Added)\b")
TIFF_XMP, TIFF_IPTC, TIFF_PHOTOSHOP, TIFF_XP_KEYWORDS = 700, 33723, 34377, 0x9C9E
TIFF_TYPE_BYTES = {1: 1, 2: 1, 3: 2, 4: 4, 6: 1, 7: 1}


@dataclass
class Blocks:
    """A photo's metadata, as it lies in the file."""

    xmp: bytes = b""
    extended_xmp: bytes = b""
    """A second packet, with the properties that did not fit into a JPEG's first 64 KB of XMP."""
    iptc: bytes = b""
    iptc_digest: bytes = b""
    xp_keywords: bytes = b""

    @property
    def iptc_is_newer(self) -> bool:
        """Whether a program that knows no XMP changed the IPTC (Metadata Working Group rule)."""
        if not self.iptc_digest.strip(b"\0"):
            return False
        # TIFF pads the block to whole words, and writers differ on whether that counts.
        bare = self.iptc.rstrip(b"\0")
        forms = {self.iptc, *(bare + b"\0" * padding for padding in range(4))}
        digests = (hashlib.md5(form, usedforsecurity=False).digest() for form in forms)
        return self.iptc_digest not in digests

    def packet(self) -> Packet | None:
        if not self.xmp.strip(b"\0 \r\n"):
            return None
        packet = Packet(self.xmp)
        if self.extended_xmp:
            packet.extend(Packet(self.extended_xmp))
        return packet

    def add_photoshop(self, block: bytes) -> None:
        resources = photoshop_resources(block)
        self.iptc = self.iptc or resources.get(IPTC_RESOURCE, b"")
        self.iptc_digest = resources.get(DIGEST_RESOURCE, b"")

    def add_exif(self, block: bytes) -> None:
        tags = _tiff_tags(io.BytesIO(block.removeprefix(EXIF)))
        self.xp_keywords = tags.get(TIFF_XP_KEYWORDS, self.xp_keywords)


def read_blocks(path: Path) -> Blocks:
    """What the photo holds. A foreign or cut-off file gives less; the decoder names it."""
    blocks = Blocks()
    with path.open("rb") as file:
        if walk := _walker(file.read(16)):
            file.seek(0)
            walk(file, blocks)
    return blocks


def _walker(start: bytes) -> Callable[[BinaryIO, Blocks], None] | None:
    if start.startswith(b"\xff\xd8"):
        return _jpeg
    if start.startswith(b"\x89PNG"):
        return _png
    if start.startswith((b"II", b"MM")):
        return _tiff
    if start[8:12] == b"WEBP":
        return _webp
    if start[4:8] == b"ftyp" and start[8:12] != b"crx ":
        return _heif
    return None


def _read(file: BinaryIO, size: int) -> bytes:
    check_metadata_size(size)
    return file.read(size)


def _parts(walk: Iterator[Part]) -> Iterator[Part]:
    """Those that come before the file is cut off."""
    with suppress(struct.error):
        yield from walk


def _jpeg(file: BinaryIO, blocks: Blocks) -> None:
    photoshop = bytearray()  # It continues from segment to segment.
    extensions: list[bytes] = []
    room = MAX_XMP_BYTES
    for kind, _, size in _parts(jpeg_segments(file)):
        if kind == JPEG_END:
            break
        segment = file.read(max(0, size)) if kind in JPEG_METADATA else b""
        if segment.startswith(JPEG_XMP):
            blocks.xmp = blocks.xmp or segment.removeprefix(JPEG_XMP)
        elif segment.startswith(EXIF):
            blocks.add_exif(segment)
        elif segment.startswith(JPEG_PHOTOSHOP):
            photoshop += segment.removeprefix(JPEG_PHOTOSHOP)
            check_metadata_size(len(photoshop))
        elif segment.startswith(JPEG_MORE_XMP) and room >= 0:
            extensions.append(segment.removeprefix(JPEG_MORE_XMP))
            room -= size
    extended = _extended_xmp(extensions, blocks.xmp)
    if KEYWORD_FIELD.search(extended):  # Most hold only a phone's depth map.
        blocks.extended_xmp = extended
    blocks.add_photoshop(bytes(photoshop))


def _extended_xmp(segments: list[bytes], main_packet: bytes) -> bytes:
    """Each segment has a digest of 32 digits, the whole size, an offset, and a piece.

    The pieces come in any order. Those whose digest the main packet lacks are left from before
    an edit (XMP specification, part 3).
    """
    pieces = {segment[36:40]: segment[40:] for segment in segments if segment[:32] in main_packet}
    return b"".join(pieces[offset] for offset in sorted(pieces))


def _png(file: BinaryIO, blocks: Blocks) -> None:
    for kind, _, size in _parts(png_chunks(file)):
        if not kind.isalpha():
            break
        if kind == b"eXIf":
            blocks.add_exif(_read(file, size))
        elif kind in (b"iTXt", b"zTXt", b"tEXt"):
            try:
                _png_text(kind, _read(file, size), blocks)
            except (ValueError, zlib.error) as error:
                raise InputError("a text chunk of this PNG is damaged; save it again") from error


def _png_text(kind: bytes, chunk: bytes, blocks: Blocks) -> None:
    name, _, body = chunk.partition(b"\0")
    if name == b"XML:com.adobe.xmp":
        blocks.xmp = _png_inflate(kind, body)
    elif name.startswith(b"Raw profile type "):  # ImageMagick's form: a name, a size, then hex.
        digits = _png_inflate(kind, body).lstrip().split(b"\n", 2)[-1]
        profile, block = name.split()[-1].lower(), bytes.fromhex(digits.decode())
        if profile == b"iptc" and block.startswith(b"\x1c"):
            blocks.iptc = block
        elif profile in (b"iptc", b"8bim"):
            blocks.add_photoshop(block.removeprefix(JPEG_PHOTOSHOP))
        elif profile == b"xmp":
            blocks.xmp = blocks.xmp or block
        elif profile in (b"exif", b"app1"):
            blocks.add_exif(block)


def _png_inflate(kind: bytes, body: bytes) -> bytes:
    if kind == b"iTXt":
        _language, _translation, text = body[2:].split(b"\0", 2)
        compressed = body[0] == 1
    else:
        compressed = kind == b"zTXt"
        text = body[1:] if compressed else body
    if compressed:
        text = zlib.decompressobj().decompress(text, MAX_XMP_BYTES + 1)
        check_metadata_size(len(text))
    return text


def _webp(file: BinaryIO, blocks: Blocks) -> None:
    for kind, _, size in _parts(webp_chunks(file)):
        if not kind[:3].isalnum():
            break
        if kind == b"XMP ":
            blocks.xmp = _read(file, size)
        elif kind == b"EXIF":
            blocks.add_exif(_read(file, size))


def _tiff(file: BinaryIO, blocks: Blocks) -> None:
    tags = _tiff_tags(file)
    blocks.xmp = tags.get(TIFF_XMP, b"")
    blocks.iptc = tags.get(TIFF_IPTC, b"")
    blocks.xp_keywords = tags.get(TIFF_XP_KEYWORDS, b"")
    blocks.add_photoshop(tags.get(TIFF_PHOTOSHOP, b""))


def _tiff_tags(file: BinaryIO) -> dict[int, bytes]:
    """The metadata tags of the first directory of a TIFF, a BigTIFF, EXIF or most RAW files."""
    head = file.read(16)
    order = "<" if head.startswith(b"II") else ">"
    big = head[2:4] in (b"+\0", b"\0+")
    offset = struct.Struct(order + ("Q" if big else "I"))
    count = struct.Struct(order + ("Q" if big else "H"))
    entry = struct.Struct(order + ("HHQ8s" if big else "HHI4s"))
    tags = {}
    try:
        file.seek(*offset.unpack_from(head, offset.size))
        (entries,) = count.unpack(file.read(count.size))
        for tag, kind, length, value in entry.iter_unpack(file.read(entries % 2**16 * entry.size)):
            if tag in (TIFF_XMP, TIFF_IPTC, TIFF_PHOTOSHOP, TIFF_XP_KEYWORDS):
                size = length * TIFF_TYPE_BYTES.get(kind, 0)
                if size > len(value):
                    file.seek(*offset.unpack(value))
                    value = _read(file, size)
                tags[tag] = value[:size]
    except (struct.error, ValueError, OverflowError):
        pass  # The directory is cut off, or points outside the file.
    return tags


def _heif(file: BinaryIO, blocks: Blocks) -> None:
    import pillow_heif

    try:
        info = pillow_heif.open_heif(file).info
    except (ValueError, EOFError, SyntaxError, RuntimeError):
        return
    blocks.xmp = info.get("xmp") or b""
    blocks.add_exif(info.get("exif") or b"")
