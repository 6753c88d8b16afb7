"""NUS-WIDE as distributed. Its files align by row, and some Flickr ids repeat."""

import posixpath
import sys
from collections import defaultdict
from pathlib import Path

from metaclassify.collection.locate import find_path, locate
from metaclassify.collection.options import ReadOptions
from metaclassify.collection.photos import Collection, Photo, count_tagged
from metaclassify.collection.tables.rows import MAX_TABLE_BYTES
from metaclassify.errors import InputError
from metaclassify.keywords.spelling import distinct
from metaclassify.storage import read_text

_IMAGE_LIST = "ImageList/Imagelist.txt"
_CONCEPTS = ("Concepts81.txt", "ConceptsList/Concepts81.txt", "NUS_WID_Tags/Concepts81.txt")


def recognises(source: Path) -> bool:
    return source.is_dir() and find_path(source, _IMAGE_LIST) is not None


def read(source: Path, options: ReadOptions) -> Collection:
    """A photo for each row of the image list, with the official split."""
    names = _names(_needed(source, _IMAGE_LIST))
    folder = Path(options.images or find_path(source, "Flickr") or source / "Flickr")
    paths = locate(source, names, [folder], options)
    rows_of = {split: _rows_of(source, split, names) for split in ("train", "test")}
    splits = {row: split for split, rows in rows_of.items() for row in rows}
    tags, labels = _tags(source, names), _labels(source, len(names), rows_of)
    prefix = "" if options.images else f"{folder.name}/"
    photos = [
        Photo(prefix + name, paths[row], tags[row], labels.get(row), splits.get(row), row)
        for row, name in enumerate(names)
    ]
    return Collection(source, photos, tag_sources=count_tagged(photos, "NUS-WIDE"))


def _needed(source: Path, *places: str) -> Path:
    if path := find_path(source, *places):
        return path
    raise InputError(f"{source / places[0]}: missing; unpack all of NUS-WIDE's archives here")


def _lines(file: Path) -> list[str]:
    # Not splitlines, which also breaks at characters that occur inside tags.
    return [line.strip() for line in read_text(file, MAX_TABLE_BYTES).rstrip().split("\n")]


def _aligned(file: Path, count: int) -> list[str]:
    lines = _lines(file)
    if len(lines) != count:
        raise InputError(f"{file}: {len(lines):,} rows for {count:,} photos; unpack it again")
    return lines


def _names(file: Path) -> list[str]:
    """Each photo's group and file. Some copies have ``C:\\ImageData\\Flickr`` before them."""
    return ["/".join(line.replace("\\", "/").split("/")[-2:]) for line in _lines(file)]


def _rows_of(source: Path, split: str, names: list[str]) -> list[int]:
    """Where each photo of a split's list stands in the whole list."""
    file = find_path(source, f"ImageList/{split}Imagelist.txt")
    if file is None:
        return []
    rows = defaultdict(list)
    for row, name in reversed(list(enumerate(names))):
        rows[name].append(row)
    try:
        return [rows[name].pop() for name in _names(file)]
    except IndexError as error:
        raise InputError(f"{file}: has photos that Imagelist.txt lacks; unpack it again") from error


def _tags(source: Path, names: list[str]) -> list[tuple[str, ...]]:
    file, tags = _needed(source, "NUS_WID_Tags/All_Tags.txt"), []
    for row, (name, line) in enumerate(zip(names, _aligned(file, len(names)), strict=True)):
        flickr_id, *words = line.split() or [""]
        if flickr_id not in posixpath.basename(name):
            raise InputError(f"{file}, line {row + 1}: not the tags of {name}; unpack it again")
        tags.append(tuple(map(sys.intern, distinct(words))))
    return tags


def _labels(source: Path, count: int, rows_of: dict[str, list[int]]) -> dict[int, tuple[str, ...]]:
    """Each row's labels, from the files for all rows or else from those for each split."""
    parts = {"AllLabels/Labels_{}.txt": list(range(count))}
    if not find_path(source, "Groundtruth/AllLabels") and all(rows_of.values()):
        parts = {f"TrainTestLabels/Labels_{{}}_{x.title()}.txt": rows_of[x] for x in rows_of}
    labels: dict[int, tuple[str, ...]] = {row: () for rows in parts.values() for row in rows}
    for concept in filter(None, _lines(_needed(source, *_CONCEPTS))):
        for pattern, rows in parts.items():
            flags = _aligned(_needed(source, f"Groundtruth/{pattern.format(concept)}"), len(rows))
            for row, flag in zip(rows, flags, strict=True):
                if flag == "1":  # One line of Labels_lake_Train.txt is -1130179, for 0.
                    labels[row] += (concept,)
    return labels
