"""Refusals that come before the slow imports and the long work."""

import os
from collections.abc import Iterable, Mapping
from itertools import chain
from pathlib import Path

import click

from metaclassify.collection import ReadOptions
from metaclassify.errors import InputError, SettingsError
from metaclassify.storage import Output
from metaclassify.storage.protected import PHOTO_SUFFIXES, RAW_SUFFIXES

SOURCE = "a table or a folder of photos"
VOCABULARY = "a text file with one term a line"

_FOLDER_TABLES = ("metadata.csv", "metadata.jsonl", "_classes.csv")

force_option = click.option(
    "--force", is_flag=True, help="Replace an output file that was edited, or is not ours."
)


def check_exists(path: Path | None, wanted: str) -> None:
    if path and not path.exists():
        raise InputError(f"{path}: no such file or folder; give {wanted}")


def check_outputs(
    paths: Mapping[str, Path | None], inputs: Iterable[object], force: bool
) -> list[Output | None]:
    """The output for each kind's path, or None for one that was not asked for.

    ``inputs`` may hold all the command's options. Not even ``force`` replaces a file among them.
    """
    given = (x.images if isinstance(x, ReadOptions) else x for x in inputs)
    values = chain.from_iterable(x if isinstance(x, tuple | list) else [x] for x in given)
    sources = [Path(x) for x in values if isinstance(x, str | Path) and x and os.path.exists(x)]
    targets = [path for path in paths.values() if path]
    for place, path in enumerate(targets):
        if any(_is_read_from(source, path) for source in sources):
            raise SettingsError(f"{path}: writing here would replace an input; choose another name")
        if path.resolve() in [other.resolve() for other in targets[:place]]:
            raise SettingsError(f"{path}: is named for two outputs; choose another name for one")
    return [Output(path, kind, force) if path else None for kind, path in paths.items()]


def _is_read_from(source: Path, path: Path) -> bool:
    """Whether the path is this input, a table in this folder, or a photo's text sidecar."""
    if source.is_file() and path.exists() and path.samefile(source):
        return True
    file = path.resolve()
    if file.is_relative_to(source.resolve()) and file.name.lower() in _FOLDER_TABLES:
        return True
    if not (file.is_file() and file.suffix.lower() in (".txt", ".json")):
        return False
    return any(
        file.stem in (other.name, other.stem)
        for other in file.parent.iterdir()
        if other.suffix.lower() in PHOTO_SUFFIXES or other.suffix.lower() in RAW_SUFFIXES
    )
