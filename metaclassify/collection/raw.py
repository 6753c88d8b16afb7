"""Cameras' RAW files, which are read through the preview inside them."""

import io
from typing import BinaryIO

from PIL import ExifTags, Image

_ORIENTATION_OF_FLIP = {3: 3, 5: 8, 6: 6}  # From LibRaw's numbers to EXIF's.
_CR2_MARK = slice(8, 10)


def raw_preview(file: BinaryIO) -> tuple[BinaryIO, int] | None:
    """The camera's picture, or else a quick development, with its EXIF orientation.

    ``None`` if LibRaw does not take the file for a RAW file.
    """
    import rawpy

    file.seek(0)
    with rawpy.RawPy() as raw:
        try:
            raw.open_buffer(file)
        except rawpy.LibRawError:
            return None
        turn = _ORIENTATION_OF_FLIP.get(raw.sizes.flip, 1)
        try:
            preview = raw.extract_thumb().data
        except rawpy.LibRawNoThumbnailError, rawpy.LibRawUnsupportedThumbnailError:
            preview = raw.postprocess(half_size=True, use_camera_wb=True, user_flip=0)
    if isinstance(preview, bytes):
        return io.BytesIO(preview), turn
    bitmap = io.BytesIO()
    Image.fromarray(preview).save(bitmap, "BMP")
    return bitmap, turn


def is_raw_tiff(image: Image.Image, file: BinaryIO) -> bool:
    """Many RAW files are TIFFs, of which Pillow would show only a thumbnail."""
    if image.format != "TIFF":
        return False
    tags = image.getexif()
    is_thumbnail = tags.get(ExifTags.Base.NewSubfileType) == 1 and ExifTags.Base.SubIFDs in tags
    file.seek(0)
    return is_thumbnail or ExifTags.Base.DNGVersion in tags or file.read(16)[_CR2_MARK] == b"CR"
