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
    "tags_column": {"metavar": "NAME", "help": "A table's column of tags."},
    "labels_column": {"metavar": "NAME", "help": "A table's column of labels."},
    "split_column": {"metavar": "NAME", "help": "A table's column of splits."},
    "separator": {"metavar": "TEXT", "help": "What stands between a cell's tags or labels."},
}


def source_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options that say how to read a source; they arrive as one ``read_options``."""

    @wraps(command)
    def with_read_options(*arguments: Any, **options: Any) -> None:
        read_options = ReadOptions(**{name: options.pop(name) for name in _OPTIONS})
        command(*arguments, read_options=read_options, **options)

    decorated: Callable[..., None] = with_read_options
    for name, settings in reversed(_OPTIONS.items()):
        decorated = click.option(f"--{name.replace('_', '-')}", **settings)(decorated)
    return decorated
