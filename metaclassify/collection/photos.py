"""What the user has: photos with their tags, labels and splits."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from metaclassify.errors import Problem

SPLITS = ("train", "val", "test", "unlabelled")


class MemoryFile(str):
    """Stands for the path of a photo that is not on disk: a name for messages, and the bytes."""

    content: bytes

    def __new__(cls, name: str, content: bytes = b"") -> MemoryFile:
        file = super().__new__(cls, name)
        file.content = content
        return file


@dataclass(frozen=True, slots=True)
class Context:
    """What is known of a photo besides its pixels and keywords. None of it is ever truth."""

    time: float | None = None
    """Seconds from 1970 to what the camera's clock showed."""
    position: tuple[float, float] | None = None
    """Degrees north and east."""
    folder: str = ""
    """With forward slashes, and without the part that all the source's photos share."""
    albums: tuple[str, ...] = ()
    titles: tuple[str, ...] = ()
    captions: tuple[str, ...] = ()
    places: tuple[str, ...] = ()
    people: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Photo:
    """One photo. Tags are noisy input and labels are the truth."""

    name: str
    """The path as it stands in the table, or relative to the folder."""
    path: str
    """Where the file is; a string, since a million ``Path`` objects take 400 MB."""
    tags: tuple[str, ...] = ()
    """As the user spelled them, no two with the same folded form; a hierarchy gives its leaf."""
    labels: tuple[str, ...] | None = None
    """Empty when no label applies, ``None`` when nobody has said."""
    split: str | None = None
    row: int = 0
    """Its place in the source, which is also its row in a file of precomputed features."""
    metadata: Mapping[str, tuple[str, ...]] | None = None
    """Other list-valued columns, such as albums and groups."""
    added: tuple[str, ...] = ()
    """Keywords that ``apply`` wrote, which count neither as tags nor as truth."""
    deleted: tuple[str, ...] = ()
    """Keywords that ``apply`` wrote and the user has since deleted, each of which is a no."""
    absent: tuple[str, ...] | None = None
    """The labels known not to apply, where the source leaves some unknown; else ``None``."""
    context: Context | None = None


@dataclass(frozen=True)
class Collection:
    """The photos of one source, in a stable order."""

    source: Path
    """Where it is; or only a name for messages, if it is a DataFrame or lies in memory."""
    photos: list[Photo]
    problems: list[Problem] = field(default_factory=list)
    """Files that were read in part or not at all."""
    tag_sources: Mapping[str, int] = field(default_factory=dict)
    """How many photos got tags from each kind of place."""
    passed_over: Mapping[str, int] = field(default_factory=dict)
    """How many image files of each suffix were left out, because their format is not read."""
    table_rows: Sequence[int] = ()
    """Where a table has several rows for some photos: each photo's last row in it."""
    home: Path | None = None
    """The folder of its own store of answers. Photos in memory have none."""
    folders: Sequence[Path] = ()
    """The folders that were given as sources. No other is searched for answers."""

    def __len__(self) -> int:
        return len(self.photos)

    @property
    def labels(self) -> list[str]:
        """Every label that some photo has, sorted."""
        return sorted({label for photo in self.photos for label in photo.labels or ()})

    @property
    def rows(self) -> int:
        """How many rows a matrix of features has for this source."""
        return max(photo.row for photo in self.photos) + 1

    def with_photos(self, photos: Iterable[Photo]) -> Collection:
        return replace(self, photos=list(photos))


def count_tagged(photos: Iterable[Photo], place: str) -> dict[str, int]:
    """The ``tag_sources`` of photos whose tags all came from one kind of place."""
    count = sum(bool(photo.tags) for photo in photos)
    return {place: count} if count else {}
