"""Which column of a table holds what."""

from dataclasses import dataclass

from metaclassify.collection.options import ReadOptions
from metaclassify.collection.rows import Table
from metaclassify.errors import InputError
from metaclassify.keywords.spelling import fold

# The usual names, the likeliest first.
USUAL_NAMES = {
    "image": (
        *("image", "file_name", "image_path", "file_path", "path", "source_file", "image_file"),
        *("image_name", "file", "photo", "picture", "img", "images", "image_id", "photo_id", "id"),
    ),
    "tags": ("tags", "tag", "keywords", "keyword", "user_tags", "tag_string"),
    "labels": (
        *("labels", "label", "classes", "class", "categories", "category", "target", "targets"),
        *("attribute_ids", "concepts"),
    ),
    "split": ("split", "subset", "partition"),
}
SPLIT_NAMES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
    **dict.fromkeys(("unlabelled", "unlabeled"), "unlabelled"),
}
_YES = frozenset({"1", "1.0", "true"})
_NO = frozenset({"0", "0.0", "false", ""})


@dataclass(frozen=True)
class Columns:
    """The part that each column plays."""

    image: str
    tags: str | None
    labels: str | None
    split: str | None
    flags: list[str]
    """In a table without a labels column: those with a 0 or 1 for one label each."""
    others: list[str]


def find_columns(table: Table, options: ReadOptions) -> Columns:
    named = {role: _named(table, getattr(options, f"{role}_column")) for role in USUAL_NAMES}
    image, tags, labels, split = (
        named[role] or _first_free(table, names, set(named.values()))
        for role, names in USUAL_NAMES.items()
    )
    if image is None:
        raise InputError(f"{table.path}: no column of photos; name one with --image-column")
    rest = [column for column in table.columns if column not in {image, tags, labels, split}]
    flags = [] if labels else _flag_columns(table, rest)
    return Columns(image, tags, labels, split, flags, [c for c in rest if c not in flags])


def split_named(name: str) -> str | None:
    """The split that a cell, a folder or a file of this name stands for."""
    return SPLIT_NAMES.get(fold(name))


def is_set(flag: object) -> bool:
    return str(flag).strip().lower() in _YES


def _named(table: Table, name: str | None) -> str | None:
    column = table.column(name) if name else None
    if name and column is None:
        raise InputError(f"{table.path}: no column {name!r}; choose from {table.columns}")
    return column


def _first_free(table: Table, names: tuple[str, ...], taken: set[str | None]) -> str | None:
    return next((c for c in map(table.column, names) if c and c not in taken), None)


def _flag_columns(table: Table, columns: list[str]) -> list[str]:
    """The 0/1 columns, unless there is just one among others, which is a remark and no label."""
    flags, allowed = columns, _YES | _NO
    filled: set[str] = set()
    for _, row in table if columns else ():
        cells = {column: str(row.get(column, "")).strip().lower() for column in flags}
        flags = [column for column in flags if cells[column] in allowed]
        filled.update(column for column in flags if cells[column])
        if not flags:
            break
    if not filled.intersection(flags) or (len(flags) == 1 and len(columns) > 1):
        return []
    return flags
