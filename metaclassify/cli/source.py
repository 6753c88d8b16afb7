"""The options of every command that reads a source."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from metaclassify.collection import ReadOptions

_OPTIONS: dict[str, dict[str, Any]] = {
    "images": {
        "type": click.Path(exists=True, file_okay=False, path_type=Path),
        "help": "The folder that a table's paths start from.  [default: the table's]",
    },
    "image_column": {"metavar": "NAME", "help": "A table's column of photo paths."},
    "tags_column": {
        "metavar": "NAME",
        "multiple": True,
        "help": "A table's column of tags; may be repeated.",
    },
    "labels_column": {
        "metavar": "NAME",
        "multiple": True,
        "help": "A table's column of labels; may be repeated.",
    },
    "split_column": {"metavar": "NAME", "help": "A table's column of splits."},
    "separator": {"metavar": "TEXT", "help": "What stands between a cell's tags or labels."},
    "folder_labels": {
        "default": None,
        "help": "Take each subfolder's name as the label of its photos.  "
        "[default: only in a layout like train/dog/1.jpg]",
    },
}


def source_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options that say how to read a source; they arrive as one ``read_options``."""

    @wraps(command)
    def with_read_options(*arguments: Any, **options: Any) -> None:
        read_options = ReadOptions(**{name: _given(options.pop(name)) for name in _OPTIONS})
        command(*arguments, read_options=read_options, **options)

    decorated: Callable[..., None] = with_read_options
    for name, settings in reversed(_OPTIONS.items()):
        flag = name.replace("_", "-")
        declaration = f"--{flag}/--no-{flag}" if name == "folder_labels" else f"--{flag}"
        decorated = click.option(declaration, **settings)(decorated)
    return decorated


def _given(value: Any) -> Any:
    return None if value == () else value
