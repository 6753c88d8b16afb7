"""Context in a table's columns, which the table's reader leaves in ``Photo.metadata``."""

from dataclasses import replace

from metaclassify.collection.context.fields import (
    ALBUMS,
    COLUMNS,
    PEOPLE,
    TIMES,
    context_from,
    field_name,
    is_context_column,
    merged,
)
from metaclassify.collection.context.values import date_orders, needs_date_order
from metaclassify.collection.photos import Collection, Photo
from metaclassify.progress import log


def with_column_context(collection: Collection) -> Collection:
    """A filled cell counts before whatever the photo's own metadata says."""
    columns = {column for photo in collection.photos for column in photo.metadata or ()}
    if not any(map(is_context_column, columns)):
        return collection
    day_first = _date_order(collection, [c for c in sorted(columns) if field_name(c) in TIMES])
    return collection.with_photos(
        replace(photo, context=merged(context_from(_fields(photo), day_first), photo.context))
        for photo in collection.photos
    )


def _fields(photo: Photo) -> dict[str, list[str]]:
    fields = {}
    for column, cells in (photo.metadata or {}).items():
        if cells and (name := field_name(column)) in COLUMNS:
            is_list = name in ALBUMS or name in PEOPLE
            fields[name] = ";".join(cells).split(";") if is_list else list(cells)
    return fields


def _date_order(collection: Collection, columns: list[str]) -> bool | None:
    """Whether 01/02/2020 is in February, as the table's other dates show."""
    dates = [
        date
        for photo in collection.photos
        for column in columns
        for date in (photo.metadata or {}).get(column, ())
    ]
    orders = date_orders(dates)
    if len(orders) == 1:
        return orders.pop()
    if unclear := next(filter(needs_date_order, dates), None):
        log.warning(
            "%s: dates such as %s may give the day or the month first, so they are not used. "
            "Write them as 2020-12-31.",
            collection.source,
            unclear,
        )
    return None
