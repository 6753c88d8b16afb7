from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components
from toy import photoset

from metaclassify.neighbours import copies
from metaclassify.neighbours.bank import bounded
from metaclassify.neighbours.cache import caching_neighbours
from metaclassify.neighbours.pool import Pool
from metaclassify.neighbours.protocols import pool_rows, uniform_hash


def test_neither_a_photo_nor_its_many_copies_are_its_neighbours():
    photos = photoset([["a", "b"]] * 30 + [["a"], ["b", "c"], ["z"]])
    photos.features[:30] = photos.features[0] + photos.features[:30] / 20
    rows, similarities = Pool(photos).nearest(photos, "id", 3)
    assert rows[:30].tolist() == [[30, 31, -1]] * 30
    assert similarities[0] == pytest.approx([1 / 2, 1 / 3, 0])
    assert rows[32].tolist() == [-1] * 3


@pytest.mark.parametrize("by", ["id", "text"])
def test_equal_tags_give_varied_neighbours_whatever_the_order(by):
    photos = photoset([["a", "b"]] * 2000, text=np.tile(np.float32([0.3, 0.7, 0.1]), (2000, 1)))
    rows = Pool(photos).nearest(photos, by, 6).rows
    assert len(np.unique(rows)) > 1900
    shuffled = photos.take(np.random.default_rng(0).permutation(2000))
    again = Pool(shuffled).nearest(photos.take(np.array([7])), by, 6).rows
    assert shuffled.ids[again[0]].tolist() == photos.ids[rows[7]].tolist()


def test_what_is_computed_of_neighbours_is_computed_once():
    pool, seen = Pool(photoset([["a"]] * 150)), []

    def doubled(features):
        seen.extend(map(bytes, features))
        return 2 * features

    for rows in np.random.default_rng(0).integers(150, size=(20, 3)):
        np.testing.assert_array_equal(pool.computed(doubled, rows), 2 * pool.photos.features[rows])
    assert len(seen) == len(set(seen))


def test_a_rough_export_is_known_by_its_equal_tags():
    photos = photoset(
        [["a", "b"], ["B", "a"], ["a"]], [[1, 0, 0], [0.92, 0.39, 0], [0.92, 0, 0.39]]
    )
    assert Pool(photos).nearest(photos, "id", 2).rows[0].tolist() == [2, -1]


def test_links_take_the_place_of_tags():
    photos = replace(photoset([["a"], ["a"], ["b"]]), links=photoset([["x"], ["y"], ["x"]]).tags)
    assert Pool(photos).nearest(photos, "id", 1).rows[:, 0].tolist() == [2, -1, 0]


def test_a_remembered_search_serves_only_the_same_question(cache):
    photos = photoset([["a"], ["a"], ["b"]])
    retagged = photos.retagged(photoset([["a"], ["b"], ["a"]]).tags)
    with caching_neighbours():
        answers = [Pool(x).nearest(x, "id", 1).rows[0, 0] for x in (photos, retagged, photos)]
    assert answers == [1, 2, 1]
    assert len(list((cache / "neighbours").iterdir())) == 2


@pytest.mark.parametrize("exact_up_to", [20_000, 100])
def test_copies_are_grouped(monkeypatch, exact_up_to):
    monkeypatch.setattr(copies, "EXACT_UP_TO", exact_up_to)
    photos = photoset([()] * 5000)
    photos.features[4900:] = photos.features[:100] + photos.features[4900:] / 20
    groups = copies.copy_groups(photos)
    assert (groups[:100] == groups[4900:]).all()
    assert len(set(groups)) == 4900


def test_a_long_burst_stays_whole_but_a_chain_through_unlike_photos_is_cut():
    photos = photoset([()] * 400)
    photos.features[:100] = photos.features[0] + photos.features[:100] / 10
    angles = np.linspace(0, np.pi, 16 * 2)
    photos.features[100:132] = 0
    photos.features[100:132, :2] = np.column_stack([np.cos(angles), np.sin(angles)])
    groups = copies.copy_groups(photos)
    assert len(set(groups[:100])) == 1
    assert groups[100] != groups[131]


def test_features_that_all_point_one_way_are_not_all_copies():
    features = photoset([()] * 50).features + 10
    photos = photoset([["a"]] * 50, features)
    assert (Pool(photos, copies.copy_similarity(features)).nearest(photos, "id", 6).rows >= 0).all()


def test_a_bounded_bank_keeps_the_rare_label_and_prefers_labelled_photos():
    seeds, truth = photoset([()] * 1000).seeds, np.zeros((1000, 2), np.int8)
    truth[:500, 0] = truth[17, 1] = 1
    truth[500:] = -1
    rows = bounded(seeds, truth, 40)
    assert (len(rows), 17 in rows, rows.max() < 500) == (40, True, True)


def test_each_protocol_has_its_pool():
    splits = np.repeat(["train", "val", "test"], [1800, 600, 600])
    hashes = uniform_hash(photoset([()] * 3000).seeds, 0)
    assert pool_rows("bank", "test", splits, hashes) is None
    assert len(pool_rows("whole", "test", splits, hashes)) == 3000
    assert pool_rows("closed", "val", splits, hashes).tolist() == list(range(1800, 2400))
    thirds = [pool_rows("disjoint", split, splits, hashes) for split in ("train", "val", "test")]
    assert sorted(np.concatenate(thirds)) == list(range(3000))
    assert all(900 < len(rows) < 1100 and len(set(splits[rows])) == 3 for rows in thirds)


def test_the_bound_on_cosines_loses_no_copy(monkeypatch):
    monkeypatch.setattr(copies, "_AXES", 8)
    random = np.random.default_rng(0)
    features = random.normal(size=(2500, 64)) * np.geomspace(1, 0.2, 64)
    features[2000:] = features[:500] + random.normal(0, 0.18, (500, 64))  # Around both bars.
    photos = photoset([("same",) if row % 2 else () for row in range(2500)], features)
    directions = features / np.linalg.norm(features, axis=1, keepdims=True)
    bars = np.where(np.outer(np.arange(2500) % 2, np.arange(2500) % 2), 0.9, 0.95)
    count, expected = connected_components(directions @ directions.T >= bars)
    groups = copies.copy_groups(photos)
    assert 2100 < count < 2400
    assert len(set(groups)) == len(set(zip(groups, expected, strict=True))) == count
