"""From named fields to a ``Context``. Columns, JSON keys, XMP, IPTC and EXIF share these names."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

from metaclassify.collection.context.values import parse_position, parse_time
from metaclassify.collection.photos import Context
from metaclassify.keywords.spelling import distinct, fold

Fields = Mapping[str, Sequence[str]]
"""Each field's values, under its ``field_name``."""

MAX_TEXT_CHARACTERS = 2000
MAX_TEXTS = 100

# In each list, the field that counts most comes first. ModifyDate is left out: it dates an edit.
TIMES = (
    *("datetimeoriginal", "phototakentime", "datetaken", "takenat", "taken", "timetaken"),
    *("capturetime", "capturedate", "capturedat", "datecaptured", "datetimecreated"),
    *("datecreated", "createdate", "datetime", "timestamp", "date", "time"),
)
LATITUDES = ("gpslatitude", "latitude", "lat")
LONGITUDES = ("gpslongitude", "longitude", "lon", "lng", "long")
POSITIONS = ("gpsposition", "gps", "coordinates", "latlon", "latlng", "location")
ALBUMS = ("album", "albums", "event", "folder")
TITLES = ("title", "objectname", "headline", "xptitle")
CAPTIONS = (
    *("caption", "captions", "description", "captionabstract", "imagedescription", "xpcomment"),
    *("xpsubject", "usercomment", "alttext", "alttextaccessibility"),
)
PLACES = (
    *("place", "places", "location", "locationname", "sublocation", "city", "state"),
    *("provincestate", "country", "countryname", "countryprimarylocationname"),
)
PEOPLE = ("people", "persons", "person", "personinimage", "regionname", "regionpersondisplayname")
COLUMNS = frozenset(
    TIMES + LATITUDES + LONGITUDES + POSITIONS + ALBUMS + TITLES + CAPTIONS + PLACES + PEOPLE
)

_SCANNER = re.compile(r"scan|perfection|\bls-\d|opticfilm|fastfoto|frontier|\bqss|\bsp-\d", re.I)
_SCANNED_SOURCES = {"1", "2", "film scanner", "reflection print scanner"}
_DECIMAL_PAIR = re.compile(r"\W*?(-?\d+(?:\.\d+)?)(?:[,;]? +|[,;](?=.*\.))(-?\d+(?:\.\d+)?)\W*")
# What cameras, phones and export tools write where a person wrote nothing.
_DEFAULT_TEXT = re.compile(
    r".*\bdigital (still )?camera|.*<.*samsung.*>|(sony )?dsc|default|untitled|none|null|n/?a|nan"
    r"|(exif_)?jpeg[_ ]\w+|dcim[\\/].*|\d{3}(media|gopro).*|created with gimp|screenshot"
    r"|(img|dsc|dscn|dscf|pxl|dji|gopr|pict|image|photo|scan|p)?[\W_\d]*|.*\.(jpe?g|png|heic|tiff?)"
    r"|samsung( csc)?|camera|my beautiful picture|processed with .*|lead technologies.*"
    r"|.*[=:] ?-?[\d.]+[;,] ?\w+ ?[=:].*"
)


@lru_cache(maxsize=4096)
def field_name(name: str) -> str:
    """``Date Taken``, ``date_taken`` and ExifTool's ``XMP:DateTaken`` are one name."""
    return re.sub(r"[\W_]", "", fold(name).rpartition(":")[2])


def is_context_column(name: str) -> bool:
    return field_name(name) in COLUMNS


def context_from(fields: Fields, day_first: bool | None = None) -> Context | None:
    """What these fields say, or ``None`` if they say nothing."""
    if COLUMNS.isdisjoint(fields):
        return None
    context = Context(
        time=_time(fields, day_first),
        position=_position(fields),
        albums=distinct(_values(fields, ALBUMS))[:MAX_TEXTS],
        titles=_texts(fields, TITLES),
        captions=_texts(fields, CAPTIONS),
        places=_texts(fields, PLACES),
        people=_texts(fields, PEOPLE),
    )
    return None if context == Context() else context


def merged(*contexts: Context | None) -> Context | None:
    """Each part from the first context that has it, so that an edited caption hides the old one."""
    found = [context for context in contexts if context]
    if len(found) < 2:
        return found[0] if found else None
    parts = {}
    for name in Context.__slots__:
        stated = (getattr(context, name) for context in found)
        if (value := next((x for x in stated if x not in (None, (), "")), None)) is not None:
            parts[name] = value
    return Context(**parts)


def context_to_json(context: Context | None) -> list | None:
    return None if context is None else [getattr(context, name) for name in Context.__slots__]


def context_from_json(saved: list | None) -> Context | None:
    if saved is None:
        return None
    parts: list[Any] = [tuple(part) if isinstance(part, list) else part for part in saved]
    return Context(*parts)


def _values(fields: Fields, names: Iterable[str]) -> Iterator[str]:
    return (value for name in names if name in fields for value in fields[name])


def _first(fields: Fields, *names: str) -> str:
    return next(_values(fields, names), "")


def _time(fields: Fields, day_first: bool | None) -> float | None:
    texts = list(_values(fields, TIMES))
    if "date" in fields and "time" in fields:
        texts.insert(texts.index(_first(fields, "date")), " ".join(_values(fields, TIMES[-2:])))
    # A scanner dates the scan. Only a date that somebody has set since is the photo's own.
    is_scan = _SCANNER.search(_first(fields, "model")) or (
        _first(fields, "filesource").lower() in _SCANNED_SOURCES
    )
    scanned = parse_time(_first(fields, "createdate")) if is_scan else None
    times = (parse_time(text, day_first) for text in texts)
    return next((time for time in times if time not in (None, scanned)), None)


def _position(fields: Fields) -> tuple[float, float] | None:
    if _first(fields, "gpsstatus") in ("V", "Measurement Void"):  # The last fix, from elsewhere.
        return None
    latitude, longitude = _first(fields, *LATITUDES), _first(fields, *LONGITUDES)
    if latitude and longitude:
        return parse_position(
            f"{latitude} {_first(fields, 'gpslatituderef')}",
            f"{longitude} {_first(fields, 'gpslongituderef')}",
        )
    for name in POSITIONS:
        if pair := _DECIMAL_PAIR.fullmatch(" ".join(fields.get(name, ()))):
            return parse_position(pair[1], pair[2])
    return None


def _texts(fields: Fields, names: Iterable[str]) -> tuple[str, ...]:
    """JSON can spell half a character, which nothing could print, so those are replaced."""
    texts = (text[:MAX_TEXT_CHARACTERS].encode(errors="replace") for text in _values(fields, names))
    spaced = (" ".join(text.decode().partition("\0")[0].split()) for text in texts)
    written = (text for text in spaced if not _DEFAULT_TEXT.fullmatch(text.lower()))
    return tuple(dict.fromkeys(written))[:MAX_TEXTS]
