import h5py
import numpy as np
import pytest

from metaclassify.collection import Photo
from metaclassify.errors import InputError
from metaclassify.features.precomputed import open_matrix, precomputed

MATRIX = np.arange(12.0).reshape(4, 3)
PHOTOS = [Photo(f"p{row}", "", row=row) for row in range(4)]


def test_both_formats_give_the_same_rows_and_identities(tmp_path):
    np.save(tmp_path / "f.npy", MATRIX)
    with h5py.File(tmp_path / "f.h5", "w") as file:
        file["anything"] = np.float32(MATRIX)
    first, second = (
        precomputed(PHOTOS[1::2], open_matrix(tmp_path / x, 4)) for x in ("f.npy", "f.h5")
    )
    assert (
        first.blocks["features"].tolist()
        == second.blocks["features"].tolist()
        == [[3, 4, 5], [9, 10, 11]]
    )
    assert first.ids == second.ids
    assert len(set(first.ids)) == 2


def test_a_row_that_is_not_finite_is_named_and_skipped():
    found = precomputed(PHOTOS, np.where(MATRIX == 7, np.nan, MATRIX))
    assert [problem.file for problem in found.problems] == ["p2"]
    assert found.blocks["features"][:, 0].tolist() == [0, 3, 9]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (MATRIX[:3], "3 rows for 4 photos"),
        (MATRIX[0], "a matrix"),
        (np.array([{}]), "not a readable"),
    ],
)
def test_the_wrong_matrix_is_refused(tmp_path, content, cause):
    np.save(tmp_path / "f.npy", content)
    with pytest.raises(InputError, match=cause):
        open_matrix(tmp_path / "f.npy", 4)
