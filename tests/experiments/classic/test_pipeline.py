import sys

import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import pairwise_distances_argmin

from metaclassify.errors import InputError, MissingDependencyError, SettingsError
from metaclassify.experiments.classic import classic_features, pipeline

TRAIN = np.arange(8)


@pytest.fixture
def paths(tmp_path):
    """Noisy checks, which are wide in the even photos and tall in the odd ones."""
    random, (rows, columns) = np.random.default_rng(0), np.indices((64, 64))
    for number in range(12):
        checks = (rows // 4 + columns // 16) % 2
        pixels = 150 * (checks.T if number % 2 else checks)[..., None] + random.integers(
            60, size=(64, 64, 3)
        )
        Image.fromarray(pixels.astype(np.uint8)).save(tmp_path / f"{number}.png")
    return [str(tmp_path / f"{number}.png") for number in range(12)]


def features(paths, learn_from=TRAIN):
    return classic_features(paths, learn_from, words=20, components=10)


def test_every_texture_feature_tells_the_two_kinds_apart(paths, monkeypatch):
    monkeypatch.setattr(pipeline, "_BLOCK_PHOTOS", 3)
    result = features(paths)
    assert (result.shape, result.dtype) == ((12, 90), np.float32)
    for kind in np.split(result, 9, axis=1)[:8]:
        assert (pairwise_distances_argmin(kind[8:], kind[:8]) % 2).tolist() == [0, 1, 0, 1]


def test_other_photos_teach_nothing_and_an_edit_is_seen(paths):
    before = features(paths)
    Image.new("RGB", (90, 70), "red").save(paths[11])
    after = features(paths)
    np.testing.assert_allclose(after[:11], before[:11], atol=1e-6)
    assert np.abs(after[11] - before[11]).max() > 0.1


def test_a_second_call_computes_nothing(paths, monkeypatch):
    first = features(paths)
    monkeypatch.setattr(pipeline, "compute", None)
    np.testing.assert_array_equal(features(paths), first)


@pytest.mark.filterwarnings("error")
def test_flat_tiny_and_thin_photos(paths):
    for path, size in zip(paths, [(1, 1), (2000, 3), (300, 400)], strict=False):
        Image.new("L", size, 90).save(path)
    assert np.abs(features(paths[:4], np.arange(3))).max() <= 1


def test_an_unreadable_photo_is_named(paths, tmp_path):
    (tmp_path / "9.png").unlink()
    with pytest.raises(InputError, match=r"9\.png"):
        features(paths)


def test_one_training_photo_is_refused(paths):
    with pytest.raises(SettingsError, match="two training photos"):
        features(paths, np.array([3]))


def test_the_missing_extra_is_named(paths, monkeypatch):
    monkeypatch.setitem(sys.modules, "cv2", None)
    with pytest.raises(MissingDependencyError, match="pip install opencv"):
        features(paths)


def test_a_damaged_cache_is_computed_again(paths, cache):
    expected = features(paths).copy()
    (file,) = cache.glob("classic/*.npy")
    content = bytearray(file.read_bytes())
    content[202] ^= 0x40
    file.write_bytes(content)
    np.testing.assert_array_equal(features(paths), expected)
