import numpy as np
import pytest

from metaclassify.collection.photos import Context, Photo
from metaclassify.neighbours.events import in_known_event
from metaclassify.neighbours.photoset import PhotoSet
from metaclassify.semantics.tagsets import TagSets
from metaclassify.training.splits import assign_splits

EVENTS = np.repeat(np.arange(40), 15)
PHOTOS = [Photo("", "", context=Context(time=1e9 + event * 1e6)) for event in EVENTS]


def splits_for(events, seed):
    rng = np.random.default_rng(seed)
    ids = np.array([rng.bytes(16).hex() for _ in EVENTS], "S32")
    photoset = PhotoSet(ids, np.zeros((600, 1)), TagSets.of([()] * 600))
    truth = np.column_stack([rng.random(600) < 0.3, EVENTS == 7]).astype(np.int8)
    return assign_splits(PHOTOS, photoset, truth, np.arange(600), seed, True, events)


@pytest.mark.parametrize("seed", range(8))
def test_new_events_are_held_out_whole_but_never_a_labels_only_one(seed):
    splits = splits_for("new", seed)
    assert 45 <= (splits == "test").sum() <= 135
    assert set(EVENTS[splits == "test"]).isdisjoint([7, *EVENTS[splits == "train"]])


def test_known_events_lend_single_photos():
    splits = splits_for("known", 0)
    test, train = ([PHOTOS[row] for row in np.flatnonzero(splits == x)] for x in ("test", "train"))
    assert in_known_event(test, train).all()
    assert not in_known_event(PHOTOS[:15], PHOTOS[15:]).any()
    assert in_known_event([Photo("", "")], [Photo("", "")]) is None
