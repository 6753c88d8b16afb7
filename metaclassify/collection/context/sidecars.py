"""Context and keywords in the JSON sidecars of ExifTool, Google Takeout and downloaders."""

import json
import os
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, lru_cache
from typing import Any

from metaclassify.collection.context.fields import (
    context_from,
    context_from_json,
    context_to_json,
    field_name,
    merged,
)
from metaclassify.collection.context.values import SECONDS_A_DAY
from metaclassify.collection.file_cache import read_small_files
from metaclassify.collection.photos import Collection, Context, MemoryFile, Photo
from metaclassify.collection.walk import names_in
from metaclassify.errors import InputError, Problem
from metaclassify.keywords.fields import HIERARCHY, SUBJECT, TAGS_LIST, Fields
from metaclassify.keywords.limits import check_tag_count
from metaclassify.keywords.siblings import loose_name
from metaclassify.keywords.spelling import distinct, fold

_TAKEOUT_NAME_LENGTH = 46  # Takeout cuts a name to this length before it adds "(1)" and ".json".
_TAKEOUT_SUFFIX = ".supplemental-metadata"
_EDITED = re.compile(r"-(edited|bearbeitet|modifié|editado|modificato|bewerkt|edytowane|編集済み)$")
_TABLES = {"metadata", "annotations", "labels"}


def with_json_sidecars(collection: Collection) -> Collection:
    """Add what each photo's JSON sidecar says. Folders without any cost one listing."""
    sidecars = dict(_sidecars(collection.photos))
    if not sidecars:
        return collection
    photos, problems, tagged = list(collection.photos), list(collection.problems), 0
    records = read_small_files("json-sidecars-1", list(sidecars.values()), _parse)
    for (index, path), record in zip(sidecars.items(), records, strict=True):
        photo = photos[index]
        if isinstance(record, Problem):
            # The keyword reader reports a.jpg.json, and a.json may be any program's file.
            if not _is_plainly_named(path, photo):
                problems.append(record)
            continue
        # A sidecar that was exported after `apply` repeats the keywords that `apply` wrote.
        ours = set(map(fold, photo.added + photo.deleted))
        tags = distinct([*photo.tags, *(tag for tag in record["tags"] if fold(tag) not in ours)])
        context = _merged(photo.context, context_from_json(record["context"]))
        tagged += len(tags) > len(photo.tags)
        photos[index] = replace(photo, tags=tags, context=context)
    sources = dict(collection.tag_sources)
    if tagged:
        sources["JSON sidecar"] = sources.get("JSON sidecar", 0) + tagged
    return replace(collection, photos=photos, problems=problems, tag_sources=sources)


def _sidecars(photos: list[Photo]) -> Iterator[tuple[int, str]]:
    json_files = cache(lambda folder: _json_files(folder, names_in(folder)))
    for index, photo in enumerate(photos):
        folder, _, name = photo.path.rpartition(os.sep)
        if not isinstance(photo.path, MemoryFile) and (files := json_files(folder or os.curdir)):
            found = filter(None, map(files.get, _sidecar_keys(loose_name(name))))
            if path := next(found, None):
                yield index, path


@lru_cache(maxsize=1)  # For a loop over one folder's photos.
def _json_files(folder: str, names: tuple[str, ...]) -> dict[str, str]:
    """By their names without ``.json``, and without whatever is left of Takeout's suffix."""
    files = {}
    for name in names:
        if name[-5:].lower() == ".json" and name[:-5].lower() not in _TABLES:
            stem, number = _without_number(loose_name(name[:-5]))
            start, dot, end = stem.rpartition(".")
            if "." in start and _TAKEOUT_SUFFIX.startswith(dot + end):
                stem = start
            files[stem + number] = os.path.join(folder, name)
    return files


def _sidecar_keys(name: str) -> list[str]:
    """Takeout describes ``a(1).jpg`` in ``a.jpg(1).json``, and an edit in its original's file."""
    stem, suffix = os.path.splitext(name)
    original, number = _without_number(stem)
    original = _EDITED.sub("", original) + suffix
    cut = original[:_TAKEOUT_NAME_LENGTH]
    return [name, original + number, name[:_TAKEOUT_NAME_LENGTH], cut + number, stem]


def _without_number(stem: str) -> tuple[str, str]:
    start = match.start() if (match := re.search(r"\(\d+\)$", stem)) else len(stem)
    return stem[:start], stem[start:]


def _is_plainly_named(sidecar: str, photo: Photo) -> bool:
    return sidecar[:-5] in (photo.path, os.path.splitext(photo.path)[0])


def _merged(own: Context | None, exported: Context | None) -> Context | None:
    """Takeout's times are in UTC, so the camera's time stays unless the date was corrected."""
    context = merged(exported, own)
    if not (context and context.time and own and own.time):
        return context
    is_corrected = abs(own.time - context.time) > SECONDS_A_DAY
    return context if is_corrected else replace(context, time=own.time)


def _parse(text: str) -> dict[str, Any]:
    try:
        record = json.loads(text, parse_int=str, parse_float=str)
    except (ValueError, RecursionError) as error:
        raise InputError("not valid JSON; export it again") from error
    if isinstance(record, list) and len(record) == 1:  # ExifTool always writes a list.
        [record] = record
    if not isinstance(record, dict):
        record = {}
    fields = _takeout_fields(record) if "photoTakenTime" in record else _flat_fields(record)
    keywords = Fields(
        {
            SUBJECT: (
                *fields.get("subject", fields.get("keywords", ())),
                *";".join(fields.get("xpkeywords", ())).split(";"),
            ),
            HIERARCHY: tuple(fields.get("hierarchicalsubject", ())),
            TAGS_LIST: tuple(fields.get("tagslist", ())),
        }
    ).tags()
    check_tag_count(len(keywords))
    return {"tags": keywords, "context": context_to_json(context_from(fields))}


def _flat_fields(record: dict[str, Any]) -> dict[str, list[str]]:
    """ExifTool's ``-G`` puts a group before each name, and its ``-g`` nests them by group."""
    nested = "SourceFile" in record
    groups = [group for group in record.values() if nested and isinstance(group, dict)]
    fields = {
        field_name(key): _strings(value)
        for group in [*groups, record]
        for key, value in group.items()
    }
    if not nested:  # A downloader's "date" is the upload's, and "subject" a post's title.
        fields = {key: fields[key] for key in fields.keys() - {"date", "timestamp", "subject"}}
    return {name: values for name, values in fields.items() if values}


def _takeout_fields(record: dict[str, Any]) -> dict[str, list[str]]:
    """Its ``title`` is the file's name, and a position of 0.0 means that there is none."""

    def inside(key: str, name: str) -> list[str]:
        parts = value if isinstance(value := record.get(key), list) else [value]
        return [text for x in parts for text in _strings(x.get(name) if isinstance(x, dict) else x)]

    geo = "geoData" if set(inside("geoData", "latitude")) - {"0", "0.0"} else "geoDataExif"
    return {
        "phototakentime": inside("photoTakenTime", "timestamp"),
        "latitude": inside(geo, "latitude"),
        "longitude": inside(geo, "longitude"),
        "description": _strings(record.get("description")),
        "people": inside("people", "name"),
        "keywords": inside("tags", "name") + inside("keywords", "name"),
    }


def _strings(value: Any) -> list[str]:
    values = value if isinstance(value, list) else [value]
    return [x.encode(errors="replace").decode() for x in values if isinstance(x, str)]
