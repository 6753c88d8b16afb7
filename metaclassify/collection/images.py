"""Opening a photo of any format, within the pixel limit. Nothing is decoded until it is used."""

import io
import os
import re
import textwrap
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

import pillow_heif
from PIL import ExifTags, Image, ImageFile, PngImagePlugin, UnidentifiedImageError

from metaclassify.collection.mend import mended
from metaclassify.collection.photos import MemoryFile
from metaclassify.collection.raw import is_raw_tiff, raw_preview
from metaclassify.errors import InputError
from metaclassify.keywords import RAW_SUFFIXES
from metaclassify.keywords.limits import MAX_XMP_BYTES
from metaclassify.storage.text import why_unreadable

MAX_PIXELS = 300_000_000

_TOO_LARGE = f"more than the limit of {MAX_PIXELS // 10**6} megapixels; use a smaller copy"
_DAMAGED = "damaged or cut short"
_COPY_AGAIN = "copy it again from its original"
_EXPORT = "export it as JPEG"
_UNKNOWN = f"not a photo in a format that is read; if it is a photo, {_EXPORT}"
_UNKNOWN_RAW = f"not a RAW file that LibRaw knows; upgrade rawpy, or {_EXPORT}"
_SIGNATURE_BYTES = 64
_RAW_SIGNATURE = re.compile(rb"II|MM|FUJIFILM|FOVb|\0MRM|.{4}ftypcrx ", re.DOTALL)
# What to say of a file that no decoder takes, by how it starts.
_CAUSES = (
    (rb"\Z", f"the file is empty; {_COPY_AGAIN}"),
    (rb"\xff\xd8|\x89PNG|GIF8|.{8}WEBP|.{4}ftyp(hei|mif|avi)", f"{_DAMAGED}; {_COPY_AGAIN}"),
    (rb"II[*+]\0|MM\0[*+]", f"damaged, or a kind of TIFF or RAW file that is not read; {_EXPORT}"),
    (rb"\xff\x0a|.{4}JXL ", f"JPEG XL is not read; {_EXPORT}"),
    (rb".{4}(ftyp(?!crx )|moov)", "not a photo but a video; export a frame as JPEG"),
    (rb"version https://git-lfs", "not a photo but a Git LFS pointer; run git lfs pull"),
    (rb"(?i)\s*<(!doctype )?html", "not a photo but a web page; download the photo again"),
)


pillow_heif.register_heif_opener()
if Image.MAX_IMAGE_PIXELS:  # Pillow's own limit would refuse a large scan.
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)
# Pillow would refuse a PNG whose compressed XMP or colour profile passes 1 MB.
PngImagePlugin.MAX_TEXT_CHUNK = max(PngImagePlugin.MAX_TEXT_CHUNK, MAX_XMP_BYTES)
# Pillow's warnings name no file. A huge photo is refused by name, and odd EXIF does no harm.
warnings.filterwarnings("error", category=Image.DecompressionBombWarning)
warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.(Tiff|Jpeg)ImagePlugin")


class UnreadablePhotoError(InputError):
    """A file that gives no pixels."""

    def __init__(self, path: str, cause: str) -> None:
        super().__init__(path, cause)
        self.path, self.cause = path, cause

    def __str__(self) -> str:
        return f"{self.path}: {self.cause}"


def read_image[Result](path: str, use: Callable[[Image.Image, BinaryIO], Result]) -> Result:
    """``use(image, file)`` as with ``opened``, tried again on a mended copy if it fails."""
    try:
        with opened(path) as (image, file):
            return use(image, file)
    except UnreadablePhotoError as error:
        if not error.cause.startswith(_DAMAGED):
            raise
        with suppress(OSError, UnreadablePhotoError), _binary(path) as file:
            if content := mended(file.read()):
                with opened(MemoryFile(path, content)) as (image, copy):
                    return use(image, copy)
        raise


def is_image_file(path: str) -> bool:
    """Whether the file's content is a photo's, whatever its name."""
    try:
        return read_image(path, lambda image, _: not isinstance(image, ImageFile.StubImageFile))
    except UnreadablePhotoError:
        return False


@contextmanager
def opened(path: str) -> Iterator[tuple[Image.Image, BinaryIO]]:
    """A photo, or a RAW file's preview, and the file that it is read from.

    Whatever goes wrong inside the block, decoding included, is an ``UnreadablePhotoError``.
    """
    try:
        with _binary(path) as file:
            image, content = _open_by_content(path, file)
            with image:
                if image.width * image.height > MAX_PIXELS:
                    raise UnreadablePhotoError(path, _TOO_LARGE)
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


def _binary(path: str) -> BinaryIO:
    if isinstance(path, MemoryFile):
        return io.BytesIO(path.content)
    # Opening a named pipe would wait for ever.
    return open(path, "rb") if os.stat(path).st_size else io.BytesIO()


def _open_by_content(path: str, file: BinaryIO) -> tuple[Image.Image, BinaryIO]:
    """The name decides only between a RAW file's two readings, which have two identities."""
    is_named_raw = os.path.splitext(path)[1].lower() in RAW_SUFFIXES
    if is_named_raw and (preview := raw_preview(file)):
        return _turned(*preview)
    with suppress(UnidentifiedImageError):
        image = Image.open(file)
        is_raw = (is_named_raw or isinstance(path, MemoryFile)) and is_raw_tiff(image, file)
        if not is_raw and image.format != "EPS":  # Pillow would have Ghostscript run an EPS file.
            return image, file
    file.seek(0)
    start = file.read(_SIGNATURE_BYTES)
    if not is_named_raw and _RAW_SIGNATURE.match(start) and (preview := raw_preview(file)):
        return _turned(*preview)
    causes = (cause for signature, cause in _CAUSES if re.match(signature, start, re.DOTALL))
    raise UnreadablePhotoError(path, next(causes, _UNKNOWN_RAW if is_named_raw else _UNKNOWN))


def _turned(preview: BinaryIO, turn: int) -> tuple[Image.Image, BinaryIO]:
    image = Image.open(preview)
    image.getexif()[ExifTags.Base.Orientation] = turn
    return image, preview


def _cause(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "too large for the free memory; close other programs, or use a smaller copy"
    if isinstance(error, Image.DecompressionBombError | Image.DecompressionBombWarning):
        return _TOO_LARGE
    if isinstance(error, OSError) and error.strerror:
        return why_unreadable(error)
    return f"{_DAMAGED} ({textwrap.shorten(str(error), 80)}); {_COPY_AGAIN}"
