"""Photos that a program holds in memory: bytes, binary files, PIL images and arrays."""

import io
import sys
from typing import TYPE_CHECKING, Any, TypeGuard

from PIL import ExifTags, Image, ImageFile

from metaclassify.collection.images import orientation
from metaclassify.collection.photos import MemoryFile, Photo
from metaclassify.errors import InputError

if TYPE_CHECKING:
    import numpy as np

_BYTES = bytes | bytearray | memoryview
_TIFF_MODES = ("1", "L", "RGB", "CMYK", "LAB", "I", "I;16", "I;16B", "F")


def is_array(value: object) -> TypeGuard[np.ndarray]:
    """Importing NumPy would add a tenth to ``scan``'s time, and without it there is no array."""
    return "numpy" in sys.modules and isinstance(value, sys.modules["numpy"].ndarray)


def is_photo_content(value: object) -> bool:
    """Whether ``value`` is of a type that ``photo_in_memory`` takes for one photo."""
    if is_array(value):
        return value.dtype.kind in "buif" and value.ndim <= 3
    return isinstance(value, _BYTES | Image.Image) or hasattr(value, "read")


def photo_in_memory(content: Any, name: str = "photo") -> Photo:
    """A photo whose path is a ``MemoryFile``. Nothing is written, and ``content`` is not changed.

    Give each photo of a collection its own ``name``. Bytes that are no image are reported later,
    as a bad file is.
    """
    try:
        return Photo(name, MemoryFile(f"<{name}>", _file_bytes(content)))
    except (OSError, ValueError) as error:
        raise InputError(f"<{name}>: {error}") from error


def _file_bytes(content: Any) -> bytes:
    if isinstance(content, _BYTES):
        return bytes(content)
    if isinstance(content, Image.Image):
        return _original_file(content) or _as_tiff(content)
    if is_array(content):
        return _as_tiff(_array_image(content))
    if getattr(content, "closed", False) is True:
        raise ValueError("the file is closed; give it while it is open, or give its path")
    if isinstance(content, io.TextIOBase):
        raise ValueError("the file is open as text; open it with 'rb'")
    if hasattr(content, "read"):
        return _whole(content)
    raise ValueError(
        f"a value of type {type(content).__name__} is not a photo; "
        "give a path, bytes, a binary file, a PIL image or an RGB array"
    )


def _whole(file: Any) -> bytes:
    """From the start, since a file that was just written or checked stands at its end."""
    if getattr(file, "seekable", bool)():
        position = file.tell()
        file.seek(0)
        content = file.read()
        file.seek(position)
    else:
        content = file.read()
    if not isinstance(content, _BYTES):
        raise ValueError("reading the file gives no bytes; give its content instead")
    return bytes(content)


def _original_file(image: Image.Image) -> bytes | None:
    """An image that was opened but not yet decoded is still its file, which is faster to read."""
    if not (isinstance(image, ImageFile.ImageFile) and image.tile):
        return None
    if image.fp is None:
        raise ValueError("the image's file is closed; call its load() before closing it")
    return _whole(image.fp) if image.tell() == 0 else None


def _as_tiff(image: Image.Image) -> bytes:
    """Uncompressed, with the orientation, the colour profile and the XMP that the image has."""
    if not image.width * image.height:
        raise ValueError("the image has no pixels")
    image.load()
    tags: dict[int, Any] = {ExifTags.Base.Orientation: orientation(image)}
    if isinstance(xmp := image.info.get("xmp"), bytes):
        tags[ExifTags.Base.XMLPacket] = xmp
    # Saving sets attributes of the image, which another thread may be using, so it gets a copy.
    plain_mode = image.mode if image.mode in _TIFF_MODES else "RGB"
    copy = image.convert("RGBA" if image.has_transparency_data else plain_mode)
    file = io.BytesIO()
    copy.save(file, "TIFF", compression="raw", tiffinfo=tags)
    return file.getvalue()


def _array_image(array: np.ndarray) -> Image.Image:
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if not array.size or not (array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (3, 4))):
        raise ValueError(f"the array's shape is {array.shape}; make it (height, width, 3)")
    return Image.fromarray(array if array.dtype == "uint8" else _eight_bits(array))


def _eight_bits(array: np.ndarray) -> np.ndarray:
    """Floats run from 0 to 1, or else to 255, and so do integers unless they are 16-bit."""
    if array.dtype.kind not in "buif":
        raise ValueError(f"the array holds {array.dtype}; make it uint8")
    lowest, highest = float(array.min()), float(array.max())
    white = 255
    if array.dtype == "uint16" and highest > white:
        white = 65535
    elif array.dtype.kind in "bf" and highest <= 1.001:  # Resampling rounds a little past 1.
        white = 1
    if not 0 <= lowest <= highest <= white * 1.001:
        raise ValueError(
            f"the array's values run from {lowest:.3g} to {highest:.3g}; "
            "give pixels from 0 to 255, or floats from 0 to 1, without normalising them"
        )
    return (array.astype("float32") * (255 / white)).round().astype("uint8")
