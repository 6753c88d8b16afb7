import pickle
import sys
from pathlib import Path

import numpy as np
import pytest

from metaclassify.storage import arrays

WHOLE = np.random.default_rng(0).standard_normal((50, 6)).astype(np.float32)
INDEXES = [
    np.array([7, 0, 49, 7, -1]),
    np.array([[1, 2], [3, -50]], np.int32),
    np.array([], int),
    np.arange(50) % 3 == 0,
    slice(3, 40, 2),
    (np.array([4, 2]), 1),
    5,
]


@pytest.fixture(params=["new", "npy"])
def mapped(request, monkeypatch, tmp_path):
    monkeypatch.setattr(arrays, "MAX_BYTES_IN_MEMORY", 0)
    monkeypatch.setattr(arrays, "_MAX_BYTES_TOUCHED", 0)
    if request.param == "npy":
        np.save(tmp_path / "whole.npy", WHOLE)
        return arrays.open_npy(tmp_path / "whole.npy")
    array = arrays.new_array(WHOLE.shape, np.float32)
    for row, values in enumerate(WHOLE):
        array[row] = values
    return array


@pytest.mark.parametrize("view", [np.s_[:], np.s_[:, 2:5], np.s_[::-1], np.s_[:, ::2]])
def test_a_mapped_array_is_indexed_as_any_other(mapped, view):
    assert isinstance(mapped, arrays.MappedArray)
    for index in INDEXES:
        assert np.array_equal(mapped[view][index], WHOLE[view][index])
    with pytest.raises(IndexError):
        mapped[view][np.array([50])]


def test_what_is_made_from_it_does_not_read_the_file(mapped):
    rows = np.array([3, 1])
    for made in (mapped.copy(), mapped.astype(float), pickle.loads(pickle.dumps(mapped))):
        made *= 2
        assert np.array_equal(made[rows], 2 * WHOLE[rows])


@pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's count of pages")
def test_little_of_it_stays_in_memory(monkeypatch):
    def mapped_pages():
        return int(Path("/proc/self/statm").read_text().split()[2])

    monkeypatch.setattr(arrays, "MAX_BYTES_IN_MEMORY", 0)
    monkeypatch.setattr(arrays, "_MAX_BYTES_TOUCHED", 2**20)
    before, array = mapped_pages(), arrays.new_array((8192, 1024), np.float32)
    for start in range(0, 8192, 256):
        array[start : start + 256] = np.ones((256, 1024))
    assert sum(array[start : start + 256].sum() for start in range(0, 8192, 256)) == array.size
    assert mapped_pages() - before < 8192 / 4
