import io

import numpy as np
import pytest
from PIL import Image

from metaclassify.features.decode import square_pixels, views
from metaclassify.features.jpeg import block_means


def jpeg(size=(203, 157), noise=30, mode="RGB", **options):
    """Smooth colours under grey noise, so that blocks end both early and at their last place."""
    random = np.random.default_rng(0)
    colours = Image.fromarray(random.integers(60, 200, (2, 2, 3), np.uint8)).resize(size)
    grain = random.normal(0, noise, (*size[::-1], 1)) * np.linspace(0, 1, size[0])[:, None]
    photo = Image.fromarray((np.asarray(colours) + grain).clip(0, 255).astype(np.uint8))
    photo.convert(mode).save(file := io.BytesIO(), "JPEG", **options)
    return file.getvalue()


def ours(content):
    return block_means(Image.open(io.BytesIO(content)), content)


def libjpeg(content):
    image = Image.open(io.BytesIO(content))
    image.draft("RGB", (1, 1))
    return np.asarray(image, int)


@pytest.mark.parametrize("subsampling", ["4:4:4", "4:2:2", "4:2:0"])
@pytest.mark.parametrize(
    "options",
    [
        {"quality": 30},
        {"quality": 100, "noise": 120},
        {"quality": 93, "optimize": True},
        {"quality": 93, "restart_marker_blocks": 3, "size": (256, 160)},
    ],
    ids=str,
)
def test_it_agrees_with_libjpeg(subsampling, options):
    content = jpeg(subsampling=subsampling, **options) + b"a trailer \xff\xd8\xff\x00"
    gaps = np.abs(np.asarray(ours(content)) - libjpeg(content))
    assert gaps.max() <= 2 if subsampling == "4:4:4" else gaps.mean() < 2


@pytest.mark.parametrize(
    "options", [{"progressive": True}, {"mode": "L"}, {"mode": "CMYK"}, {"keep_rgb": True}], ids=str
)
def test_other_kinds_are_left_to_pillow(options):
    assert ours(jpeg(**options)) is None


def test_damage_gives_libjpegs_pixels_or_nothing():
    whole, random = jpeg(subsampling="4:4:4", quality=90), np.random.default_rng(0)
    for length in (700, len(whole) // 2, len(whole) - 40):
        assert ours(whole[:length]) is None
        assert ours(whole[:length] + b"\xff\xd9") is None
    refused = 0
    frame = whole.index(b"\xff\xc0")  # Before it, libjpeg wraps absurd steps where we clip.
    for place in random.integers(frame, random.choice([650, len(whole)], 400)):
        content = whole[:place] + random.bytes(1) + whole[place + 1 :]
        try:
            expected = libjpeg(content)
        except OSError, Image.DecompressionBombError, Image.DecompressionBombWarning:
            continue
        if (found := ours(content)) is None:
            refused += 1
        else:
            assert np.abs(np.asarray(found) - expected).mean() < 1, place
    assert refused > 50


def test_a_large_photo_is_turned_upright_and_format_1_keeps_libjpegs_pixels(tmp_path, monkeypatch):
    exif = Image.Exif()
    exif[0x112] = 6
    (path := tmp_path / "a.jpg").write_bytes(jpeg(size=(400, 300), exif=exif))
    before = square_pixels(str(path), 32, None)
    monkeypatch.setattr("PIL.ImageFile.ImageFile.load", None)
    [after] = views(str(path), 32)
    assert 0 < np.abs(after - before.astype(int)).mean() < 1.5


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("restarts", [0, 1, 37])
def test_a_scan_that_is_walked_in_pieces_gives_libjpegs_pixels(seed, restarts):
    random = np.random.default_rng(seed)
    options = {"quality": int(random.integers(80, 101)), "noise": random.uniform(20, 120)}
    size = tuple(random.integers(700, 900, 2).tolist())
    content = jpeg(size, subsampling="4:4:4", restart_marker_blocks=restarts, **options)
    assert len(content) > 2**16
    assert np.abs(np.asarray(ours(content)) - libjpeg(content)).max() <= 2


def test_blocks_that_keep_a_walk_out_of_step_are_read_all_the_same(monkeypatch):
    monkeypatch.setattr("metaclassify.features.jpeg._RUN_UP_BITS", 8)
    content = jpeg(subsampling="4:4:4", quality=95)
    assert np.abs(np.asarray(ours(content)) - libjpeg(content)).max() <= 2
