"""MIRFLICKR-25K as distributed: a photo and a file of tags for each number, and label lists."""

import re
from collections import defaultdict
from pathlib import Path

from metaclassify.collection.file_cache import read_small_files
from metaclassify.collection.locate import find_path, locate
from metaclassify.collection.options import ReadOptions, column_names
from metaclassify.collection.photos import Collection, Photo, count_tagged
from metaclassify.collection.tables.rows import MAX_TABLE_BYTES
from metaclassify.collection.walk import names_in
from metaclassify.errors import InputError, Problem, SettingsError
from metaclassify.keywords.spelling import distinct
from metaclassify.storage import read_text

_ANNOTATIONS = "mirflickr25k_annotations_v080"
_STRICT = "r1"


def recognises(source: Path) -> bool:
    return _photo_folder(source) is not None


def read(source: Path, options: ReadOptions) -> Collection:
    """The photos in the order of their numbers, with no split."""
    home = _photo_folder(source) or source
    tag_files = _numbered(home / "meta" / "tags", r"tags(\d+)\.txt")
    numbers = sorted(tag_files.keys() | _numbered(home, r"im(\d+)\.jpg").keys())
    files = [f"im{number}.jpg" for number in numbers]
    paths = locate(source, files, [Path(options.images or home)], options)
    found = list(read_small_files("mirflickr", list(tag_files.values()), _tags))
    tags = {n: tuple(x) for n, x in zip(tag_files, found, strict=True) if isinstance(x, list)}
    labels = _labels(home, column_names(options.labels_column))
    prefix = "" if home == source else f"{home.name}/"
    photos = [
        Photo(
            name=prefix + file,
            path=paths[row],
            tags=tags.get(number, ()),
            labels=tuple(labels.get(number, ())) if labels else None,
            row=row,
        )
        for row, (number, file) in enumerate(zip(numbers, files, strict=True))
    ]
    problems = [x for x in found if isinstance(x, Problem)]
    return Collection(source, photos, problems, count_tagged(photos, "MIRFLICKR"))


def _photo_folder(source: Path) -> Path | None:
    """The source may be the distribution's root, or the folder of photos in it."""
    homes = (source / "mirflickr", source)
    return next((home for home in homes if any(home.glob("meta/tags/tags*.txt"))), None)


def _numbered(folder: Path, pattern: str) -> dict[int, str]:
    matches = (re.fullmatch(pattern, name) for name in names_in(str(folder)))
    return {int(match[1]): f"{folder}/{match[0]}" for match in matches if match}


def _tags(text: str) -> tuple[str, ...]:
    return distinct(text.split("\n"))


def _labels(home: Path, choice: list[str]) -> dict[int, list[str]]:
    """Each number's labels. The choice ``r1`` takes a label's stricter list, where it has one."""
    if choice not in ([], [_STRICT]):
        raise SettingsError(
            f"--labels-column: MIRFLICKR has only {_STRICT!r}, its stricter labels; "
            "give that, or leave the option out"
        )
    folder = find_path(home.absolute().parent, _ANNOTATIONS) or find_path(home, _ANNOTATIONS)
    labels = defaultdict(list)
    for file in sorted(folder.glob("[!.]*.txt")) if folder else ():
        if file.stem.lower() == "readme" or file.stem.endswith(f"_{_STRICT}"):
            continue
        strict = file.with_stem(f"{file.stem}_{_STRICT}")
        for number in _numbers_in(strict if choice and strict.exists() else file):
            labels[number].append(file.stem)
    return labels


def _numbers_in(file: Path) -> set[int]:
    try:
        return set(map(int, read_text(file, MAX_TABLE_BYTES).split()))
    except ValueError as error:
        raise InputError(f"{file}: not a list of photo numbers; move it elsewhere") from error
