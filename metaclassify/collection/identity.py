"""A photo's identity: a hash of its image data and orientation, and of nothing else in the file."""

import struct
from collections.abc import Iterable, Sequence
from typing import BinaryIO

import xxhash
from PIL import Image, TiffImagePlugin

from metaclassify.collection import image_data
from metaclassify.collection.file_cache import cached_by_file, file_stamp, files_with
from metaclassify.collection.images import UnreadablePhotoError, orientation, read_image
from metaclassify.errors import Problem

_IMAGE_DATA = {
    "JPEG": image_data.jpeg_data,
    "MPO": image_data.jpeg_data,
    "PNG": image_data.png_data,
    "WEBP": image_data.webp_data,
    "HEIF": image_data.heif_data,
    "AVIF": image_data.heif_data,
}


def identify(paths: Sequence[str]) -> list[str | Problem]:
    """For each file, 32 hex digits or the reason why it cannot be read.

    Renaming a photo or editing its keywords leaves its identity as it is.
    """
    found = cached_by_file(
        "identities", paths, stamp=file_stamp, learn=_identity, title="Identifying"
    )
    return list(found)


def whereabouts(ids: Sequence[str]) -> dict[str, str]:
    """A path for each of these identities that was seen on this machine and is still there."""
    return files_with("identities", ids)


def _identity(path: str) -> str | Problem:
    try:
        return read_image(path, _digest)
    except UnreadablePhotoError as error:
        return Problem(path, error.cause)


def _digest(image: Image.Image, file: BinaryIO) -> str:
    try:
        digest = _hash(_coded_data(image, file))
    except ValueError, IndexError, struct.error:
        # An odd container may still decode, and if it does not, the decoder says why.
        digest = _hash(_pixels(image))
    digest.update(bytes([orientation(image)]))
    return digest.hexdigest()


def _hash(parts: Iterable[bytes | memoryview]) -> xxhash.xxh3_128:
    digest = xxhash.xxh3_128()
    for part in parts:
        digest.update(part)
    return digest


def _coded_data(image: Image.Image, file: BinaryIO) -> Iterable[bytes | memoryview]:
    if isinstance(image, TiffImagePlugin.TiffImageFile):
        return image_data.tiff_data(file, image.tag_v2)
    if image.format not in _IMAGE_DATA:
        return _pixels(image)
    file.seek(0)
    content = file.read()
    if image.format == "PNG":  # Pillow sees EXIF behind the pixels only when it decodes them.
        chunks = image_data.png_chunks(content)
        image.info.update(("exif", bytes(body)) for kind, body in chunks if kind == b"eXIf")
    return _IMAGE_DATA[image.format](content)


def _pixels(image: Image.Image) -> list[bytes]:
    pixels = image.convert("RGBA") if image.mode == "P" else image
    return [f"{pixels.mode} {pixels.size}".encode(), pixels.tobytes()]
