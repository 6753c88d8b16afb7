"""Flickr's account export: ``photo_<id>.json`` files, in another folder than their photos."""

import json
import os
import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from metaclassify.collection.context.fields import (
    context_from,
    context_from_json,
    context_to_json,
    merged,
)
from metaclassify.collection.file_cache import read_small_files
from metaclassify.collection.photos import Collection
from metaclassify.errors import InputError, Problem
from metaclassify.keywords.limits import check_tag_count
from metaclassify.keywords.spelling import distinct

_RECORD = re.compile(r"(?:^|/)photo_(\d+)\.json$")
# The id follows the title, or, where there is none, comes before a secret of ten hex digits.
_ID_PLACES = (
    re.compile(r"(?:^|_)(\d+)(?:_o)?\.\w+$", re.IGNORECASE),
    re.compile(r"^(\d+)_[0-9a-f]{10}(?:_o)?\.\w+$", re.IGNORECASE),
)
_NAME_KEYS = {"tags": "tag", "albums": "title", "groups": "name"}
_TEXT_KEYS = {"name": "title", "description": "description", "date_taken": "datetaken"}


def with_flickr_export(collection: Collection, files: Iterable[str]) -> Collection:
    """Add the tags, albums, groups and context of the records among ``files``, if there are any."""
    records = {
        match[1]: str(collection.source / name) for name in files if (match := _RECORD.search(name))
    }
    if not records:
        return collection
    paths = {
        index: path
        for index, photo in enumerate(collection.photos)
        if (path := _record_of(os.path.basename(photo.path), records))
    }
    photos, problems, tagged = list(collection.photos), list(collection.problems), 0
    found = read_small_files("flickr-2", list(paths.values()), _parse)
    for index, lists in zip(paths, found, strict=True):
        if isinstance(lists, Problem):
            problems.append(lists)
            continue
        photo, tags = photos[index], lists.pop("tags")
        context = merged(context_from_json(lists.pop("context")), photo.context)
        metadata = {key: tuple(names) for key, names in lists.items()} | dict(photo.metadata or {})
        united = distinct([*photo.tags, *tags])
        photos[index] = replace(photo, tags=united, metadata=metadata, context=context)
        tagged += bool(tags)
    sources = {**collection.tag_sources, **({"Flickr export": tagged} if tagged else {})}
    return replace(collection, photos=photos, problems=problems, tag_sources=sources)


def _record_of(photo: str, records: dict[str, str]) -> str | None:
    ids = (match[1] for place in _ID_PLACES if (match := place.search(photo)))
    return next(filter(None, map(records.get, ids)), None)


def _parse(text: str) -> dict[str, Any]:
    try:
        record = json.loads(text)
        lists = {
            key: distinct(str(x.get(name) or x["id"]) for x in record.get(key) or () if x)
            for key, name in _NAME_KEYS.items()
        }
        context = context_from({**_context_fields(record), "albums": lists["albums"]})
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise InputError("not a whole Flickr record; unpack the export again") from error
    check_tag_count(len(lists["tags"]))
    return {**lists, "context": context_to_json(context)}


def _context_fields(record: dict[str, Any]) -> dict[str, list[str]]:
    """The position is an object or a list of one, often in millionths of a degree."""
    geo = record.get("geo") or {}
    geo = geo[0] if isinstance(geo, list) else geo
    fields = {name: [str(record[key])] for key, name in _TEXT_KEYS.items() if record.get(key)}
    for name in ("latitude", "longitude"):
        if degrees := str(geo.get(name) or ""):
            is_scaled = re.fullmatch(r"-?\d{4,}", degrees)
            fields[name] = [str(int(degrees) / 1e6) if is_scaled else degrees]
    return fields
