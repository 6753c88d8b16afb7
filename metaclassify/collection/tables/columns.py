"""Which column of a table holds what."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from metaclassify.collection.options import ReadOptions, column_names
from metaclassify.collection.tables.cells import cell_text
from metaclassify.collection.tables.flags import Flag, confidence_in, count_flags, flag_in
from metaclassify.collection.tables.loaded import LoadedTable
from metaclassify.collection.tables.rows import plain_name
from metaclassify.errors import InputError, quoted, some_of
from metaclassify.progress import log

# The usual names, the likeliest first.
IMAGE_NAMES = (
    *("image", "file_name", "image_path", "file_path", "path", "source_file", "image_file"),
    *("image_name", "file", "photo", "picture", "img", "images", "image_id", "photo_id", "id"),
    *("img_path", "image_filename", "image_index", "fname", "image_url", "photo_url", "url"),
)
TAG_NAMES = ("tags", "tag", "keywords", "keyword", "user_tags", "tag_string")
LABEL_NAMES = (
    *("labels", "label", "classes", "class", "categories", "category", "target", "targets"),
    *("attribute_ids", "concepts", "display_name", "label_name", "label_names", "class_name"),
    *("class_names", "category_name", "choice", "choices"),
)
ABSENT_COLUMN = "absent_labels"
_SPLIT_NAMES = ("split", "subset", "partition")
_CONFIDENCE = re.compile(r".*(confidence|probabilit).*|conf|probs?|scores|(is)?present")
_MAYBE_CONFIDENCE = re.compile(
    r"(is|label|ground)?(score|value|answer|presence|applies|positive|truth|target|relevant)"
)
_LIKE_LABELS = re.compile("label(?!l?e[rd])|class(?!if)|categor|concept|truth|species|choices")


@dataclass(frozen=True)
class Columns:
    """The part that each column plays."""

    image: str
    tags: list[str]
    labels: list[str]
    """Those whose cells name labels."""
    flags: list[str]
    """Those with a 0 or 1 for one label each."""
    absent: str | None
    confidence: str | None
    split: str | None
    others: list[str]


def find_columns(table: LoadedTable, options: ReadOptions) -> Columns:
    """The columns that the options name, and for the other parts those with the usual names."""
    chosen = (
        options.image_column,
        options.tags_column,
        options.labels_column,
        options.split_column,
    )
    images, tags, labels, splits = ([_named(table, x) for x in column_names(o)] for o in chosen)
    are_labels_named = bool(labels)
    free = [column for column in table.columns if column not in {*images, *tags, *labels, *splits}]

    def take(columns: list[str]) -> list[str]:
        free[:] = [column for column in free if column not in columns]
        return columns

    def first(names: Sequence[str]) -> list[str]:
        return take([column for column in map(table.column, names) if column in free][:1])

    images = images or first(IMAGE_NAMES)
    if not images:
        raise InputError(f"{table.path}: no column of photos; name one with --image-column")
    splits = splits or first(_SPLIT_NAMES)
    absent = first([ABSENT_COLUMN])
    tags = tags or first(TAG_NAMES) + take(_numbered(table, free, TAG_NAMES))
    if are_labels_named:
        flags = [c for c in labels if _is_named_flag(table, c, among=len(labels))]
        labels = [column for column in labels if column not in flags]
    else:
        labels = first(LABEL_NAMES) + take(_numbered(table, free, LABEL_NAMES))
        flags = [] if labels else take(_flag_columns(table, free))
    has_tag_rows = any(map(is_one_tag, tags)) and not flags
    confidence = take(_confidence(table, free, images[0])) if labels or has_tag_rows else []
    if not are_labels_named:
        _warn_of_unread(table, free, labels, tags if options.tags_column is None else None)
    return Columns(
        images[0], tags, labels, flags, _only(absent), _only(confidence), _only(splits), free
    )


def is_one_tag(column: str) -> bool:
    """Whether a column's name is in the singular, as in a table with a row for each tag."""
    return _is_one_of(column, ("tag", "keyword"))


def _only(columns: list[str]) -> str | None:
    return columns[0] if columns else None


def _named(table: LoadedTable, name: str) -> str:
    if column := table.column(name):
        return column
    choices = some_of(map(quoted, table.columns), shown=12)
    raise InputError(f"{table.path}: no column {quoted(name)}; choose from {choices}")


def _is_one_of(column: str, names: Sequence[str]) -> bool:
    return plain_name(column) in map(plain_name, names)


def _numbered(table: LoadedTable, columns: list[str], names: Sequence[str]) -> list[str]:
    """``label2``, ``Label 3`` and ``label.4``, unless they hold the flags of numbered labels."""
    matches = (re.fullmatch(r"(\D+?)[ .#(\[]*\d+[)\]]?", column) for column in columns)
    numbered = [match[0] for match in matches if match and _is_one_of(match[1], names)]
    are_flags = all(_flag_share(table, column) > 0.5 for column in numbered)
    return [] if are_flags and not table.column(*names) else numbered


def _is_named_flag(table: LoadedTable, column: str, among: int) -> bool:
    """A lone column called ``label`` or ``class`` that holds 0 and 1 has two classes."""
    if among == 1:
        return not _is_one_of(column, LABEL_NAMES) and _flag_share(table, column) == 1
    return _flag_share(table, column) > 0.5


def _flag_share(table: LoadedTable, column: str) -> float:
    """The share of flags among the filled cells, if at least one says yes or no."""
    texts = {cell for cell in table[column] if isinstance(cell, str)}
    if {"x", "y"} <= texts:  # These are letters, and not two ways to say yes.
        return 0
    counts = count_flags(table, column)
    flags = counts[Flag.YES] + counts[Flag.NO] + counts[Flag.MINUS_ONE]
    return flags and flags / (flags + counts[None])


def _flag_columns(table: LoadedTable, columns: list[str]) -> list[str]:
    """The 0/1 columns, unless there is just one among others, which is a remark and no label."""
    flags = [c for c in columns if not _is_one_of(c, TAG_NAMES) and _holds_flags(table, c)]
    flags = [column for column in flags if plain_name(column) != "confidence"]
    return [] if len(flags) == 1 and len(columns) > 1 else flags


def _holds_flags(table: LoadedTable, column: str) -> bool:
    """A few slips do not count, so that they are reported. A column of counts is no slip."""
    if (share := _flag_share(table, column)) == 1 or share < 0.75:
        return share == 1
    return sum(cell_text(x).isdigit() and flag_in(x) is None for x in table[column]) < 2


def _confidence(table: LoadedTable, free: list[str], image: str) -> list[str]:
    """The column that says whether each row's label or tag applies, if there is one.

    A vague name counts only where photos have several rows, since a photo may have a score too.
    """
    names = [cell for cell in table[image] if isinstance(cell, str | int)]
    repeats_photos = len(set(names)) < len(names)
    for column in free:
        name = plain_name(column)
        if _CONFIDENCE.fullmatch(name):
            first = next(filter(cell_text, table[column]), None)
            if first is not None and not isinstance(first, dict):  # Results have scores by label.
                return [column]
        is_candidate = _MAYBE_CONFIDENCE.fullmatch(name) and (repeats_photos or name == "answer")
        if is_candidate and _are_probabilities(table, column):
            return [column]
    return []


def _are_probabilities(table: LoadedTable, column: str) -> bool:
    try:
        numbers = [x for x in table.parsed(column, confidence_in) if x is not None]
    except InputError:
        return False
    return bool(numbers) and max(numbers) <= 1


def _is_like_labels(table: LoadedTable, column: str, has_labels: bool) -> bool:
    """By its name, or by the keys of the objects in it. Ids beside names repeat those."""
    names = [plain_name(column)]
    if has_labels and names[0].endswith(("id", "idx", "index")):
        return False
    if not has_labels and isinstance(first := table[column][0], dict):
        names += map(str, first)
    return _is_one_of(column, LABEL_NAMES) or any(map(_LIKE_LABELS.search, names))


def _warn_of_unread(
    table: LoadedTable, unread: list[str], labels: list[str], tags: list[str] | None
) -> None:
    """Name the columns that look like labels or tags, and are not read as such."""
    unread = [column for column in unread if not column.startswith("score:")]  # As in our results.
    like_flags = [column for column in unread if _flag_share(table, column) > 0.5]
    like_scores = [] if labels else [c for c in unread if _are_probabilities(table, c)]
    like_labels = [column for column in unread if _is_like_labels(table, column, bool(labels))]
    if labels and (len(like_flags) < 2 or table.column("xmin")):  # Flags of a box are no labels.
        like_flags = []
    slips = []
    for column in like_flags:
        odd = next((n for n, cell in enumerate(table[column]) if flag_in(cell) is None), None)
        if odd is not None:
            slips.append(f"{table.describe(odd, column)} is not 1, 0 or NA")
    if slips:
        log.warning("%s", some_of(slips, shown=2))
    like_tags = [column for column in unread if tags and _is_one_of(column, TAG_NAMES)]
    for columns, part in ((like_labels + like_flags, "labels"), (like_tags, "tags")):
        if columns:
            log.warning(
                "%s: not reading %s as %s; to choose the columns, give --%s-column for each",
                *(table.path, some_of(map(quoted, dict.fromkeys(columns))), part, part),
            )
    if scores := [quoted(column) for column in like_scores if column not in like_flags]:
        log.warning(
            "%s: not reading %s as labels; a label's column holds 1, 0 or NA, and not scores",
            *(table.path, some_of(scores)),
        )
