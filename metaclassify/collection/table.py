"""A table with a row for each photo."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from metaclassify.collection.cells import SEMICOLON, find_separator, is_nested, items
from metaclassify.collection.columns import SPLIT_NAMES, USUAL_NAMES, find_columns, is_set
from metaclassify.collection.locate import Locator, first_with_photos
from metaclassify.collection.options import ReadOptions
from metaclassify.collection.own_keywords import with_own_keywords
from metaclassify.collection.photos import SPLITS, Collection, Photo, count_tagged
from metaclassify.collection.rows import HeaderError, Table, read_table
from metaclassify.collection.walk import is_photo
from metaclassify.errors import InputError
from metaclassify.keywords.limits import MAX_TAGS
from metaclassify.keywords.spelling import distinct, fold


def read(source: Path, options: ReadOptions) -> Collection:
    photos = read_photos(source, options)
    collection = Collection(source, photos, tag_sources=count_tagged(photos, "table"))
    return with_own_keywords(collection) if options.needs_files else collection


def read_photos(path: Path, options: ReadOptions, split: str | None = None) -> list[Photo]:
    """The photos as the table alone describes them; ``split`` is for rows that state none."""
    try:
        keys = [options.image_column] if options.image_column else USUAL_NAMES["image"]
        table = read_table(path, keys)
    except HeaderError as error:
        raise InputError(f"{error}, or name the photos' column with --image-column") from error
    if next(iter(table), None) is None:
        raise InputError(f"{path}: has no rows; list the photos in it")
    photos = list(_PhotoTable(table, options, split))
    return _gather_labels(photos) if options.needs_files else photos


def _gather_labels(photos: list[Photo]) -> list[Photo]:
    """A table with one label on each row repeats a photo for each of its labels: join those."""
    if any(len(photo.labels or ()) > 1 for photo in photos):
        return photos
    groups = defaultdict(list)
    for photo in photos:
        groups[photo.path, photo.split, photo.tags].append(photo)
    joined = [
        replace(rows[0], labels=distinct(label for row in rows for label in row.labels or ()))
        if rows[1:] and any(row.labels for row in rows)
        else rows[0]
        for rows in groups.values()
    ]
    return joined if any(len(photo.labels or ()) > 1 for photo in joined) else photos


class _PhotoTable:
    """Works out a table's conventions, and then turns its rows into photos."""

    def __init__(self, table: Table, options: ReadOptions, split: str | None) -> None:
        self._table, self._options, self._default_split = table, options, split
        self._columns = find_columns(table, options)
        self._has_bare_ids = not any(map(is_photo, islice(self._names(), 100)))
        self._tag_separator = self._separator(self._columns.tags)
        self._label_separator = self._separator(self._columns.labels)
        self._locator = self._find_photos()

    def __iter__(self) -> Iterator[Photo]:
        for index, (line, row) in enumerate(self._table):
            try:
                yield self._photo(index, row)
            except ValueError as error:
                raise InputError(f"{self._table.path}, line {line}: {error}") from error

    def _names(self) -> Iterator[str]:
        return filter(None, (_text(row, self._columns.image) for _, row in self._table))

    def _separator(self, column: str | None) -> str:
        if self._options.separator or column is None:
            return self._options.separator or SEMICOLON
        # With precomputed features, even the plain table may name its rows as it likes.
        is_plain = self._columns.image == "image" and not self._options.needs_files
        kaggle = self._has_bare_ids and not is_plain
        return find_separator(self._table, column, kaggle=kaggle)

    def _find_photos(self) -> Locator:
        path, images = self._table.path, self._options.images
        folders = [Path(images) if images else path.parent]
        if self._has_bare_ids and not images:
            beside = (path.stem, f"{path.stem}_images", f"{path.stem}-jpg", "images")
            folders += map(path.with_name, beside)
        return first_with_photos(path, folders, self._names, self._options.needs_files)

    def _photo(self, index: int, row: dict[str, Any]) -> Photo:
        name = _text(row, self._columns.image)
        if not name:
            raise ValueError(f"no photo in column {self._columns.image!r}; fill or remove the row")
        split = self._split(row)
        return Photo(
            name=name,
            path=self._locator.path_of(name),
            tags=self._tags(row),
            labels=None if split == "unlabelled" else self._labels(row),
            split=split,
            row=index,
            metadata={column: items(row.get(column)) for column in self._columns.others} or None,
        )

    def _tags(self, row: dict[str, Any]) -> tuple[str, ...]:
        tags = _words(row, self._columns.tags, self._tag_separator) or ()
        if len(tags) > MAX_TAGS:
            raise ValueError(f"{len(tags):,} tags; keep at most {MAX_TAGS:,} for a photo")
        return tags

    def _labels(self, row: dict[str, Any]) -> tuple[str, ...] | None:
        if self._columns.flags:
            return tuple(label for label in self._columns.flags if is_set(row.get(label)))
        return _words(row, self._columns.labels, self._label_separator)

    def _split(self, row: dict[str, Any]) -> str | None:
        name = _text(row, self._columns.split)
        if name and fold(name) not in SPLIT_NAMES:
            raise ValueError(f"unknown split {name!r}; use one of {', '.join(SPLITS)}")
        return SPLIT_NAMES[fold(name)] if name else self._default_split


def _words(row: dict[str, Any], column: str | None, separator: str) -> tuple[str, ...] | None:
    cell = row.get(column) if column else None
    if not isinstance(cell, str) and is_nested(cell):
        raise ValueError(f"{column!r} holds nested values; make it a list of strings")
    return None if cell is None else items(cell, separator)


def _text(row: dict[str, Any], column: str | None) -> str:
    cell = row.get(column) if column else None
    return "" if cell is None else str(cell).strip()
