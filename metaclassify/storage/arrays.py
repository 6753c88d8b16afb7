"""Matrices that are too large for memory, and are kept in files."""

import mmap
import os
import shutil
import tempfile
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import DTypeLike

from metaclassify.errors import OutputError
from metaclassify.parallel import slices
from metaclassify.storage.folders import cache_folder

MAX_BYTES_IN_MEMORY = 2**28 if hasattr(os, "preadv") else np.inf  # Windows lacks these calls.
_MAX_BYTES_TOUCHED = 2**26


class _Pages(mmap.mmap):
    """A mapped file, with a count of the bytes that were handed out since it was last released."""

    file: IO[bytes]
    address: int
    touched = 0

    def touch(self, size: int) -> None:
        if self.touched > _MAX_BYTES_TOUCHED:
            self.madvise(mmap.MADV_DONTNEED)  # The file keeps what was written.
            self.touched = 0
        self.touched += size

    def __del__(self) -> None:
        self.file.close()


class MappedArray(np.ndarray):
    """A matrix in a file, of which little stays in memory if it is indexed in parts.

    A ``numpy.memmap`` keeps every page that it has touched, until the whole file is in memory.
    """

    _pages: _Pages | None = None

    def __array_finalize__(self, source: Any) -> None:
        pages = getattr(source, "_pages", None)
        self._pages = pages if pages and np.may_share_memory(self, source) else None

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else np.asarray(array)

    def __getitem__(self, index: Any) -> Any:
        if self._pages and self._is_list_of_rows(index):
            return self._read(self._pages, index)
        part = super().__getitem__(index)
        if self._pages:
            self._pages.touch(part.nbytes)
        return part

    def __setitem__(self, index: Any, values: Any) -> None:
        if self._pages:
            self._pages.touch(np.size(values) * self.itemsize)
        super().__setitem__(index, values)

    def _is_list_of_rows(self, index: Any) -> bool:
        has_whole_rows = self.ndim == 2 and self.strides[1] == self.itemsize
        return has_whole_rows and isinstance(index, np.ndarray) and index.dtype.kind == "i"

    def _read(self, pages: _Pages, rows: np.ndarray) -> np.ndarray:
        """Reading a scattered row takes an eighth of the time of mapping the pages around it."""
        if rows.size and not -len(self) <= rows.min() <= rows.max() < len(self):
            raise IndexError(f"a row is out of bounds for {len(self)} rows")
        found = np.empty((rows.size, self.shape[1]), self.dtype)
        first, file = self.ctypes.data - pages.address, pages.file.fileno()
        starts = first + rows.ravel().astype(np.int64) % len(self) * self.strides[0]
        for row, start in zip(found, starts.tolist(), strict=True):
            os.preadv(file, [row], start)
        return found.reshape(*rows.shape, self.shape[1])


def new_array(shape: tuple[int, int], dtype: DTypeLike) -> np.ndarray:
    """Zeros: in memory, or when they are many, mapped from a file that deletes itself."""
    size = shape[0] * shape[1] * np.dtype(dtype).itemsize
    if size <= MAX_BYTES_IN_MEMORY:
        return np.zeros(shape, dtype)
    # A mapped file that outgrows its disk kills the process, with no error to catch.
    if shutil.disk_usage(cache_folder()).free < size:
        raise OutputError(
            f"{cache_folder()}: needs {size / 2**30:.1f} GB free; "
            "make room, or move it with METACLASSIFY_CACHE"
        )
    file = tempfile.TemporaryFile(dir=cache_folder())  # noqa: SIM115
    file.truncate(size)
    return _mapped(file, mmap.ACCESS_WRITE, shape, dtype)


def open_npy(path: Path) -> np.ndarray:
    """A ``.npy`` file's array, mapped for reading."""
    array = np.lib.format.open_memmap(path, mode="r")
    if array.nbytes <= MAX_BYTES_IN_MEMORY or not array.flags.c_contiguous:
        return array
    return _mapped(path.open("rb"), mmap.ACCESS_READ, array.shape, array.dtype, array.offset)


def copy_rows(array: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """``array[rows]``, without ever holding many of them in memory."""
    if len(rows) <= 8192:
        return np.asarray(array[rows])
    copy = new_array((len(rows), array.shape[1]), array.dtype)
    for part in slices(len(rows), 8192):
        copy[part] = array[rows[part]]
    return copy


def _mapped(
    file: IO[bytes], access: int, shape: tuple[int, ...], dtype: DTypeLike, offset: int = 0
) -> MappedArray:
    pages = _Pages(file.fileno(), 0, access=access)
    pages.file = file
    array = MappedArray(shape, dtype, pages, offset)
    array._pages, pages.address = pages, array.ctypes.data - offset
    return array
