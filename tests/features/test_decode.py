import io
import os
import shutil
import struct
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms, ImageOps, PngImagePlugin

from metaclassify.collection.identity import identify
from metaclassify.collection.in_memory import photo_in_memory
from metaclassify.errors import InputError
from metaclassify.features.decode import open_photo, square_pixels, thumbnail, views

ORIENTATION = 274
# How a camera stores an upright picture under each EXIF orientation.
STORED = {
    2: np.fliplr,
    3: lambda pixels: np.rot90(pixels, 2),
    4: np.flipud,
    5: lambda pixels: pixels.swapaxes(0, 1),
    6: np.rot90,
    7: lambda pixels: np.rot90(pixels, 2).swapaxes(0, 1),
    8: lambda pixels: np.rot90(pixels, -1),
}


def scene(width=96, height=64):
    """Smooth, so that lossy coding keeps it, and unlike each of its mirror images."""
    y, x = np.mgrid[0 : 1 : height * 1j, 0 : 1 : width * 1j]
    return (np.dstack([x, y, x * y]) * 255).astype(np.uint8)


def difference(photo, expected):
    assert np.shape(photo) == np.shape(expected)
    return np.abs(np.asarray(photo, float) - expected).mean()


@pytest.fixture
def saved(tmp_path):
    def save(pixels, name, **options):
        image = Image.fromarray(pixels) if isinstance(pixels, np.ndarray) else pixels
        image.save(tmp_path / name, **options)
        return str(tmp_path / name)

    return save


@pytest.mark.parametrize("suffix", ["JPG", "png", "tif", "webp", "heic"])
def test_every_orientation_comes_out_upright(saved, suffix):
    for number, store in STORED.items():
        exif = Image.Exif()
        exif[ORIENTATION] = number
        quality = {} if suffix == "tif" else {"quality": 95}
        path = saved(store(scene()), f"{number}.{suffix}", exif=exif.tobytes(), **quality)
        assert difference(open_photo(path, 64), scene()) < 3, number


def test_damaged_exif_does_not_cost_the_photo(saved):
    path = saved(scene(), "a.png", exif=b"Exif\0\0garbage")
    assert difference(open_photo(path, 64), scene()) == 0


@pytest.mark.parametrize(("mode", "name"), [("CMYK", "a.jpg"), ("CMYK", "a.tif"), ("LAB", "a.tif")])
def test_other_colour_modes(saved, mode, name):
    path = saved(Image.fromarray(scene()).convert(mode), name)
    assert difference(open_photo(path, 64), scene()) < 4


@pytest.mark.parametrize("name", ["a.gif", "a.png"])
def test_a_palette_gives_exactly_its_colours(saved, name):
    image = Image.fromarray(scene()).quantize()
    colours = np.reshape(image.getpalette(), (-1, 3))[np.asarray(image)]
    assert difference(open_photo(saved(image, name), 64), colours) == 0


def linear_profile(space):
    """An ICC profile with sRGB's primaries whose values are proportional to light."""

    def xyz(*values):
        return b"XYZ " + struct.pack(">4x3i", *(round(value * 2**16) for value in values))

    white, straight = xyz(0.9642, 1, 0.8249), b"curv" + bytes(8)
    tags = {b"kTRC": straight}
    if space == b"RGB ":
        tags = dict.fromkeys([b"rTRC", b"gTRC", b"bTRC"], straight)
        tags[b"rXYZ"], tags[b"gXYZ"] = xyz(0.4361, 0.2225, 0.0139), xyz(0.3851, 0.7169, 0.0971)
        tags[b"bXYZ"] = xyz(0.1431, 0.0606, 0.7141)
    tags[b"wtpt"] = white
    table, offset = struct.pack(">I", len(tags)), 132 + 12 * len(tags)
    for name, value in tags.items():
        table += struct.pack(">4sII", name, offset, len(value))
        offset += len(value)
    header = struct.pack(">I4xB3x4s4s4s12x4s28x", offset, 2, b"mntr", space, b"XYZ ", b"acsp")
    return (header + white[8:]).ljust(128, b"\0") + table + b"".join(tags.values())


@pytest.mark.parametrize(("space", "pixels"), [(b"RGB ", scene()), (b"GRAY", scene()[..., 0])])
def test_a_colour_profile_is_applied_on_request(saved, space, pixels):
    path = saved(pixels, "a.png", icc_profile=linear_profile(space))
    stored = np.asarray(Image.fromarray(pixels).convert("RGB"))
    light = stored / 255
    srgb = 255 * np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    assert difference(open_photo(path, 64), stored) == 0
    assert difference(views(path, 64)[0], Image.fromarray(np.uint8(srgb)).resize((64, 64))) < 1
    assert difference(Image.open(io.BytesIO(thumbnail(path, 96))), srgb) < 4


@pytest.mark.parametrize(
    "profile",
    [
        ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes(),
        linear_profile(b"RGB ")[:140],
        linear_profile(b"GRAY"),
    ],
    ids=["sRGB", "damaged", "grey"],
)
def test_a_profile_that_says_nothing_about_a_colour_photo_changes_nothing(saved, profile):
    path = saved(scene(), "a.png", icc_profile=profile)
    assert difference(views(path, 64)[0], square_pixels(path, 64, None)) == 0


def test_cmyk_with_an_unusable_profile(saved):
    path = saved(Image.fromarray(scene()).convert("CMYK"), "a.tif", icc_profile=b"junk")
    assert difference(open_photo(path, 64), scene()) == 0


@pytest.mark.parametrize(
    ("kind", "white", "name"),
    [("<u2", 65535, "a.png"), (">u2", 65535, "a.tif"), ("i4", 65535, "a.tif"), ("f4", 1, "a.tif")],
)
def test_deep_grey_is_scaled_and_not_stretched(saved, kind, white, name):
    grey = scene()[..., 0] // 2
    path = saved((grey / 255 * white).astype(kind), name)
    assert difference(open_photo(path, 64), np.dstack([grey] * 3)) == 0


def test_deep_grey_where_zero_is_white(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.zeros((8, 8), np.uint16), photometric="miniswhite")
    assert np.min(open_photo(str(tmp_path / "a.tif"), 8)) == 255


@pytest.mark.parametrize("side", [8, 64])
def test_what_lies_under_transparent_pixels_does_not_count(saved, side):
    alpha = np.full((64, 96), 255, np.uint8)
    alpha[:, :45] = 0
    white = np.where(alpha[..., None], scene(), 255).astype(np.uint8)
    expected = square_pixels(saved(white, "white.png"), side)
    assert (
        difference(square_pixels(saved(np.dstack([scene(), alpha]), "a.png"), side), expected) == 0
    )


@pytest.mark.parametrize("mode", ["P", "I;16"])
def test_a_transparent_colour_is_white(saved, mode):
    assert np.min(open_photo(saved(Image.new(mode, (8, 8)), "a.png", transparency=0), 8)) == 255


def test_a_long_edit_history_does_not_cost_a_png(saved):
    info = PngImagePlugin.PngInfo()
    info.add_itxt("XML:com.adobe.xmp", " " * 2**21, zip=True)
    assert difference(open_photo(saved(scene(), "a.png", pnginfo=info), 64), scene()) == 0


def test_postscript_under_a_photos_name_is_not_run(saved):
    with pytest.raises(InputError, match="not a photo"):
        open_photo(saved(scene(), "a.jpg", format="EPS"), 64)


def test_bands_join_without_seams(saved):
    noise = np.random.default_rng(0).integers(0, 256, (401, 300, 3), dtype=np.uint8)
    assert difference(open_photo(saved(noise, "a.png"), 50), Image.fromarray(noise).reduce(3)) == 0


def test_a_large_jpeg_is_decoded_small(saved):
    path = saved(scene(800, 600), "a.jpg")
    assert open_photo(path, 64).size == (100, 75)
    expected = ImageOps.fit(Image.fromarray(scene(800, 600)), (64, 64))
    assert difference(square_pixels(path, 64), expected) < 2
    assert Image.open(io.BytesIO(thumbnail(path, 40))).size == (40, 30)


def test_a_heic_preview_serves_only_if_it_is_large_enough(saved):
    path = saved(scene(384, 256), "a.heic", thumbnails=[96])
    assert difference(open_photo(path, 64), scene(96, 64)) < 4
    assert open_photo(path, 200).size == (384, 256)


@pytest.mark.filterwarnings("error")
def test_a_scan_of_200_megapixels(saved):
    path = saved(Image.new("1", (20_000, 10_000), 1), "scan.tif", compression="group4")
    assert square_pixels(path, 224).min() == 255


@pytest.mark.parametrize("size", [20_000, 60_000])
@pytest.mark.filterwarnings("error")
def test_past_the_limit_the_header_is_enough_to_refuse(tmp_path, size):
    (tmp_path / "huge.pgm").write_bytes(b"P5 %d %d 255 " % (size, size))
    with pytest.raises(InputError, match=r"huge\.pgm: more than the limit of 300 megapixels"):
        open_photo(str(tmp_path / "huge.pgm"), 224)


@pytest.mark.parametrize("share", [0, 0.5])
def test_half_a_jpeg_or_none_is_named(saved, share):
    path = saved(scene(400, 300), "cut.jpg")
    os.truncate(path, int(os.path.getsize(path) * share))
    with pytest.raises(InputError, match=r"cut\.jpg: (damaged|the file is empty)"):
        open_photo(path, 64)


@pytest.fixture
def dng(tmp_path):
    """A RAW file from a camera held upright: a black sensor image, and a preview of the scene."""
    path = tmp_path / "a.DNG"
    camera = [(50706, "B", 4, (1, 4, 0, 0)), (271, "s", 0, "Make"), (272, "s", 0, "Model")]
    mosaic = [(33421, "H", 2, (2, 2)), (33422, "B", 4, (0, 1, 1, 2))]
    with tifffile.TiffWriter(path) as file:
        tags = [*camera, (ORIENTATION, "H", 1, 6)]
        file.write(STORED[6](scene()), subfiletype=1, subifds=1, extratags=tags)
        file.write(np.zeros((192, 128), np.uint16), photometric="cfa", extratags=mosaic)
    return str(path)


def test_a_raw_file_is_read_through_its_preview(dng):
    upload = photo_in_memory(Path(dng).read_bytes()).path
    assert difference(open_photo(dng, 64), scene()) == 0
    assert identify([upload]) == identify([dng]) != identify([shutil.copy(dng, dng + ".tif")])


@pytest.mark.parametrize("name", ["a.cr2", "a.dng", "a.heic", "a.mpo", "a"])
def test_a_jpeg_is_read_under_any_name(saved, name):
    assert difference(open_photo(saved(scene(), name, format="JPEG", quality=95), 64), scene()) < 3
