"""Exchange the XMP segment of a plain JPEG, and copy every other byte."""

import io
import struct
from contextlib import suppress

from metaclassify.keywords.blocks import JPEG_MORE_XMP, JPEG_XMP
from metaclassify.keywords.containers import jpeg_segments
from metaclassify.keywords.xmp import Packet

_START, _END = b"\xff\xd8", b"\xff\xd9"
_JFIF, _APP1 = b"\xe0", b"\xe1"
_MORE_PICTURES = b"MPF\0"
_MAX_SEGMENT_BYTES = 2**16 - 3
_HEADER = '<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>\n'.encode()
_TRAILER = b'<?xpacket end="w"?>'


def with_xmp(content: bytes, packet: Packet) -> bytes | None:
    """The photo with this packet, or ``None`` if the job needs ExifTool.

    A preview, a depth map or a video behind the picture is found by its distance from the start,
    which would have to be corrected.
    """
    xmp = packet.to_bytes()
    body = JPEG_XMP + (xmp if b"<?xpacket" in xmp else _HEADER + xmp + _TRAILER)
    if len(body) > _MAX_SEGMENT_BYTES or not (span := _xmp_span(content)):
        return None
    segment = b"" if packet.is_empty else struct.pack(">BcH", 0xFF, _APP1, len(body) + 2) + body
    return content[: span[0]] + segment + content[span[1] :]


def _xmp_span(content: bytes) -> tuple[int, int] | None:
    """Where the XMP segment of a plain JPEG lies, or belongs: behind JFIF and EXIF."""
    if not content.startswith(_START):
        return None
    spans, place = [], len(_START)
    with suppress(struct.error):
        for kind, start, size in jpeg_segments(io.BytesIO(content)):
            if content.startswith((JPEG_MORE_XMP, _MORE_PICTURES), start):
                return None
            if content.startswith(JPEG_XMP, start):
                spans.append((start - 4, start + size))
            elif kind in (_JFIF, _APP1) and start - 4 == place:
                place = start + size
        if len(spans) <= 1 and content.find(_END, start + size) == len(content) - len(_END):
            return spans[0] if spans else (place, place)
    return None
