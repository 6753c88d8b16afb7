"""Find the metadata blocks of a photo by stepping over its image data, whatever their size."""

import hashlib
import io
import re
import struct
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from metaclassify.errors import InputError
from metaclassify.keywords.containers import Part, boxes, jpeg_segments, png_chunks, webp_chunks
from metaclassify.keywords.exif import GPS_TAGS, TAGS, Exif
from metaclassify.keywords.iptc import (
    DIGEST_RESOURCE,
    EXIF_RESOURCE,
    IPTC_RESOURCE,
    XMP_RESOURCE,
    photoshop_resources,
)
from metaclassify.keywords.limits import MAX_XMP_BYTES, check_metadata_size
from metaclassify.keywords.xmp import Packet

JPEG_METADATA, JPEG_END = (b"\xe1", b"\xed"), b"\xd9"
JPEG_XMP = b"http://ns.adobe.com/xap/1.0/\0"
JPEG_MORE_XMP = b"http://ns.adobe.com/xmp/extension/\0"
JPEG_PHOTOSHOP = b"Photoshop 3.0\0"
EXIF = b"Exif\0\0"
DESCRIPTIVE = re.compile(rb"xmlns:(dc|lr|digiKam|photoshop|mwg-rs|crs|metaclassify)=|:subject\b")
GIF_XMP, GIF_XMP_END = b"\x21\xff\x0bXMP DataXMP", b"\x01\xff\xfe\xfd"
XMP_BOX = "be7acfcb97a942e89c71999491e3afac"
IPTC_BOX = "33c7a4d2b81d4723a0baf1a3e097ad38"
EXIF_BOX = b"JpgTiffExif->JP2".hex()
CANON_BOX = "85c0b687820f11e08111f4ce462b6a48"
CANON_DIRECTORIES = {b"CMT1": TAGS, b"CMT2": TAGS, b"CMT4": GPS_TAGS}
RAF_PREVIEW_OFFSET = 84
PSD_HEADER_BYTES = 26


@dataclass
class Blocks:
    """A photo's metadata, as it lies in the file."""

    xmp: bytes = b""
    extended_xmp: bytes = b""
    """A second packet, with the properties that did not fit into a JPEG's first 64 KB of XMP."""
    iptc: bytes = b""
    iptc_digest: bytes = b""
    exif: Exif = field(default_factory=Exif)
    is_complete: bool = True
    """False if the file may hold metadata that was not read."""

    @property
    def iptc_was_edited(self) -> bool:
        """Whether a program changed the IPTC and left its digest, as those do that know no XMP."""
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
        self.exif.read(io.BytesIO(block.removeprefix(EXIF)))


def read_blocks(photo: Path | bytes) -> Blocks:
    """What a photo's file or content holds. A cut-off file gives less; the decoder names it."""
    blocks = Blocks()
    with io.BytesIO(photo) if isinstance(photo, bytes) else open(photo, "rb") as file:
        start = file.read(16)
        file.seek(0)
        for signature, walk in _WALKERS.items():
            if re.match(signature, start, re.DOTALL):
                walk(file, blocks)
                break
    return blocks


def _read(file: BinaryIO, size: int) -> bytes:
    check_metadata_size(size)
    return file.read(max(0, size))


def _parts(walk: Iterator[Part]) -> Iterator[Part]:
    """Those that come before the file is cut off."""
    with suppress(struct.error):
        yield from walk


def _jpeg(file: BinaryIO, blocks: Blocks, start: int = 0) -> None:
    photoshop = bytearray()  # It continues from segment to segment.
    extensions: list[bytes] = []
    room = MAX_XMP_BYTES
    for kind, _, size in _parts(jpeg_segments(file, start)):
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
    if DESCRIPTIVE.search(extended):  # Most hold only a phone's depth map.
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
                raise InputError(
                    "a text chunk of this PNG is damaged; copy the photo again from a backup"
                ) from error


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
    blocks.exif.read(file)
    blocks.xmp = blocks.exif.raw.get("XMP", b"")
    blocks.iptc = blocks.exif.raw.get("IPTC", b"")
    blocks.add_photoshop(blocks.exif.raw.get("Photoshop", b""))


def _heif(file: BinaryIO, blocks: Blocks) -> None:
    import pillow_heif

    try:
        info = pillow_heif.open_heif(file).info
    except ValueError, EOFError, SyntaxError, RuntimeError:
        blocks.is_complete = False
        return
    blocks.xmp = info.get("xmp") or b""
    blocks.add_exif(info.get("exif") or b"")


def _boxes(file: BinaryIO, blocks: Blocks, start: int = 0, end: int | None = None) -> None:
    """JPEG 2000 and Canon's CR3 keep metadata in boxes that are named by a UUID."""
    for kind, at, size in _parts(boxes(file, start, end)):
        name = file.read(16).hex() if kind == b"uuid" else ""
        if kind == b"moov" and end is None:
            _boxes(file, blocks, at, at + size)
        elif name == CANON_BOX:
            for inner, _, length in _parts(boxes(file, at + 16, at + size)):
                if inner in CANON_DIRECTORIES:
                    blocks.exif.read(io.BytesIO(_read(file, length)), CANON_DIRECTORIES[inner])
        elif name == XMP_BOX:
            blocks.xmp = _read(file, size - 16)
        elif name == IPTC_BOX:
            blocks.iptc = _read(file, size - 16)
        elif name == EXIF_BOX:
            blocks.add_exif(_read(file, size - 16))


def _raf(file: BinaryIO, blocks: Blocks) -> None:
    """Fujifilm's RAW files keep their metadata in the JPEG preview."""
    file.seek(RAF_PREVIEW_OFFSET)
    _jpeg(file, blocks, start=int.from_bytes(file.read(4)))


def _psd(file: BinaryIO, blocks: Blocks) -> None:
    file.seek(PSD_HEADER_BYTES)
    file.seek(int.from_bytes(file.read(4)), io.SEEK_CUR)  # Past the palette.
    block = _read(file, int.from_bytes(file.read(4)))
    resources = photoshop_resources(block)
    blocks.add_photoshop(block)
    blocks.add_exif(resources.get(EXIF_RESOURCE, b""))
    blocks.xmp = resources.get(XMP_RESOURCE, b"")


def _gif(file: BinaryIO, blocks: Blocks) -> None:
    """The packet is stored unbroken, so it can be found without stepping through the frames."""
    blocks.xmp = file.read().partition(GIF_XMP)[2].partition(GIF_XMP_END)[0]


def _unread(file: BinaryIO, blocks: Blocks) -> None:
    blocks.is_complete = False


# By how the file starts. The formats that are not here, such as BMP, hold no metadata.
_WALKERS: dict[bytes, Callable[[BinaryIO, Blocks], None]] = {
    rb"\xff\xd8": _jpeg,
    rb"\x89PNG": _png,
    rb"II.{4}HEAPCCDR|\0MRM|FOVb": _unread,  # Canon's CRW, Minolta's MRW and Sigma's X3F.
    rb"II|MM": _tiff,
    rb".{8}WEBP": _webp,
    rb".{4}(ftypcrx |jP  )": _boxes,
    rb".{4}ftyp": _heif,
    rb"FUJIFILM": _raf,
    rb"8BPS": _psd,
    rb"GIF8": _gif,
}
