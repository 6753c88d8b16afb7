"""A checkpoint's tensors, from safetensors files or PyTorch's own, read one at a time."""

import pickle
import zipfile
from collections import OrderedDict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from safetensors import SafetensorError, safe_open

from metaclassify.errors import InputError

_STORAGES = {
    "FloatStorage": "float32",
    "HalfStorage": "float16",
    "BFloat16Storage": "bfloat16",
    "LongStorage": "int64",
}


class _Entry(NamedTuple):
    shape: tuple[int, ...]
    read: Callable[[], np.ndarray]


class Tensors(Mapping[str, np.ndarray]):
    """In float32. A file is opened for each, since one left open would hold all that was read."""

    def __init__(self, paths: Sequence[Path]) -> None:
        import ml_dtypes  # noqa: F401  # Teaches NumPy bfloat16.

        self._entries: dict[str, _Entry] = {}
        for path in paths:
            try:
                self._entries |= (_safe if path.suffix == ".safetensors" else _pickled)(path)
            except (SafetensorError, zipfile.BadZipFile, pickle.PickleError, OSError) as error:
                raise InputError(f"{path}: cannot be read ({error}); fetch it again") from error

    def shape(self, name: str) -> tuple[int, ...]:
        return self._entries[name].shape

    def __getitem__(self, name: str) -> np.ndarray:
        return self._entries[name].read().astype(np.float32, copy=False)

    def __contains__(self, name: object) -> bool:
        return name in self._entries

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)


def _safe(path: Path) -> dict[str, _Entry]:
    def read(name: str) -> Any:
        with safe_open(path, "numpy") as file:
            return file.get_tensor(name)

    with safe_open(path, "numpy") as file:
        shapes = {name: file.get_slice(name).get_shape() for name in file.keys()}  # noqa: SIM118
    return {name: _Entry(tuple(shape), partial(read, name)) for name, shape in shapes.items()}


def _pickled(path: Path) -> dict[str, _Entry]:
    """OpenAI's CLIPs are published only so: a zip of raw arrays, and a pickle that lists them."""
    with zipfile.ZipFile(path) as archive:
        root = archive.namelist()[0].partition("/")[0]
        with archive.open(f"{root}/data.pkl") as listing:
            return dict(_TensorsOnly(listing, zipfile.Path(path, f"{root}/data/")).load())


class _TensorsOnly(pickle.Unpickler):
    """Refuses all else, since a pickle can run any code."""

    def __init__(self, listing: Any, arrays: zipfile.Path) -> None:
        super().__init__(listing)
        self._arrays = arrays

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == ("collections", "OrderedDict"):
            return OrderedDict
        if (module, name) == ("torch._utils", "_rebuild_tensor_v2"):
            return lambda *arguments: _tensor(*arguments[:4])
        if module == "torch" and name in _STORAGES:
            return _STORAGES[name]
        raise pickle.UnpicklingError(f"it holds {module}.{name}, and not only tensors")

    def persistent_load(self, pid: Any) -> Callable[[], np.ndarray]:
        _, dtype, key, *_ = pid
        return lambda: np.frombuffer((self._arrays / key).read_bytes(), dtype)


def _tensor(
    storage: Callable[[], np.ndarray], offset: int, shape: Sequence[int], steps: Sequence[int]
) -> _Entry:
    def read() -> np.ndarray:
        values = storage()  # NumPy refuses a view that reaches outside it.
        size = values.itemsize
        strides = [step * size for step in steps]
        return np.ndarray(shape, values.dtype, values.view(np.uint8), offset * size, strides)

    return _Entry(tuple(shape), read)
