"""IPTC keywords, and the Photoshop resources in which JPEG and TIFF files keep them."""

from collections.abc import Iterator

KEYWORDS = b"\x02\x19"  # Dataset 2:25.
IPTC_RESOURCE = 0x0404
DIGEST_RESOURCE = 0x0425


def iptc_keywords(block: bytes) -> list[str]:
    return [_decode(value) for number, value in _datasets(block) if number == KEYWORDS]


def photoshop_resources(block: bytes) -> dict[int, bytes]:
    resources: dict[int, bytes] = {}
    at = 0
    while at + 12 <= len(block):
        number = int.from_bytes(block[at + 4 : at + 6])
        at += 6 + _even(1 + block[at + 6])  # Past the signature, the number and the name.
        size = int.from_bytes(block[at : at + 4])
        resources.setdefault(number, block[at + 4 : at + 4 + size])
        at += 4 + _even(size)
    return resources


def _datasets(block: bytes) -> Iterator[tuple[bytes, bytes]]:
    at = 0
    while block[at : at + 1] == b"\x1c":
        number, size = block[at + 1 : at + 3], int.from_bytes(block[at + 3 : at + 5])
        at += 5
        if size & 0x8000:  # A long value: these bits say how many bytes its size takes.
            width = size & 0x7FFF
            size = int.from_bytes(block[at : at + width])
            at += width
        yield number, block[at : at + size]
        at += size


def _decode(value: bytes) -> str:
    """Many programs write UTF-8 without marking it, so the bytes decide, as the MWG advises."""
    value = value.rstrip(b"\0")
    try:
        return value.decode()
    except UnicodeDecodeError:
        return value.decode("cp1252", "replace")


def _even(size: int) -> int:
    return size + size % 2
