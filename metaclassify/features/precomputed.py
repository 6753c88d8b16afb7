"""Features that the user computed: a ``.npy`` or ``.h5`` matrix with a row for each photo."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import xxhash

from metaclassify.collection import Photo
from metaclassify.errors import InputError, Problem
from metaclassify.features.extract import Features, only
from metaclassify.parallel import slices
from metaclassify.storage import StrPath
from metaclassify.storage.arrays import copy_rows, new_array, open_npy

_BATCH_SIZE = 8192


def open_matrix(
    features: StrPath | np.ndarray, rows: int, table_rows: Sequence[int] = ()
) -> np.ndarray:
    """An array, or a file's matrix, mapped and not read. It must have its source's ``rows``.

    Where a table repeats photos, a matrix with a row for each of the table's rows does too.
    """
    file = "features" if isinstance(features, np.ndarray) else features
    matrix = features if isinstance(features, np.ndarray) else _open_file(Path(features))
    if matrix.ndim != 2 or matrix.dtype.kind not in "fiub" or not matrix.shape[1]:
        raise InputError(f"{file}: holds {matrix.dtype} {matrix.shape}; save a matrix of numbers")
    if table_rows and len(matrix) == max(table_rows) + 1:
        matrix = copy_rows(matrix, np.array(table_rows))
    if len(matrix) != rows:
        raise InputError(
            f"{file}: has {len(matrix):,} rows for {rows:,} photos; give one row for each, in order"
        )
    return matrix


def precomputed(photos: Sequence[Photo], matrix: np.ndarray) -> Features:
    """Each photo's row of ``matrix``, which also gives the photo its identity."""
    rows = np.array([photo.row for photo in photos], int)
    in_place = matrix.dtype == np.float32 and np.array_equal(rows, np.arange(len(matrix)))
    vectors = matrix if in_place else new_array((len(rows), matrix.shape[1]), np.float32)
    ids: list[str] = []
    finite = np.zeros(len(rows), bool)
    for part in slices(len(rows), _BATCH_SIZE):
        block = np.ascontiguousarray(matrix[part if in_place else rows[part]], np.float32)
        ids += map(xxhash.xxh3_128_hexdigest, block)
        finite[part] = np.isfinite(block).all(axis=1)
        if not in_place:
            vectors[part] = block
    problems = [
        Problem(photos[r].name, "its features are not finite")
        for r in np.flatnonzero(~finite).tolist()
    ]
    return only(Features(list(photos), ids, {"features": vectors}, problems), finite)


def spread_out(vectors: np.ndarray, photos: Sequence[Photo], rows: int) -> np.ndarray:
    """A matrix for `precomputed`, with a row of NaN for each photo that could not be read."""
    matrix = new_array((rows, vectors.shape[1]), vectors.dtype)
    matrix[:] = np.nan
    matrix[[photo.row for photo in photos]] = vectors
    return matrix


def _open_file(file: Path) -> np.ndarray:
    try:
        if file.suffix.lower() in (".h5", ".hdf5"):
            return _read_hdf5(file)
        return open_npy(file)
    except (OSError, ValueError, EOFError) as error:
        raise InputError(
            f"{file}: not a readable .npy or .h5 matrix ({error}); save one with numpy.save"
        ) from error


def _read_hdf5(file: Path) -> np.ndarray:
    import h5py

    with h5py.File(file, "r") as content:
        names = [name for name, item in content.items() if getattr(item, "ndim", 0) == 2]
        if "features" not in names and len(names) != 1:
            raise InputError(f"{file}: has {len(names)} matrices; name the right one 'features'")
        dataset = content["features" if "features" in names else names[0]]
        matrix = new_array(dataset.shape, np.float32)
        for part in slices(len(matrix), _BATCH_SIZE):
            matrix[part] = dataset[part]
    return matrix
