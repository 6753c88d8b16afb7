"""From a table to its photos."""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from metaclassify.collection.context.fields import ALBUMS, PEOPLE, field_name, is_context_column
from metaclassify.collection.in_memory import is_photo_content, photo_in_memory
from metaclassify.collection.join import united
from metaclassify.collection.locate import locate
from metaclassify.collection.options import ReadOptions, split_named
from metaclassify.collection.own_keywords import with_own_keywords
from metaclassify.collection.photos import SPLITS, Collection, Photo, count_tagged
from metaclassify.collection.tables import flags
from metaclassify.collection.tables.cells import as_list, cell_text, items
from metaclassify.collection.tables.columns import IMAGE_NAMES, find_columns, is_one_tag
from metaclassify.collection.tables.exports import as_plain_table, open_images_names
from metaclassify.collection.tables.flags import Statement, Words
from metaclassify.collection.tables.frames import frame_records
from metaclassify.collection.tables.loaded import LoadedTable
from metaclassify.collection.tables.rows import HeaderError, Table, open_table
from metaclassify.collection.tables.words import labels_in, words_in
from metaclassify.collection.walk import is_photo
from metaclassify.errors import InputError
from metaclassify.keywords.limits import MAX_TAGS
from metaclassify.keywords.spelling import distinct

_OPEN_IMAGES_ID = re.compile(r"/[mg]/\w+")


def read(source: Path, options: ReadOptions) -> Collection:
    return _with_keywords(read_listed(source, options), options)


def read_frame(frame: Any, options: ReadOptions) -> Collection:
    """A DataFrame's paths start from the working folder, unless the options give another."""
    table = Table.of(Path("DataFrame"), *frame_records(frame))
    return _with_keywords(_listed(table, options), options)


def _with_keywords(listed: Collection, options: ReadOptions) -> Collection:
    return with_own_keywords(listed) if options.needs_files and options.reads_metadata else listed


def read_listed(path: Path, options: ReadOptions) -> Collection:
    """The photos as the table alone describes them."""
    keys = [options.image_column] if options.image_column else IMAGE_NAMES
    try:
        return _listed(open_table(path, keys), options)
    except HeaderError as error:
        raise InputError(f"{error}, or name the photos' column with --image-column") from error


def _listed(table: Table, options: ReadOptions) -> Collection:
    table, options = as_plain_table(table, options)
    loaded = LoadedTable(table)
    if not loaded:
        raise InputError(f"{table.path}: has no rows; list the photos in it")
    reader = _PhotoTable(loaded, options)
    photos, last_rows = reader.photos(), []
    if groups := reader.rows_to_join(photos):
        photos = [replace(united(rows), row=place) for place, rows in enumerate(groups)]
        last_rows = [rows[-1].row for rows in groups]
    tag_sources = count_tagged(photos, "table")
    return Collection(table.path, photos, tag_sources=tag_sources, table_rows=tuple(last_rows))


class _PhotoTable:
    """Works out a table's conventions, and then turns its rows into photos."""

    def __init__(self, table: LoadedTable, options: ReadOptions) -> None:
        self._table, self._options = table, options
        self._columns = columns = find_columns(table, options)
        pictures = table.parsed(columns.image, _name_and_content)
        self._contents = {row: x for row, (_, x) in enumerate(pictures) if x is not None}
        self._names = [name or f"photo {row + 1}" for row, (name, _) in enumerate(pictures)]
        self._has_bare_ids = not self._contents and not any(
            is_photo(name) or "://" in name or "?" in name for name in self._names[:100]
        )
        # With precomputed features, even the plain table may name its rows as it likes.
        is_plain = columns.image == "image" and not options.needs_files
        self._kaggle = self._has_bare_ids and not is_plain and not columns.confidence

    def photos(self) -> list[Photo]:
        table, column = self._table, self._columns.split
        splits = table.parsed(column, _split) if column else [None] * len(table)
        statements, tags, metadata = self._statements(), self._tags(), self._metadata()
        photos = []
        for row, (name, path) in enumerate(zip(self._names, self._paths(), strict=True)):
            labels, absent = (None, None) if splits[row] == "unlabelled" else statements[row]
            others = {column: cells[row] for column, cells in metadata.items()} or None
            photos.append(
                Photo(name, path, tags[row], labels, splits[row], row, others, absent=absent)
            )
        return photos

    def _paths(self) -> list[str]:
        path, images = self._table.path, self._options.images
        folders = [Path(images)] if images else _usual_folders(path)
        on_disk = [name for row, name in enumerate(self._names) if row not in self._contents]
        try:
            paths = iter(locate(path, on_disk, folders, self._options) if on_disk else ())
        except InputError as error:
            if others := [
                c for c in map(self._table.column, IMAGE_NAMES) if c in self._columns.others
            ]:
                raise InputError(f"{error}, or try --image-column {others[0]!r}") from error
            raise
        return [
            photo_in_memory(self._contents[row], name).path
            if row in self._contents
            else next(paths)
            for row, name in enumerate(self._names)
        ]

    def _tags(self) -> list[Words]:
        lists = [
            words_in(self._table, column, self._options.separator, kaggle=self._kaggle)
            for column in self._columns.tags
        ]
        cells = _side_by_side(lists, len(self._table))
        if self._columns.confidence and not self._columns.labels:
            judged = flags.with_confidences(
                self._table, self._columns.confidence, cells, is_long=True
            )
            cells = [present for present, _ in judged]
        tags = [words or () for words in cells]
        for row, words in enumerate(tags):
            if len(words) > MAX_TAGS:
                raise InputError(
                    f"{self._table.place(row)}: {len(words):,} tags; "
                    f"keep at most {MAX_TAGS:,} for a photo"
                )
        return tags

    def _statements(self) -> list[Statement]:
        table, columns = self._table, self._columns
        if len(columns.labels) == 1 and (vectors := flags.from_vectors(table, columns.labels[0])):
            return vectors
        if columns.flags and not columns.labels:
            return flags.from_flag_columns(table, columns.flags)
        if columns.flags:
            raise InputError(
                f"{table.path}: column {columns.flags[0]!r} holds 0 and 1, and "
                f"{columns.labels[0]!r} names labels; give --labels-column for one kind only"
            )
        labels = _side_by_side(list(map(self._labels, columns.labels)), len(table))
        if columns.confidence and columns.labels:
            is_long = len(set(self._names)) < len(table)
            return flags.with_confidences(table, columns.confidence, labels, is_long)
        absent = self._labels(columns.absent) if columns.absent else [None] * len(table)
        return [(yes or () if no else yes, no) for yes, no in zip(labels, absent, strict=True)]

    def _labels(self, column: str) -> list[Words | None]:
        cells = labels_in(self._table, column, self._options.separator, kaggle=self._kaggle)
        if not any(_OPEN_IMAGES_ID.fullmatch(words[0]) for words in cells[:100] if words):
            return cells
        names = open_images_names(self._table.path)
        named = {words: words and distinct(names.get(x, x) for x in words) for words in set(cells)}
        return [named[words] for words in cells]

    def _metadata(self) -> dict[str, list[Words]]:
        return {
            column: self._table.parsed(column, _whole if _is_one_text(column) else _list_items)
            for column in self._columns.others
        }

    def rows_to_join(self, photos: list[Photo]) -> list[list[Photo]]:
        """Each photo's rows, if the table has a row for each label, object or tag."""
        names = [n if n in self._contents else _normal(name) for n, name in enumerate(self._names)]
        if len(set(names)) == len(names):
            return []
        has_tag_rows = any(map(is_one_tag, self._columns.tags))
        groups = defaultdict(list)
        for name, photo in zip(names, photos, strict=True):
            groups[name, photo.split, None if has_tag_rows else photo.tags].append(photo)
        has_boxes = self._table.column("xmin", "bbox") is not None
        return list(groups.values()) if has_boxes or any(map(_differ, groups.values())) else []


def _differ(rows: list[Photo]) -> bool:
    return len({(photo.tags, photo.labels, photo.absent) for photo in rows}) > 1


def _normal(name: str) -> str:
    return posixpath.normpath(name.replace("\\", "/"))


def _usual_folders(table: Path) -> list[Path]:
    """The table's own folder, and then where Kaggle, COCO and Open Images keep the photos."""
    words = re.split("[-_]", table.stem)
    names = (table.stem, f"{table.stem}_images", f"{table.stem}-jpg", "images", "data")
    folders = [table.parent, *(table.parent / name for name in (*names, *words))]
    if (parent := table.absolute().parent).name == "annotations":
        folders += [parent.parent / name for name in (words[-1], f"images/{words[-1]}", "images")]
    return folders


def _name_and_content(cell: Any) -> tuple[str, Any]:
    """A path, a picture in memory, or Hugging Face's ``{"path": ..., "bytes": ...}``."""
    name, content = cell, None
    if isinstance(cell, dict) and not {"path", "bytes"}.isdisjoint(cell):
        name, content = cell.get("path"), cell.get("bytes")
    elif not isinstance(cell, str) and is_photo_content(cell):
        name, content = None, cell
    if not isinstance(name, str | int | float | os.PathLike | None):
        raise ValueError("is not one photo; give each photo a row with its path")
    name = name.strip() if isinstance(name, str) else cell_text(name)
    if not name and content is None:
        raise ValueError("names no photo; fill or remove the row")
    return name, content


def _split(cell: Any) -> str | None:
    name = cell_text(cell)
    if name and not split_named(name) and name.casefold() not in flags.MISSING_WORDS:
        raise ValueError(f"is an unknown split; use one of {', '.join(SPLITS)}")
    return split_named(name)


def _side_by_side(columns: Sequence[list[Words | None]], count: int) -> list[Words | None]:
    """Each row's words from all of these columns, or ``None`` where all of its cells are null."""
    if len(columns) < 2:
        return columns[0] if columns else [None] * count
    return [
        None if set(cells) == {None} else distinct(x for words in cells for x in words or ())
        for cells in zip(*columns, strict=True)
    ]


def _is_one_text(column: str) -> bool:
    """A caption or a position may hold a semicolon, and is no list."""
    return is_context_column(column) and field_name(column) not in {*ALBUMS, *PEOPLE}


def _whole(cell: Any) -> Words:
    return distinct(map(flags.exact_text, _words_only(cell if isinstance(cell, list) else [cell])))


def _list_items(cell: Any) -> Words:
    parts = as_list(cell)
    return items(cell if parts is None else _words_only(parts))


def _words_only(parts: list[Any]) -> list[Any]:
    """Not masks, boxes or embeddings, on which no neighbours could be found."""
    is_vector = len(parts) > 2 and isinstance(parts[0], float)
    return [] if is_vector else [x for x in parts if isinstance(x, str | int | float)]
