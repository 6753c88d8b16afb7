"""One photo as a source."""

from pathlib import Path

from metaclassify.collection.options import ReadOptions
from metaclassify.collection.own_keywords import with_own_keywords
from metaclassify.collection.photos import Collection, Photo
from metaclassify.collection.walk import is_photo


def recognises(source: Path) -> bool:
    return is_photo(source.name) and source.is_file()


def read(source: Path, options: ReadOptions) -> Collection:
    return with_own_keywords(Collection(source, [Photo(source.name, str(source.absolute()))]))
