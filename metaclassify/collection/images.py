"""Opening a photo of any format, within the pixel limit. Nothing is decoded until it is used."""

import io
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

import pillow_heif
from PIL import ExifTags, Image, PngImagePlugin, UnidentifiedImageError

from metaclassify.errors import InputError
from metaclassify.keywords import RAW_SUFFIXES
from metaclassify.keywords.limits import MAX_XMP_BYTES
from metaclassify.storage.text import why_unreadable

MAX_PIXELS = 300_000_000

_TOO_LARGE = f"more than the limit of {MAX_PIXELS // 10**6} megapixels; use a smaller copy"
_ORIENTATION_OF_FLIP = {3: 3, 5: 8, 6: 6}  # From LibRaw's numbers to EXIF's.

pillow_heif.register_heif_opener()
if Image.MAX_IMAGE_PIXELS:  # Pillow's own limit would refuse a large scan.
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)
# Pillow would refuse a PNG whose compressed XMP or colour profile passes 1 MB.
PngImagePlugin.MAX_TEXT_CHUNK = max(PngImagePlugin.MAX_TEXT_CHUNK, MAX_XMP_BYTES)
# Pillow's warnings name no file. A huge photo is refused by name, and odd EXIF does no harm.
warnings.filterwarnings("error", category=Image.DecompressionBombWarning)
warnings.filterwarnings("ignore", category=UserWarning, module="PIL.TiffImagePlugin")


class UnreadablePhotoError(InputError):
    """A file that gives no pixels."""

    def __init__(self, path: str, cause: str) -> None:
        super().__init__(path, cause)
        self.path, self.cause = path, cause

    def __str__(self) -> str:
        return f"{self.path}: {self.cause}"


@contextmanager
def opened(path: str) -> Iterator[tuple[Image.Image, BinaryIO]]:
    """A photo, or a RAW file's preview, and the file that it is read from.

    Whatever goes wrong inside the block, decoding included, is an ``UnreadablePhotoError``.
    """
    try:
        if not os.stat(path).st_size:
            raise UnreadablePhotoError(path, "the file is empty; restore or remove it")
        is_raw = os.path.splitext(path)[1].lower() in RAW_SUFFIXES
        with open(path, "rb") as file:
            content, turn = _raw_preview(path, file) if is_raw else (file, None)
            with Image.open(content) as image:
                if image.format == "EPS":  # Pillow would have Ghostscript run the file.
                    raise UnidentifiedImageError
                if image.width * image.height > MAX_PIXELS:
                    raise UnreadablePhotoError(path, _TOO_LARGE)
                if turn:
                    image.getexif()[ExifTags.Base.Orientation] = turn
                yield image, content
    except UnreadablePhotoError:
        raise
    except Exception as error:  # Decoders meet damaged files with errors of every class.
        raise UnreadablePhotoError(path, _cause(error)) from error


def orientation(image: Image.Image) -> int:
    """The EXIF orientation, from 1 (upright) to 8."""
    with suppress(Exception):  # Damaged EXIF does not spoil the pixels.
        # The base class's method, because the PNG class would decode the image to look further.
        stated = Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1)
        if stated in range(1, 9):
            return int(stated)
    return 1


def _cause(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "too large for the free memory; close other programs, or use a smaller copy"
    if isinstance(error, Image.DecompressionBombError | Image.DecompressionBombWarning):
        return _TOO_LARGE
    if isinstance(error, UnidentifiedImageError):
        return "not a photo in a known format, or damaged; restore or remove it"
    if isinstance(error, OSError) and error.strerror:
        return why_unreadable(error)
    return f"damaged ({' '.join(str(error).split())}); restore or remove it"


def _raw_preview(path: str, file: BinaryIO) -> tuple[BinaryIO, int]:
    """The picture that the camera put in a RAW file, or else a quick development of it."""
    try:
        import rawpy
    except ImportError as error:
        cause = "RAW files need an extra; pip install 'metaclassify[raw]'"
        raise UnreadablePhotoError(path, cause) from error

    with rawpy.RawPy() as raw:
        raw.open_buffer(file)
        turn = _ORIENTATION_OF_FLIP.get(raw.sizes.flip, 1)
        try:
            preview = raw.extract_thumb().data
        except (rawpy.LibRawNoThumbnailError, rawpy.LibRawUnsupportedThumbnailError):
            preview = raw.postprocess(half_size=True, use_camera_wb=True, user_flip=0)
    if isinstance(preview, bytes):
        return io.BytesIO(preview), turn
    bitmap = io.BytesIO()
    Image.fromarray(preview).save(bitmap, "BMP")
    return bitmap, turn
