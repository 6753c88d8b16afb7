"""Refusals that come before the slow imports and the long work."""

from collections.abc import Iterable
from pathlib import Path

from metaclassify.errors import InputError, SettingsError
from metaclassify.storage import check_writable

SOURCE = "a table or a folder of photos"
VOCABULARY = "a text file with one term a line"


def check_exists(path: Path | None, wanted: str) -> None:
    if path and not path.exists():
        raise InputError(f"{path}: no such file or folder; give {wanted}")


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[object]) -> None:
    """Refuse an output that cannot be written, or that would replace an input or another output."""
    clashes = {x.resolve(): "would replace an input" for x in inputs if isinstance(x, Path)}
    for path in filter(None, outputs):
        if clash := clashes.get(path.resolve()):
            raise SettingsError(f"{path}: writing here {clash}; choose another name")
        check_writable(path)
        clashes[path.resolve()] = "would replace the other output"
