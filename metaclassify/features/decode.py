"""Photo files to upright RGB pixels."""

import io
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, partial
from itertools import pairwise, product
from typing import BinaryIO, cast

import numpy as np
from PIL import Image, ImageChops, ImageCms, JpegImagePlugin, TiffImagePlugin

from metaclassify.collection.images import orientation, read_image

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
_PROFILE_SPACE = slice(16, 20)  # Where an ICC profile's header names its colour space.
_ROUNDING_LEVELS = 2
_MIN_TILES = 3  # A shorter photo loses little by being squeezed.

_Box = tuple[float, float, float, float]


def open_photo(path: str, side: int) -> Image.Image:
    """The upright RGB photo, decoded no larger than it takes for both sides to reach ``side``.

    Transparent parts are white. A file that gives no pixels raises an ``InputError``.
    """
    return _decode(path, side)[0]


def views(path: str, side: int, max_tiles: int = 0) -> np.ndarray:
    """(views, side, side, 3) bytes in sRGB: the whole photo squeezed, then a panorama's tiles."""
    photo, profile = _decode(path, side, use_block_means=True)
    width, height = photo.size
    count = min(round(max(photo.size) / min(photo.size)), max_tiles)
    boxes: list[_Box | None] = [None]
    if count >= _MIN_TILES:
        for start, end in pairwise(np.linspace(0, 1, count + 1)):
            across = (start * width, 0, end * width, height)
            boxes.append(across if width > height else (0, start * height, width, end * height))
    return np.stack([np.asarray(_in_srgb(_square(photo, side, box), profile)) for box in boxes])


def square_pixels(path: str, side: int, share: float | None = 1.0) -> np.ndarray:
    """(side, side, 3) bytes as models of format 1 saw them, with no colour profile.

    It is the central square over ``share`` of the shorter side, or with ``None`` the whole photo.
    """
    photo, _ = _decode(path, round(side / (share or 1)))
    box = None
    if share is not None:
        half = min(photo.size) * share / 2
        x, y = photo.width / 2, photo.height / 2
        box = (x - half, y - half, x + half, y + half)
    return np.asarray(_square(photo, side, box))


def thumbnail(path: str, side: int) -> bytes:
    """An sRGB JPEG whose longer side is at most ``side``."""
    photo, profile = _decode(path, side)
    photo.thumbnail((side, side))
    encoded = io.BytesIO()
    _in_srgb(photo, profile).save(encoded, "JPEG", quality=80)
    return encoded.getvalue()


def _square(photo: Image.Image, side: int, box: _Box | None) -> Image.Image:
    return photo.resize((side, side), Image.Resampling.BICUBIC, box, reducing_gap=3)


def _decode(
    path: str, side: int, use_block_means: bool = False
) -> tuple[Image.Image, bytes | None]:
    """The upright photo, and the colour profile that is yet to be applied to it.

    With ``use_block_means`` a large JPEG takes half the time, and its colours are less sharp.
    """

    def decode(image: Image.Image, file: BinaryIO) -> tuple[Image.Image, bytes | None]:
        photo = (use_block_means and _eighth(image, file, side)) or _reduced(image, side)
        turn = _UPRIGHT.get(orientation(image))
        return photo if turn is None else photo.transpose(turn), _rgb_or_grey_profile(image)

    return read_image(path, decode)


def _eighth(image: Image.Image, file: BinaryIO, side: int) -> Image.Image | None:
    if not isinstance(image, JpegImagePlugin.JpegImageFile) or min(image.size) < 8 * side:
        return None
    from metaclassify.features.jpeg import block_means  # Small photos are spared Numba's import.

    file.seek(0)
    return block_means(image, file.read())


def _reduced(image: Image.Image, side: int) -> Image.Image:
    image.draft("RGB", (side, side))  # JPEG decodes at a fraction, and HEIC takes its preview.
    image.load()
    is_reduced = isinstance(image, JpegImagePlugin.JpegImageFile)
    # Averaging blocks is crude, so the last halving is left to the caller's finer filter.
    return _reduced_rgb(image, 1 if is_reduced else max(1, min(image.size) // (2 * side)))


def _rgb_or_grey_profile(image: Image.Image) -> bytes | None:
    """As in browsers, a profile counts only if it is for the image's own kind of colour."""
    profile = image.info.get("icc_profile")
    if not isinstance(profile, bytes) or image.mode in ("CMYK", "LAB"):
        return None
    space = b"GRAY" if Image.getmodebase(image.mode) == "L" else b"RGB "
    return profile if profile[_PROFILE_SPACE] == space else None


def _in_srgb(photo: Image.Image, profile: bytes | None) -> Image.Image:
    transform = _srgb_transform(profile) if profile else None
    return photo if transform is None else transform.apply(photo.convert(transform.input_mode))


@lru_cache(maxsize=32)
def _srgb_transform(profile: bytes) -> ImageCms.ImageCmsTransform | None:
    """``None`` for a damaged profile, and for any of the many files that describe sRGB."""
    mode = "L" if profile[_PROFILE_SPACE] == b"GRAY" else "RGB"
    try:
        srgb = ImageCms.createProfile("sRGB")
        transform = ImageCms.buildTransform(io.BytesIO(profile), srgb, mode, "RGB")
    except ImageCms.PyCMSError:
        return None
    colours = np.array([list(product(range(0, 256, 51), repeat=3))], np.uint8)
    sample = Image.fromarray(colours).convert(mode)
    change = ImageChops.difference(transform.apply(sample), sample.convert("RGB"))
    return transform if np.asarray(change).max() > _ROUNDING_LEVELS else None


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
