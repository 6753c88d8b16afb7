"""Photo files to upright RGB pixels."""

import io

import numpy as np
from PIL import Image, ImageOps

from metaclassify.errors import InputError


def open_photo(path: str, side: int) -> Image.Image:
    """The upright RGB photo, decoded no larger than it takes for both sides to reach ``side``."""
    try:
        with Image.open(path) as photo:
            photo.draft("RGB", (side, side))
            return ImageOps.exif_transpose(photo).convert("RGB")
    except Exception as error:  # Pillow's decoders raise many kinds.
        raise InputError(f"{path}: cannot be decoded ({error})") from error


def square_pixels(path: str, side: int, share: float | None = 1.0) -> np.ndarray:
    """(side, side, 3) bytes: the central square over ``share`` of the shorter side.

    With ``share=None`` the whole photo is squeezed into the square instead.
    """
    photo = open_photo(path, round(side / (share or 1)))
    box = None
    if share is not None:
        half = min(photo.size) * share / 2
        x, y = photo.width / 2, photo.height / 2
        box = (x - half, y - half, x + half, y + half)
    return np.asarray(photo.resize((side, side), Image.Resampling.BICUBIC, box, reducing_gap=3))


def thumbnail(path: str, side: int) -> bytes:
    """A JPEG whose longer side is at most ``side``."""
    photo = open_photo(path, side)
    photo.thumbnail((side, side))
    encoded = io.BytesIO()
    photo.save(encoded, "JPEG", quality=80)
    return encoded.getvalue()
