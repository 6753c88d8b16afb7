"""A folder of photos, with the labels that its tables or the names of its subfolders give."""

import mimetypes
import os
import posixpath
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from pathlib import Path

from metaclassify.collection.flickr import with_flickr_export
from metaclassify.collection.images import is_image_file
from metaclassify.collection.options import ReadOptions, split_named
from metaclassify.collection.own_keywords import with_own_keywords
from metaclassify.collection.photos import Collection, Photo, count_tagged
from metaclassify.collection.tables.read import read_listed
from metaclassify.collection.walk import is_photo, list_files, names_in
from metaclassify.errors import InputError, some_of
from metaclassify.progress import log
from metaclassify.storage.protected import PACKAGE_SUFFIXES

# What Hugging Face and Roboflow keep among the photos.
_TABLES = frozenset(
    {"metadata.csv", "metadata.jsonl", "metadata.parquet"}
    | {"_classes.csv", "_annotations.csv", "_annotations.coco.json"}
)
_OTHER_IMAGES = frozenset({".afphoto", ".exr", ".hdr", ".jxl", ".jxr", ".kra", ".psb", ".xcf"})
_SIDECARS = frozenset({".aae", ".dop", ".json", ".on1", ".pp3", ".thm", ".txt", ".xmp"})
# The folders of an archive, or of a detection data set, which are no classes.
_NO_CLASS = re.compile(r"(19|20)\d\d(\D.*|\d{4}.*)?|images|labels|masks|annotations", re.IGNORECASE)


def read(source: Path, options: ReadOptions) -> Collection:
    """The tables' rows in their order, and then the photos that no table lists."""
    if source.resolve().suffix.lower() in PACKAGE_SUFFIXES:
        raise InputError(
            f"{source}: belongs to another application; export its photos with their keywords "
            "to a folder, and give that"
        )
    files, problems = list_files(source)
    tables = [name for name in files if posixpath.basename(name).lower() in _TABLES]
    listed = [photo for name in tables for photo in _listed_in(source, name, options)]
    root = Path(options.images or source)
    found, locked = list_files(root) if options.images else (files, [])
    photos = _joined(listed, root, filter(is_photo, found))
    passed_over = _count_other_images(root, found, listed)
    if not photos:
        raise InputError(f"{root}: {_why_empty(passed_over)}")
    if options.folder_labels or (options.folder_labels is None and _has_classes(root, photos)):
        photos = _labelled_by_folder(root, photos)
    tag_sources = count_tagged(listed, "table")
    collection = Collection(source, photos, problems + locked, tag_sources, passed_over)
    collection = with_flickr_export(collection, files)
    return with_own_keywords(collection) if options.reads_metadata else collection


def _joined(listed: list[Photo], root: Path, names: Iterable[str]) -> list[Photo]:
    photos = [replace(photo, row=row) for row, photo in enumerate(listed)]
    real_folder = cache(os.path.realpath)  # A table may reach a photo by another way.

    def place(path: str) -> tuple[str, str]:
        folder, name = os.path.split(path)
        return real_folder(folder), os.path.normcase(name)

    taken, start = {place(photo.path) for photo in listed}, str(root.absolute())
    for name in names:
        path = os.path.join(start, *name.split("/"))
        if not taken or place(path) not in taken:
            photos.append(Photo(name, path, row=len(photos)))
    return photos


def _listed_in(source: Path, name: str, options: ReadOptions) -> list[Photo]:
    """A table's photos, named from the source. A table in ``train/`` lists training photos."""
    folder = posixpath.dirname(name)
    split = next(filter(None, map(split_named, folder.split("/"))), None)
    return [
        _in_split(replace(p, name=posixpath.normpath(posixpath.join(folder, p.name))), split)
        for p in read_listed(source / name, options).photos
    ]


def _in_split(photo: Photo, split: str | None) -> Photo:
    if photo.split or split != "unlabelled":
        return replace(photo, split=photo.split or split)
    return replace(photo, split=split, labels=None, absent=None)


def is_sidecar(name: str) -> bool:
    return os.path.splitext(name)[1].lower() in _SIDECARS


def is_video(name: str) -> bool:
    return (mimetypes.guess_type(name)[0] or "").startswith("video")


def _count_other_images(root: Path, files: list[str], listed: list[Photo]) -> Counter[str]:
    """The image files that are not read, by suffix: other formats, and photos under odd names."""
    taken = {os.path.basename(photo.path) for photo in listed}
    counts: Counter[str] = Counter()
    for name in files:
        suffix = os.path.splitext(name)[1].lower()
        if is_photo(name) or is_sidecar(name) or posixpath.basename(name) in taken:
            continue
        media, path = mimetypes.guess_type(name)[0] or "", os.path.join(root, name)
        is_known = suffix in _OTHER_IMAGES or media.startswith("image")
        if is_known or (not media and os.path.isfile(path) and is_image_file(path)):
            counts[suffix or "no extension"] += 1
    if counts:
        log.warning("%s: passing over %s", root, _describe(counts))
    return counts


def _describe(counts: Counter[str]) -> str:
    kinds = some_of(f"{count:,} with {suffix}" for suffix, count in counts.most_common())
    return f"image files that are not named as photos of a known format ({kinds})"


def _why_empty(passed_over: Counter[str]) -> str:
    if passed_over:
        return f"has only {_describe(passed_over)}; rename them, or convert them to JPEG"
    return "no photos in this folder or below it; give another source"


def _has_classes(root: Path, photos: list[Photo]) -> bool:
    """Whether the layout is a data set's: ``train/dog/1.jpg``, from above ``train`` or in it."""
    if any(photo.labels is not None for photo in photos):
        return False
    paths = [photo.name.split("/") for photo in photos]
    if all(len(parts) > 1 and split_named(parts[0]) for parts in paths):
        paths = [parts[1:] for parts in paths if split_named(parts[0]) == "train"]
    elif not _is_split_folder(root.resolve()):
        return False
    classes = {parts[0] for parts in paths}
    are_all_in_folders = all(len(parts) > 1 for parts in paths)
    return len(classes) > 1 and are_all_in_folders and not any(map(_NO_CLASS.fullmatch, classes))


def _is_split_folder(folder: Path) -> bool:
    """``train`` beside ``bus`` and ``tram`` is a subject. Alone, or beside ``test``, it is not."""
    names = [name for name in names_in(str(folder.parent)) if not name.startswith(".")]
    siblings = [n for n in names if n != folder.name and (folder.parent / n).is_dir()]
    return bool(split_named(folder.name)) and (not siblings or any(map(split_named, siblings)))


def _labelled_by_folder(root: Path, photos: list[Photo]) -> list[Photo]:
    """A photo's label is its outermost folder, or the next if those are all named for splits."""
    paths = [photo.name.split("/")[:-1] for photo in photos]
    has_splits = all(split_named(folders[0]) for folders in paths if folders)
    if has_splits:
        splits = [split_named(folders[0]) if folders else None for folders in paths]
        paths = [folders[1:] for folders in paths]
    else:
        splits = [None] * len(photos)
    trained = {
        x for split, path in zip(splits, paths, strict=True) if split == "train" for x in path[:1]
    }
    labelled = []
    for photo, split, folders in zip(photos, splits, paths, strict=True):
        # Test photos without labels often lie in one folder, such as test/unknown.
        if folders and not (trained and folders[0] not in trained and _is_filler(folders[0])):
            photo = replace(photo, labels=(folders[0],), absent=None)
        labelled.append(_in_split(photo, split))
    classes = sorted({label for photo in labelled for label in photo.labels or ()})
    log.info("%s: reading the names of its folders as labels (%s)", root, some_of(classes))
    return labelled


def _is_filler(name: str) -> bool:
    return bool(split_named(name) or _NO_CLASS.fullmatch(name)) or name.lower() == "unknown"
