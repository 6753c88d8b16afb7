"""Photo files to upright RGB pixels."""

import io
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import cast

import numpy as np
from PIL import Image, ImageCms, JpegImagePlugin, TiffImagePlugin

from metaclassify.collection.images import opened, orientation

_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_BAND_ROWS = 32


def open_photo(path: str, side: int) -> Image.Image:
    """The upright RGB photo, decoded no larger than it takes for both sides to reach ``side``.

    Transparent parts are white. A file that gives no pixels raises an ``InputError``.
    """
    with opened(path) as (image, _):
        image.draft("RGB", (side, side))  # JPEG decodes at a fraction, and HEIC takes its preview.
        image.load()
        is_reduced = isinstance(image, JpegImagePlugin.JpegImageFile)
        # Averaging blocks is crude, so the last halving is left to the caller's finer filter.
        photo = _reduced_rgb(image, 1 if is_reduced else max(1, min(image.size) // (2 * side)))
        turn = _UPRIGHT.get(orientation(image))
    return photo if turn is None else photo.transpose(turn)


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


def _reduced_rgb(image: Image.Image, factor: int) -> Image.Image:
    """Convert and shrink in bands, so that a huge scan is never in memory twice."""
    photo = Image.new("RGB", (-(-image.width // factor), -(-image.height // factor)))
    to_rgb = _converter(image)
    for top in range(0, photo.height, _BAND_ROWS):
        bottom = min((top + _BAND_ROWS) * factor, image.height)
        band = image.crop((0, top * factor, image.width, bottom))
        photo.paste(to_rgb(band).reduce(factor), (0, top))
    return photo


def _converter(image: Image.Image) -> Callable[[Image.Image], Image.Image]:
    if image.mode.startswith(("I", "F")):
        return partial(_from_deep_grey, levels=_black_and_white(image))
    if image.has_transparency_data:
        return _on_white
    if image.mode == "CMYK" and (profile := image.info.get("icc_profile")):
        with suppress(ImageCms.PyCMSError):  # Without a sound profile, the plain formula serves.
            srgb = ImageCms.createProfile("sRGB")
            return ImageCms.buildTransform(io.BytesIO(profile), srgb, "CMYK", "RGB").apply
    return lambda band: band if band.mode == "RGB" else band.convert("RGB")


def _black_and_white(image: Image.Image) -> tuple[float, float]:
    """The values that stand for black and for white in a grey image of more than 8 bits."""
    tags = getattr(image, "tag_v2", {})
    if image.mode.startswith("I;16"):
        white = 2 ** tags.get(TiffImagePlugin.BITSPERSAMPLE, (16,))[0] - 1
    else:  # 32-bit files do not state their range.
        brightest = cast(float, image.getextrema()[1])
        white = next((top for top in (1, 255, 65535) if brightest <= top * 1.5), brightest)
    return (white, 0) if tags.get(TiffImagePlugin.PHOTOMETRIC_INTERPRETATION) == 0 else (0, white)


def _from_deep_grey(band: Image.Image, levels: tuple[float, float]) -> Image.Image:
    """Scale to 8 bits; Pillow's own conversion would clip nearly all to white."""
    black, white = levels
    grey = (np.asarray(band, np.float32) - black) * (255 / (white - black))
    if (transparent := band.info.get("transparency")) is not None:
        grey[np.asarray(band) == transparent] = 255
    return Image.fromarray(np.nan_to_num(grey).clip(0, 255).round().astype(np.uint8)).convert("RGB")


def _on_white(band: Image.Image) -> Image.Image:
    front, flat = band.convert("RGBA"), Image.new("RGB", band.size, "white")
    flat.paste(front, mask=front)
    return flat
