"""What annotation tools and data sets export, turned into a table with a row for each photo."""

import csv
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from metaclassify.collection.context import is_context_column
from metaclassify.collection.options import ReadOptions, column_names
from metaclassify.collection.tables.cells import as_list, cell_text, is_nested
from metaclassify.collection.tables.columns import (
    ABSENT_COLUMN,
    IMAGE_NAMES,
    LABEL_NAMES,
    TAG_NAMES,
)
from metaclassify.collection.tables.flags import Words
from metaclassify.collection.tables.loaded import LoadedTable
from metaclassify.collection.tables.rows import MAX_TABLE_BYTES, Table, plain_name
from metaclassify.collection.tables.words import annotated_labels, is_labels_key, words_in
from metaclassify.collection.walk import is_photo
from metaclassify.errors import InputError, quoted, some_of
from metaclassify.keywords.spelling import distinct
from metaclassify.progress import log
from metaclassify.storage import read_text

Record = dict[str, Any]
_Task = tuple[Record, list[Words]]
"""A task of Label Studio: its data, and the labels that each annotator gave."""

_BOOKKEEPING = frozenset(
    {"id", "annotation_id", "annotator", "created_at", "updated_at", "lead_time", "agreement"}
)


def as_plain_table(table: Table, options: ReadOptions) -> tuple[Table, ReadOptions]:
    """An export as a plain table, and the options that are left to apply. Other tables pass."""
    controls, columns = column_names(options.labels_column), set(table.columns)
    try:
        if _is_coco(table):
            return _table(table, [row for _, coco in table for row in _coco(coco)]), options
        if table.is_typed and "data" in columns and columns & {"annotations", "completions"}:
            tasks = [_task(row, controls) for _, row in table]
        elif {"annotation_id", "annotator", "lead_time"} <= columns:
            tasks = _flat_tasks(LoadedTable(table), options)
        else:
            return _unwrapped(table), options
    except (LookupError, TypeError, AttributeError, ValueError) as error:
        tool = "COCO" if "images" in columns else "Label Studio"
        cause = f"lacks {quoted(error.args[0])}" if isinstance(error, KeyError) else "is malformed"
        raise InputError(
            f"{table.path}: an entry of this {tool} file {cause}; export it again"
        ) from error
    return _table(table, _agreed(table.path, tasks)), replace(options, labels_column=None)


def _table(source: Table, rows: list[Record]) -> Table:
    return Table.of(source.path, list(dict.fromkeys(key for row in rows for key in row)), rows)


def _unwrapped(table: Table) -> Table:
    """JSON that is one object: ``{"a.jpg": ["dog"], ...}``, or ``{"photos": [{...}, ...]}``."""
    if not table.is_typed or sum(1 for _ in zip(table, range(2), strict=False)) != 1:
        return table
    [(_, document)] = table
    if document and all(map(is_photo, document)):
        rows = [
            {"image": name, **(value if isinstance(value, dict) else {"labels": value})}
            for name, value in document.items()
        ]
        return _table(table, rows)
    arrays = [
        value
        for value in document.values()
        if isinstance(value, list) and value and all(isinstance(row, dict) for row in value)
    ]
    has_photo = isinstance(document.get(table.column(*IMAGE_NAMES) or ""), str | dict)
    return _table(table, arrays[0]) if len(arrays) == 1 and not has_photo else table


def _is_coco(table: Table) -> bool:
    has_keys = "images" in table.columns and table.column("categories", "annotations") is not None
    return has_keys and all(is_nested(row.get("images")) for _, row in table)


def _coco(document: Record) -> Iterable[Record]:
    """A photo has the categories of its objects. LVIS also lists those that were found absent."""
    names = {str(category["id"]): category["name"] for category in document.get("categories", ())}

    def named(ids: Iterable[Any]) -> list[str]:
        return [names[str(each)] for each in ids]

    notes: dict[str, list[Record]] = defaultdict(list)
    for note in document.get("annotations") or ():
        notes[str(note["image_id"])] += note.get("segments_info", [note])
    is_labelled = any("category_id" in note for some in notes.values() for note in some)
    for image in document["images"]:
        own = notes[str(image["id"])]
        row = {"image": image.get("file_name") or image.get("coco_url") or image["file_name"]}
        if is_labelled:
            likely = (note for note in own if "category_id" in note and note.get("score", 1) >= 0.5)
            row["labels"] = named(note["category_id"] for note in likely)
        if "neg_category_ids" in image:
            row[ABSENT_COLUMN] = named(image["neg_category_ids"])
        if captions := [note["caption"] for note in own if "caption" in note]:
            row["caption"] = captions
        yield row | {key: image[key] for key in ("tags", "keywords", "split") if key in image}


def _task(task: Record, controls: list[str]) -> _Task:
    """From the full JSON export. Skipped annotations and a model's predictions do not count."""
    notes = task.get("annotations") or task.get("completions") or []
    notes = [note for note in notes if not note.get("was_cancelled")]
    opinions = []
    for note in [note for note in notes if note.get("ground_truth")] or notes:
        results = [r for r in note["result"] if not controls or r.get("from_name") in controls]
        values = [r["value"] for r in results if any(map(is_labels_key, r.get("value", ())))]
        opinions.append(distinct(map(cell_text, annotated_labels(values))))
    return task["data"], opinions


def _flat_tasks(table: LoadedTable, options: ReadOptions) -> list[_Task]:
    """From the CSV and JSON-MIN exports: a row for each annotation, a column for each control."""
    fields = [column for column in table.columns if column not in _BOOKKEEPING]
    controls = column_names(options.labels_column) or _controls(table, fields)
    if missing := [control for control in controls if control not in fields]:
        raise InputError(
            f"{table.path}: no column {quoted(missing[0])}; choose from {some_of(fields)}"
        )
    labels = [words_in(table, control, ";", kaggle=False) for control in controls]
    tasks: dict[Any, _Task] = {}
    for row in range(len(table)):
        data = {field: table[field][row] for field in fields if field not in controls}
        _, opinions = tasks.setdefault(table["id"][row], (data, []))
        if controls and cell_text(table["annotation_id"][row]):
            opinions.append(distinct(label for cells in labels for label in cells[row] or ()))
    return list(tasks.values())


def _controls(table: LoadedTable, fields: list[str]) -> list[str]:
    """The export does not mark which columns the annotators filled, and which came with a task."""

    def is_annotation(cell: Any) -> bool:
        return any(isinstance(x, dict) and any(map(is_labels_key, x)) for x in as_list(cell) or ())

    usual = set(map(plain_name, (*LABEL_NAMES, "tag", "taxonomy")))
    certain = [f for f in fields if plain_name(f) in usual or any(map(is_annotation, table[f]))]
    known = {*certain, *map(table.column, (*IMAGE_NAMES, *TAG_NAMES, "split"))}
    others = [field for field in fields if field not in known and not is_context_column(field)]
    if not certain and len(others) == 1:
        return others
    if others:
        log.warning(
            "%s: not reading %s as labels; to choose the columns, give --labels-column for each",
            *(table.path, some_of(map(quoted, others))),
        )
    return certain


def _agreed(path: Path, tasks: list[_Task]) -> list[Record]:
    """A label on which a photo's annotators disagree is unknown for that photo."""
    every_label = distinct(x for _, opinions in tasks for opinion in opinions for x in opinion)
    rows, disputed = [], 0
    for data, opinions in tasks:
        row: Record = {**_with_image_key(data), "labels": None}
        if opinions:
            row["labels"] = [x for x in opinions[0] if all(x in other for other in opinions)]
            given = set().union(*opinions)
            if len(given) > len(row["labels"]):
                row[ABSENT_COLUMN] = [label for label in every_label if label not in given]
                disputed += 1
        rows.append(row)
    if disputed:
        log.info("%s: annotators disagree on %d photos; those labels are unknown", path, disputed)
    return rows


def _with_image_key(data: Record) -> Record:
    """A project may call its photos' field anything."""
    keys = [key for key, value in data.items() if is_photo(str(value).partition("?")[0])]
    return data if "image" in data or not keys else {"image": data[keys[0]], **data}


def open_images_names(table: Path) -> dict[str, str]:
    """The names of ids such as ``/m/0bt9lr``, from the class descriptions beside the table."""
    names = {}
    for file in sorted(table.parent.glob("*class*.csv")):
        if file != table and ("description" in file.name or file.name == "classes.csv"):
            rows = csv.reader(read_text(file, MAX_TABLE_BYTES).splitlines())
            names.update({row[0]: row[1].strip() for row in rows if len(row) == 2})
    if not names:
        log.warning(
            "%s: its labels are Open Images ids; for their names, put the data set's "
            "class-descriptions file beside it",
            table,
        )
    return names
