"""The forms of ``y`` that the estimator takes, as one matrix of yes, no and unknown."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress
from numbers import Real
from typing import Any, Literal

import numpy as np
from scipy import sparse

from metaclassify.collection.labels import NO, UNKNOWN, YES
from metaclassify.collection.tables.frames import is_data_frame
from metaclassify.errors import InputError, quoted
from metaclassify.keywords.spelling import distinct

Form = Literal["classes", "lists", "matrix"]


@dataclass(frozen=True)
class Targets:
    form: Form
    classes: np.ndarray
    values: np.ndarray
    """(photos, classes) of `YES`, `NO` and `UNKNOWN`."""

    @classmethod
    def of(cls, y: Any) -> Targets:
        """From one class for each photo, a list of labels for each, or a 0/1 matrix."""
        if sparse.issparse(y):
            y = y.toarray()
        if is_data_frame(y):
            if all(dtype.kind in "biuf" for dtype in y.dtypes):
                return _from_matrix(y.to_numpy(float, na_value=np.nan), np.array(list(y.columns)))
            y = y.squeeze(axis=1) if y.shape[1] == 1 else y.to_numpy()
        if not _is_list(y) or not len(rows := list(y)):
            raise InputError("y is no list; give each photo its class, its labels or a 0/1 row")
        if not any(map(_is_list, rows)):
            return _from_classes(rows)
        if _is_matrix(rows):
            return _from_matrix(np.array(rows, float), np.arange(len(rows[0])))
        return _from_lists(rows)

    @staticmethod
    def names_of(classes: np.ndarray) -> list[str]:
        """The model's label for each class."""
        names = distinct(map(str, classes.tolist()))
        if len(names) < len(classes):
            raise InputError("y has a blank label, or two that differ only in case; rename them")
        return list(names)

    def by_photo(self) -> Iterator[tuple[tuple[str, ...], tuple[str, ...]]]:
        """Each photo's labels that apply, and those that are known not to."""
        names = self.names_of(self.classes)
        for row in self.values:
            yield tuple(compress(names, row == YES)), tuple(compress(names, row == NO))


def _is_list(value: Any) -> bool:
    return np.iterable(value) and not isinstance(value, str | bytes)


def _is_missing(value: Any) -> bool:
    return value is None or (isinstance(value, Real) and value != value)


def _is_matrix(rows: list[Any]) -> bool:
    if not all(isinstance(row, np.ndarray | list | tuple) for row in rows):
        return False
    is_rectangle = len(set(map(len, rows))) == 1
    return is_rectangle and np.array(rows).dtype.kind in "biuf"


def _from_classes(rows: list[Any]) -> Targets:
    for value in rows:
        if isinstance(value, str) and ";" in value:
            raise InputError(f"y has {quoted(value)}; split each such cell into a list of labels")
    if any(map(_is_missing, rows)):
        raise InputError("y lacks a class for some photos; leave those out, or give lists")
    classes, places = np.unique(rows, return_inverse=True)
    if classes.dtype.kind == "f" and (classes % 1).any():
        raise InputError("y is continuous; give classes")
    return Targets("classes", classes, np.eye(len(classes), dtype=np.int8)[places])


def _from_lists(rows: list[Any]) -> Targets:
    """A missing list leaves all of its photo's labels unknown."""
    if not all(_is_list(row) or _is_missing(row) for row in rows):
        raise InputError("y mixes lists and single labels; give each photo a list")
    classes = np.unique([label for row in filter(_is_list, rows) for label in row])
    values = np.full((len(rows), len(classes)), UNKNOWN, np.int8)
    for line, row in zip(values, rows, strict=True):
        if _is_list(row):
            line[:] = np.isin(classes, list(row))
    return Targets("lists", classes, values)


def _from_matrix(matrix: np.ndarray, classes: np.ndarray) -> Targets:
    matrix = np.where(np.isnan(matrix), UNKNOWN, matrix)
    if matrix.ndim != 2 or not np.isin(matrix, (YES, NO, UNKNOWN)).all():
        raise InputError("y's matrix has other values than 1, 0 and -1 (unknown); use only those")
    return Targets("matrix", classes, matrix.astype(np.int8))
