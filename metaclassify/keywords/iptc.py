"""IPTC fields, and the Photoshop resources in which JPEG and TIFF files keep them."""

from collections.abc import Iterator

KEYWORDS = 25
IPTC_RESOURCE = 0x0404
EXIF_RESOURCE = 0x0422
XMP_RESOURCE = 0x0424
DIGEST_RESOURCE = 0x0425


def iptc_fields(block: bytes) -> dict[int, list[str]]:
    """The texts of the application record by their numbers: 120 gives dataset 2:120."""
    fields: dict[int, list[str]] = {}
    for number, value in _datasets(block):
        if len(number) == 2 and number[0] == 2 and (text := decode(value).strip()):
            fields.setdefault(number[1], []).append(text)
    return fields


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


def decode(value: bytes) -> str:
    """Many programs write UTF-8 without marking it, so the bytes decide, as the MWG advises."""
    value = value.rstrip(b"\0")
    try:
        return value.decode()
    except UnicodeDecodeError:
        return value.decode("cp1252", "replace")


def _even(size: int) -> int:
    return size + size % 2
