"""Groups of photos that were taken at one time or in one place, or are filed together."""

from collections.abc import Container, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from metaclassify.collection.photos import Context, Photo
from metaclassify.keywords.spelling import fold
from metaclassify.neighbours.components import components_of

KINDS = ("time", "place", "folder", "album")

_HOUR = 3600
# The pauses that end a scene, an outing and a trip.
_PAUSES = (_HOUR, 4 * _HOUR, 30 * _HOUR)
_EVENT_PAUSE = _PAUSES[1]
_BURST_PAUSE = 300
# The sizes of a venue, a district and a region.
_METRES = (100, 1000, 10_000)
_EARTH_RADIUS = 6_371_000
_LARGEST_EVENT_SHARE = 1 / 3
_NO_CONTEXT = Context()


@dataclass(frozen=True)
class Grouping:
    """One way to group photos. Photo ``rows[i]`` is in ``groups[i]``, and may be in several."""

    kind: str
    rows: np.ndarray
    groups: np.ndarray

    def sums(self, values: np.ndarray) -> np.ndarray:
        """The sum over each group of a value for each photo."""
        return np.bincount(self.groups, values[self.rows])

    @property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.groups)


def contexts_of(photos: Sequence[Photo]) -> list[Context]:
    return [photo.context or _NO_CONTEXT for photo in photos]


def groupings_of(contexts: Sequence[Context]) -> list[Grouping]:
    """Every kind at several scales, but for those that repeat another or tell no photos apart."""
    found = [*_by_time(contexts, _PAUSES), *_by_place(contexts), *_by_filing(contexts)]
    different = {(x.kind, len(x.rows), len(x.sizes)): x for x in found if len(x.rows)}
    return [
        grouping
        for grouping in different.values()
        if grouping.sizes.max() > 1 and grouping.sizes.min() < len(contexts)
    ]


def event_groups(photos: Sequence[Photo], copies: np.ndarray | None = None) -> np.ndarray:
    """A number for each photo, shared by the photos of one outing, folder or album.

    Photos with the same number in ``copies`` stay together too.
    A group with over a third of all photos is a heap and not an event, so it binds nothing.
    Neither does a kind of group that would chain the others into such a heap.
    """
    contexts, count = contexts_of(photos), len(photos)
    events = np.arange(count) if copies is None else copies
    if not any(photo.context for photo in photos):
        return events
    events = np.unique(events, return_inverse=True)[1]
    folders, _, albums = _by_filing(contexts)
    for grouping in (*_by_time(contexts, [_EVENT_PAUSE]), folders, albums):
        small = grouping.sizes[grouping.groups] <= _LARGEST_EVENT_SHARE * count
        if small.any():
            edges = events[grouping.rows[small]], count + grouping.groups[small]
            joined = components_of(*edges, count + len(grouping.sizes))[events]
            if np.bincount(joined).max() <= _LARGEST_EVENT_SHARE * count:
                events = np.unique(joined, return_inverse=True)[1]
    return events


def in_known_event(photos: Sequence[Photo], learned: Sequence[Photo]) -> np.ndarray | None:
    """Which photos share an event with a ``learned`` one; ``None`` if there are no events."""
    events = event_groups([*photos, *learned])
    if np.bincount(events).max() == 1:
        return None
    return np.isin(events[: len(photos)], events[len(photos) :])


def group_names(photos: Sequence[Photo], kinds: Container[str]) -> list[list[str]]:
    """Each photo's groups of these ``KINDS``, as words that begin with the kind.

    Nearer photos share more of them, at more scales, so they can be searched as tags are. The
    groups are numbered within ``photos``, and mean nothing in another source.
    """
    contexts = contexts_of(photos)
    times = _by_time(contexts, (_BURST_PAUSE, *_PAUSES))
    names: list[list[str]] = [[] for _ in photos]
    for scale, grouping in enumerate([*times, *_by_place(contexts), *_by_filing(contexts)]):
        if (kind := grouping.kind.removeprefix("named ")) in kinds:
            for row, group in zip(grouping.rows.tolist(), grouping.groups.tolist(), strict=True):
                names[row].append(f"{kind} #{scale}.{group}")
    return names


def points_on_earth(positions: np.ndarray) -> np.ndarray:
    """In metres from the centre, so that poles and the date line need no care."""
    north, east = np.radians(positions).T
    directions = [np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)]
    return _EARTH_RADIUS * np.column_stack(directions)


def _by_time(contexts: Sequence[Context], pauses: Iterable[int]) -> Iterator[Grouping]:
    times = np.array([context.time for context in contexts], float)
    rows = np.argsort(times, kind="stable")[: np.isfinite(times).sum()]
    gaps = np.diff(times[rows], prepend=times[rows[:1]])
    return (Grouping("time", rows, np.cumsum(gaps > pause)) for pause in pauses)


def _by_place(contexts: Sequence[Context]) -> Iterator[Grouping]:
    """By place names; and by cells of the globe, where those that touch are joined."""
    named = [(row, frozenset(map(fold, x.places))) for row, x in enumerate(contexts) if x.places]
    yield _by_name("named place", named)
    rows = np.flatnonzero([context.position is not None for context in contexts])
    if not len(rows):
        return
    from scipy.spatial import KDTree

    points = points_on_earth(np.array([x.position for x in contexts if x.position is not None]))
    for metres in _METRES:
        cells, cell_of = np.unique(points // metres, axis=0, return_inverse=True)
        touching = KDTree(cells).query_pairs(1, p=np.inf, output_type="ndarray")
        places = components_of(touching[:, 0], touching[:, 1], len(cells))
        yield Grouping("place", rows, places[cell_of.ravel()])


def _by_filing(contexts: Sequence[Context]) -> tuple[Grouping, Grouping, Grouping]:
    """By folder, by the folder above (a trip with a folder for each day), and by album."""
    filed = [(row, context.folder) for row, context in enumerate(contexts) if context.folder]
    above = [(row, folder.rpartition("/")[0] or folder) for row, folder in filed]
    albums = [(row, fold(name)) for row, x in enumerate(contexts) for name in x.albums]
    return _by_name("folder", filed), _by_name("folder", above), _by_name("album", albums)


def _by_name(kind: str, members: Sequence[tuple[int, Hashable]]) -> Grouping:
    numbers: dict[Hashable, int] = {}
    groups = [numbers.setdefault(name, len(numbers)) for _, name in members]
    return Grouping(kind, np.array([row for row, _ in members], int), np.array(groups, int))
