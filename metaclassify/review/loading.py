"""Computing a collection's features in steps, so that the page is of use before they are done."""

import time
from collections.abc import Iterator

from metaclassify.collection import Collection, Photo
from metaclassify.encoders import Backbone
from metaclassify.errors import Problem
from metaclassify.features.extract import extract

_FIRST_BATCH_SIZE = 24
_BATCH_SECONDS = 1
_CALLERS_SHARE = 0.15


class Loading:
    """Yields the readable photos so far, whose features are then in the cache.

    It yields the first few at once, and later so rarely that whatever the caller does with them
    takes a small share of the time.
    """

    def __init__(self, collection: Collection, backbone: Backbone) -> None:
        self._collection, self._backbone = collection, backbone
        self.done = 0
        """How many photos have been looked at."""
        self.problems: list[Problem] = list(collection.problems)

    def __iter__(self) -> Iterator[Collection]:
        photos = self._collection.photos
        readable: list[Photo] = []
        size, due = _FIRST_BATCH_SIZE, 0.0
        while self.done < len(photos):
            started = time.monotonic()
            found = extract(photos[self.done : self.done + size], self._backbone)
            readable += found.photos
            self.problems += found.problems
            self.done = min(self.done + size, len(photos))
            now = time.monotonic()
            # Cached photos go by thousands a second, and new ones by tens.
            size = 2 * size if now - started < _BATCH_SECONDS else max(size // 2, _FIRST_BATCH_SIZE)
            if self.done == len(photos) and not readable:
                found.or_fail()
            if readable and (now >= due or self.done == len(photos)):
                yield self._collection.with_photos(readable)
                due = now + (time.monotonic() - now) / _CALLERS_SHARE
