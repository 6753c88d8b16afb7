"""Tags that downloaders and caption tools leave beside a photo, as text or JSON."""

import csv
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from metaclassify.errors import InputError
from metaclassify.keywords.limits import MAX_TEXT_BYTES
from metaclassify.storage import read_text

NAME_KEYS = ("tag", "name", "raw", "text", "title", "_content")

_NUMBER = re.compile(r"-?[\d.]+([eE][-+]?\d+)?")


def text_tags(path: Path) -> list[str]:
    """One tag a line; or, in a file of one line, tags between commas. Boxes are no tags."""
    lines = [line for line in read_text(path, MAX_TEXT_BYTES).splitlines() if line.strip()]
    if all(map(_is_box, lines)):
        return []
    return _between_commas(lines[0]) if len(lines) == 1 else lines


def _is_box(line: str) -> bool:
    """Whether a line gives an object's class and coordinates, as YOLO and KITTI write them."""
    fields = line.split() if " " in line.strip() or "\t" in line else line.split(",")
    numbers = sum(bool(_NUMBER.fullmatch(field)) for field in fields)
    return len(fields) > 4 and numbers >= max(4, len(fields) / 2)


def json_tags(path: Path) -> list[str]:
    """``tags`` or ``tag_string``: a list, a list of objects, lists by category, or one string."""
    try:
        saved = json.loads(read_text(path, MAX_TEXT_BYTES) or "{}", parse_int=str, parse_float=str)
        if not isinstance(saved, dict):
            return []
        tags = saved.get("tags") or saved.get("tag_string")
        if isinstance(tags, str):
            return _between_commas(tags) if "," in tags else tags.split()
        return list(_names(tags))
    except (ValueError, RecursionError) as error:
        raise InputError(f"not valid JSON ({error}); correct it, or export it again") from error


def _between_commas(line: str) -> list[str]:
    try:
        return next(csv.reader([line], skipinitialspace=True, strict=True))
    except csv.Error:  # Its quotation marks are part of the words.
        return line.split(",")


def _names(tags: Any) -> Iterator[str]:
    if isinstance(tags, str):
        yield tags.encode(errors="replace").decode()  # JSON can spell half a character.
    elif isinstance(tags, list):
        for tag in tags:
            yield from _names(tag)
    elif isinstance(tags, dict):
        named = [tags[key] for key in NAME_KEYS if isinstance(tags.get(key), str)]
        yield from _names(named[:1] or [group for group in tags.values() if type(group) is list])
