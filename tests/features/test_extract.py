import shutil

import numpy as np
import pytest
from PIL import Image
from toy import ToyBackbone, draw

from metaclassify.collection import read_collection
from metaclassify.features.extract import extract


@pytest.fixture
def encoded(monkeypatch):
    """The size of each batch that reaches the backbone."""
    sizes, encode = [], ToyBackbone.encode_images
    monkeypatch.setattr(
        ToyBackbone, "encode_images", lambda b, x, t: sizes.append(len(x)) or encode(b, x, t)
    )
    return sizes


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "a").mkdir()
    for number in range(6):
        draw(tmp_path / "a" / f"{number}.jpg", ["red"], number)
    return tmp_path / "a"


def features(folder):
    return extract(read_collection(folder).photos, ToyBackbone())


def test_a_moved_folder_is_served_and_an_edited_photo_is_not(folder, encoded):
    before = features(folder).blocks["features"]
    moved = folder.rename(folder.with_name("b"))
    draw(moved / "2.jpg", ["blue"], 2)
    after = features(moved).blocks["features"]
    assert sum(encoded) == 7
    assert (before != after).any(axis=1).tolist() == [False, False, True, False, False, False]


def test_each_precision_has_its_own_features(folder, encoded, monkeypatch):
    for dtype in ("int8", "float32", "int8"):
        monkeypatch.setenv("METACLASSIFY_DTYPE", dtype)
        features(folder)
    assert sum(encoded) == 12


def test_a_duplicate_is_encoded_once(folder, encoded):
    shutil.copy(folder / "0.jpg", folder / "9.jpg")
    found = features(folder)
    assert sum(encoded) == 6
    np.testing.assert_array_equal(found.blocks["features"][0], found.blocks["features"][-1])


def test_broken_photos_cost_the_others_nothing(folder):
    whole = features(folder)
    (folder / "1.jpg").write_bytes((folder / "1.jpg").read_bytes()[:-150])
    (folder / "4.jpg").write_bytes(b"")
    found = features(folder)
    assert sorted(problem.file[-5:] for problem in found.problems) == ["1.jpg", "4.jpg"]
    assert [photo.name for photo in found.photos] == ["0.jpg", "2.jpg", "3.jpg", "5.jpg"]
    np.testing.assert_array_equal(found.blocks["features"], whole.blocks["features"][[0, 2, 3, 5]])


@pytest.mark.parametrize("turn", [0, 90])
def test_the_odd_tile_of_a_panorama_outweighs_the_rest(tmp_path, monkeypatch, turn):
    panorama = Image.new("RGB", (128, 32), (64, 192, 64))
    panorama.paste((192, 64, 64), (0, 0, 32, 32))
    panorama.rotate(turn, expand=True).save(tmp_path / "a.png")
    monkeypatch.setattr(ToyBackbone, "max_tiles", 6)
    photos = read_collection(tmp_path).photos
    [new], [old] = (
        extract(photos, ToyBackbone(use_profile=x)).blocks["features"] for x in (True, False)
    )
    # Red is 1 in one tile and -1 in three, so -0.5 in the whole. The odd tile is three times as
    # far from their mean, which gives it 81 times the weight.
    assert new[0] / old[0] == pytest.approx((-0.5 + 2 * (81 - 3) / 84) / 3 / -0.5, abs=0.05)
