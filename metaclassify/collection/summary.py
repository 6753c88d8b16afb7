"""What a collection holds, in figures."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from metaclassify.collection.photos import Collection, Photo
from metaclassify.errors import Problem
from metaclassify.keywords.spelling import fold

_CONTEXT_KINDS = {
    "time": "a capture time",
    "position": "a GPS position",
    "folder": "a folder",
    "albums": "an album",
    "titles": "a title",
    "captions": "a caption",
    "places": "place names",
    "people": "people",
}


@dataclass(frozen=True)
class Summary:
    """The counts that show whether a source was read as its owner meant it."""

    photos: int
    tagged: int
    labelled: int
    """Photos whose labels are known, also where none applies."""
    splits: Counter[str | None]
    tags: Counter[str]
    """Photos for each tag, under its first spelling."""
    context: dict[str, int]
    """Photos for each kind of context."""
    labels: dict[str, Counter[str | None]]
    """Each label's examples in each split."""
    copies: list[list[Photo]]
    """Groups of photos with the same image data."""
    problems: list[Problem]

    @property
    def leaks(self) -> list[list[Photo]]:
        """The groups of copies that lie in more than one of train, val and test."""
        return [
            group
            for group in self.copies
            if len({photo.split for photo in group} - {None, "unlabelled"}) > 1
        ]


def summarise(collection: Collection, identities: Sequence[str | Problem]) -> Summary:
    """Count a collection, given what ``identify`` said of its photos."""
    photos = collection.photos
    labels: dict[str, Counter[str | None]] = {label: Counter() for label in collection.labels}
    same_image = defaultdict(list)
    for photo, identity in zip(photos, identities, strict=True):
        if isinstance(identity, str):
            same_image[identity].append(photo)
        for label in photo.labels or ():
            labels[label][photo.split] += 1
    return Summary(
        photos=len(photos),
        tagged=sum(bool(photo.tags) for photo in photos),
        labelled=sum(photo.labels is not None for photo in photos),
        splits=Counter(photo.split for photo in photos),
        tags=_count_tags(photos),
        context=_count_context(photos),
        labels=labels,
        copies=[group for group in same_image.values() if len(group) > 1],
        problems=[*collection.problems, *(x for x in identities if isinstance(x, Problem))],
    )


def _count_context(photos: Iterable[Photo]) -> dict[str, int]:
    contexts = [photo.context for photo in photos if photo.context]
    return {
        kind: sum(bool(getattr(context, part)) for context in contexts)
        for part, kind in _CONTEXT_KINDS.items()
    }


def _count_tags(photos: Iterable[Photo]) -> Counter[str]:
    spellings: dict[str, str] = {}
    return Counter(spellings.setdefault(fold(tag), tag) for photo in photos for tag in photo.tags)
