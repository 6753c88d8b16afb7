"""The ``/metaclassify`` group of a model file: one JSON text, and the arrays that it points to."""

import io
import json
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from metaclassify.errors import ModelFileError, SettingsError
from metaclassify.semantics.tagsets import State

FORMAT = 1
GROUP = "metaclassify"
_ARRAY = "$array"


def check_name(path: Path) -> None:
    if path.suffix not in (".h5", ".hdf5"):
        raise SettingsError(f"{path}: Keras opens a model only by its ending; name it .h5")


def with_state(network: bytes, state: State) -> bytes:
    """The content of a Keras ``.h5`` file, with ``state`` added."""
    content = io.BytesIO(network)
    with h5py.File(content, "r+") as file:
        group = file.create_group(GROUP)
        group.attrs["format"] = FORMAT
        group["state"] = np.bytes_(json.dumps(_stored(state, group, "arrays"), sort_keys=True))
    return content.getvalue()


def read_state(path: Path) -> State:
    try:
        path.open("rb").close()
    except OSError as error:
        raise ModelFileError(f"{path}: {error.strerror}; give a model that train saved") from error
    try:
        with h5py.File(path, "r", locking=False) as file:
            _check(file, path)
            state: State = json.loads(
                file[GROUP]["state"][()],
                object_hook=lambda x: file[GROUP][x[_ARRAY]][()] if _ARRAY in x else x,
            )
            return state
    except (OSError, KeyError, ValueError, TypeError, RuntimeError) as error:
        raise damaged(path) from error


def read_network(path: Path) -> bytes:
    """The reverse of `with_state`, for a file that `read_state` has accepted."""
    content = io.BytesIO()
    with h5py.File(path, "r", locking=False) as file, h5py.File(content, "w") as network:
        network.attrs.update(file.attrs)
        file.copy("model_weights", network)
    return content.getvalue()


def damaged(path: Path) -> ModelFileError:
    return ModelFileError(f"{path}: cut short, damaged or not a model file; copy or train it again")


def _stored(value: Any, group: h5py.Group, name: str) -> Any:
    if isinstance(value, np.ndarray):
        group[name] = value
        return {_ARRAY: name}
    if isinstance(value, dict):
        return {key: _stored(item, group, f"{name}/{key}") for key, item in value.items()}
    return value


def _check(file: h5py.File, path: Path) -> None:
    """People share models, and HDF5 can point into other files or claim more than it holds."""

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
