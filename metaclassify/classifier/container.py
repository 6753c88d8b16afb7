"""A model file: Keras's ``.h5`` file, with a ``/metaclassify`` group and a checksum added.

The group has one JSON text, and the arrays that it points to. From format 2 on, the file ends in a
mark and the checksum of all that comes before. HDF5 knows its own length, and reads past them.
"""

import io
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from metaclassify.errors import ModelFileError, SettingsError
from metaclassify.storage.checksums import CHECKSUM_BYTES, append_checksum, has_checksum

FORMAT = 2
GROUP = "metaclassify"
_ARRAY = "$array"
_MARK = b"xxh3-64:"


def check_name(path: Path) -> None:
    if path.suffix not in (".h5", ".hdf5"):
        raise SettingsError(f"{path}: Keras opens a model only by its ending; name it .h5")


@dataclass(frozen=True)
class ModelFile:
    format: int
    state: dict[str, Any]
    network: bytes
    """The content of the Keras ``.h5`` file that is left without the state."""

    @classmethod
    def open(cls, path: Path) -> ModelFile:
        is_checked = _is_checked(path)
        try:
            with h5py.File(path, "r", locking=False) as file:
                version = _check(file, path)
                if version != 1 and not is_checked:
                    raise damaged(path)
                state = json.loads(
                    file[GROUP]["state"][()],
                    object_hook=lambda x: file[GROUP][x[_ARRAY]][()] if _ARRAY in x else x,
                )
                return cls(version, state, _network(file))
        except ModelFileError:
            raise
        except Exception as error:  # HDF5 meets a damaged file with errors of every class.
            raise damaged(path) from error


def write_model(path: Path, network: bytes, state: dict[str, Any]) -> None:
    """Write the content of a Keras ``.h5`` file, with ``state`` and the checksum added."""
    content = io.BytesIO(network)
    with h5py.File(content, "r+") as file:
        group = file.create_group(GROUP)
        group.attrs["format"] = FORMAT
        group["state"] = np.bytes_(json.dumps(_stored(state, group, "arrays"), sort_keys=True))
    content.seek(0, os.SEEK_END)
    content.write(_MARK)
    path.write_bytes(content.getbuffer())
    append_checksum(path)


def damaged(path: Path) -> ModelFileError:
    return ModelFileError(f"{path}: cut short, damaged or not a model file; copy or train it again")


def _is_checked(path: Path) -> bool:
    """False for a file with no checksum. A wrong one is refused before HDF5 parses anything."""
    try:
        with path.open("rb") as file:
            file.seek(max(path.stat().st_size - len(_MARK) - CHECKSUM_BYTES, 0))
            is_marked = file.read(len(_MARK)) == _MARK
    except OSError as error:
        raise ModelFileError(f"{path}: {error.strerror}; give a model that train saved") from error
    if is_marked and not has_checksum(path):
        raise damaged(path)
    return is_marked


def _network(file: h5py.File) -> bytes:
    content = io.BytesIO()
    with h5py.File(content, "w") as network:
        network.attrs.update(file.attrs)
        file.copy("model_weights", network)
    return content.getvalue()


def _stored(value: Any, group: h5py.Group, name: str) -> Any:
    if isinstance(value, np.ndarray):
        group[name] = value
        return {_ARRAY: name}
    if isinstance(value, dict):
        return {key: _stored(item, group, f"{name}/{key}") for key, item in value.items()}
    return value


def _check(file: h5py.File, path: Path) -> int:
    """The file's format number, if it is safe to read.

    People share models, and HDF5 can point into other files or claim more than it holds.
    """

    def is_unsafe(name: str, link: Any) -> bool | None:
        if not isinstance(link, h5py.HardLink):
            return True
        item = file[name]
        if isinstance(item, h5py.Dataset):
            return bool(item.external or item.is_virtual or item.nbytes > size) or None
        return None

    size = path.stat().st_size
    if file.visititems_links(is_unsafe):
        raise ModelFileError(f"{path}: refers to data outside itself; train the model again")
    if GROUP not in file:
        raise ModelFileError(f"{path}: not made by metaclassify; give a model that train saved")
    if (version := int(file[GROUP].attrs["format"])) > FORMAT:
        raise ModelFileError(
            f"{path}: has format {version}, and this release reads up to {FORMAT}; "
            "upgrade metaclassify"
        )
    return version
