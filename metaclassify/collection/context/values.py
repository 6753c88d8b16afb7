"""Times and positions, as cameras, editors and spreadsheets spell them."""

import re
from contextlib import suppress
from datetime import datetime, timedelta

from metaclassify.keywords.spelling import fold

EPOCH = datetime(1970, 1, 1)
SECONDS_A_DAY = 86_400

_MAX_CHARACTERS = 60
_YEARS = range(1826, 2100)
# The years to whose first day clocks and file formats fall back.
_DEFAULT_YEARS = {1900, 1904, 1970, 1980, 2000}
_YEAR_FIRST = re.compile(r"(\d{4})[-:/.]?(\d\d)[-:/.]?(\d\d)(?:[ T_]+(\d\d):?(\d\d):?(\d\d)?\S*)?")
_UNIX_TIME = re.compile(r"(\d{9,10})(?:\d{3}|\.\d*)?")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.])(\d\d?)[-/.]\d{2,4}\b")
_SPREADSHEET_DAYS = re.compile(r"[1-7]\d{4}(\.\d+)?")
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)
_NUMBER = r"\d+(?:\.\d+)?(?:e[-+]?\d+)?"
_COMPASS = r"(?:[\s,]*(?:north|south|east|west|[nsew])\b)*"
_DEGREES = re.compile(
    rf"(?P<before>[-+\N{{MINUS SIGN}}nsew]?)\s*(?P<parts>(?:{_NUMBER}(?:deg|[^\w.+-])*){{1,3}})"
    rf"(?P<after>{_COMPASS})"
)


def parse_time(text: str, day_first: bool | None = None) -> float | None:
    """Seconds from 1970 to what the clock showed, or ``None`` if this names no real day.

    A time zone is left out, since most cameras state none and their photos must stay comparable.
    A date such as 01/02/2020 is read only if ``day_first`` says how.
    """
    with suppress(ValueError, OverflowError):
        moment = _moment(text.strip(), day_first)
        if moment and moment.year in _YEARS and not _is_default(moment):
            return (moment - EPOCH).total_seconds()
    return None


def format_time(time: float) -> str:
    return (EPOCH + timedelta(seconds=time)).isoformat(" ")


def date_orders(texts: list[str]) -> set[bool]:
    """The values of ``day_first`` that fit all these dates. Both do where no date tells."""
    orders = {True, False}
    for match in filter(None, map(_YEAR_LAST.match, texts)):
        if int(match[1]) > 12 or match[2] == ".":
            orders.discard(False)
        if int(match[3]) > 12:
            orders.discard(True)
    return orders


def needs_date_order(text: str) -> bool:
    match = _YEAR_LAST.match(text)
    return match is not None and len(date_orders([text])) == 2 and int(match[1]) != int(match[3])


def parse_position(latitude: str, longitude: str) -> tuple[float, float] | None:
    """Degrees north and east. A receiver without a fix writes 0, 0, which is no position."""
    north, east = _degrees(latitude), _degrees(longitude)
    if north is None or east is None or abs(north) > 90 or abs(east) > 180 or north == east == 0:
        return None
    return round(north, 6), round(east, 6)


def _moment(text: str, day_first: bool | None) -> datetime | None:
    if match := _UNIX_TIME.fullmatch(text):
        return EPOCH + timedelta(seconds=int(match[1]))
    if _SPREADSHEET_DAYS.fullmatch(text):
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(float(text) * SECONDS_A_DAY))
    if match := _YEAR_FIRST.fullmatch(text):
        year, month, day, hour, minute, second = map(int, match.groups("0"))
        return datetime(year, month, day, hour, minute, second)
    if not 6 <= len(text) <= _MAX_CHARACTERS or (day_first is None and needs_date_order(text)):
        return None
    import dateutil.parser

    text = re.sub(r"^(\d{4}):(\d\d):", r"\1-\2-", text)
    day_first = bool(_YEAR_LAST.match(text)) and (day_first or False not in date_orders([text]))
    # The parser fills in whatever is missing, so two defaults show whether the day was stated.
    one, other = (
        dateutil.parser.parse(text, default=default, dayfirst=day_first, ignoretz=True)
        for default in (datetime(2001, 1, 1), datetime(2002, 3, 2))
    )
    return one if one == other else None


def _is_default(moment: datetime) -> bool:
    """A clock that was never set, or a program's stand-in for "some time that year"."""
    if (moment.month, moment.day) == (1, 1):
        return moment.year in _DEFAULT_YEARS or moment.time() == EPOCH.time()
    return moment.date() == (EPOCH - timedelta(days=1)).date()  # Zero, west of Greenwich.


def _degrees(text: str) -> float | None:
    """From ``-38.7``, ``38,7``, XMP's ``38,42.5S`` or ExifTool's ``38 deg 42' 30" S``."""
    text = fold(text)
    if re.fullmatch(r"[-+]?\d+,\d+", text):
        text = text.replace(",", ".")
    if len(text) > _MAX_CHARACTERS or not (match := _DEGREES.fullmatch(text)):
        return None
    parts = re.findall(_NUMBER, match["parts"])
    degrees = sum(float(part) / 60**place for place, part in enumerate(parts))
    sign = match["before"] or match["after"].strip()[:1]
    return -degrees if sign in ("-", "\N{MINUS SIGN}", "s", "w") else degrees
