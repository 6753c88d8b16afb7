"""What the user can say about a source that does not speak for itself."""

from dataclasses import dataclass

from metaclassify.storage import StrPath


@dataclass(frozen=True)
class ReadOptions:
    """How to read a source. A column left at ``None`` is recognised by its usual names."""

    image_column: str | None = None
    tags_column: str | None = None
    labels_column: str | None = None
    split_column: str | None = None
    images: StrPath | None = None
    """The folder that the photos' paths start from, if not the source's own."""
    needs_files: bool = True
    """False with precomputed features: no photo has to exist, and none is opened."""
    separator: str | None = None
    """What stands between the tags or labels in one cell, if the table does not show it."""
