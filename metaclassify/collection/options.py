"""What the user can say about a source that does not speak for itself."""

from collections.abc import Sequence
from dataclasses import dataclass

from metaclassify.keywords.spelling import fold
from metaclassify.storage import StrPath

SPLIT_NAMES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
    **dict.fromkeys(("unlabelled", "unlabeled"), "unlabelled"),
}


@dataclass(frozen=True)
class ReadOptions:
    """How to read a source. A column left at ``None`` is recognised by its usual names."""

    image_column: str | None = None
    tags_column: str | Sequence[str] | None = None
    """One column's name, or several."""
    labels_column: str | Sequence[str] | None = None
    """One column's name, or several: of lists of labels, or of a 0 or 1 for one label each."""
    split_column: str | None = None
    images: StrPath | None = None
    """The folder that the photos' paths start from, if not the source's own."""
    needs_files: bool = True
    """False with precomputed features: no photo has to exist, and none is opened."""
    separator: str | None = None
    """What stands between the tags or labels in one cell, if the table does not show it."""
    folder_labels: bool | None = None
    """Whether each folder is a label. By default, only in a layout like ``train/dog/1.jpg``."""
    reads_metadata: bool = True
    """False to pass over the keywords and the context in a folder's or a table's photos."""


def split_named(name: str) -> str | None:
    """The split that a cell, a folder or a file of this name stands for."""
    return SPLIT_NAMES.get(fold(name))


def column_names(option: str | Sequence[str] | None) -> list[str]:
    """The columns that an option names."""
    return list(filter(None, [option] if isinstance(option, str) else option or ()))
