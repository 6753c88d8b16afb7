"""Run a network: in int8 under LiteRT on a CPU, and otherwise in Keras."""

import gc
import queue
import shutil
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from metaclassify.errors import MissingDependencyError, SettingsError
from metaclassify.parallel import cores
from metaclassify.progress import log, silenced
from metaclassify.storage import atomic_path, cache_folder, sole_maker
from metaclassify.storage.checksums import append_checksum, has_checksum

CONVERSION = 2  # Raise it when a network's graph or its conversion changes.
MAX_INTERPRETERS = 8  # Each packs a copy of the weights; further cores become their threads.
_GPU_BATCH_SIZE = 128

Runner = Callable[..., np.ndarray]
_runners: dict[tuple[str, str], Runner] = {}
_starting = threading.Lock()


def default_dtype() -> str:
    """The fastest arithmetic for this machine's device."""
    return "bfloat16" if has_gpu() else "int8"


@cache
def has_gpu() -> bool:
    # A machine without one is spared the import of Keras.
    if not (shutil.which("nvidia-smi") and find_spec("keras")):
        return False
    from metaclassify.framework import sees_gpu

    return sees_gpu()


def batch_size(dtype: str) -> int:
    """A few sequences fill a CPU's caches; Keras needs more to pay for each call."""
    return 4 if dtype == "int8" else _GPU_BATCH_SIZE if has_gpu() else 32


def runner(key: str, dtype: str, build: Callable[[], Any]) -> Runner:
    """A function from input arrays to the network's output, which threads may share."""
    if dtype == "int8":
        return _shared(key, dtype, lambda: LiteRunner(converted(key, build)))
    return _shared(key, dtype, lambda: _KerasRunner(build, dtype))


def exact_runner(key: str, build: Callable[[], Any]) -> Runner:
    """The same in float32, for a network that the user trained."""
    return _shared(key, "float32", lambda: exact_lite(key, build) or _KerasRunner(build, "float32"))


def exact_lite(key: str, build: Callable[[], Any]) -> LiteRunner | None:
    """LiteRT in float32; or ``None`` where Keras should run, as on a GPU."""
    with suppress(SettingsError):  # Only TensorFlow's backend converts.
        return None if has_gpu() else LiteRunner(converted(key, build, int8=False))
    return None


def _shared(key: str, dtype: str, start: Callable[[], Runner]) -> Runner:
    with _starting:
        if (key, dtype) not in _runners:
            _runners[key, dtype] = start()
        return _runners[key, dtype]


def cache_entry(path: Path) -> dict[str, Path]:
    return {path.relative_to(cache_folder()).as_posix(): path}


def converted(key: str, build: Callable[[], Any], int8: bool = True) -> Path:
    """The network's LiteRT file. It is built only if the cache lacks a whole conversion."""
    path = cache_folder("networks") / f"{key}-v{CONVERSION}.tflite"
    with sole_maker(path, is_whole=has_checksum) as missing:
        if missing:
            what = key if int8 else "the model"
            if not find_spec("keras"):
                raise MissingDependencyError(
                    f"{path.parent} has no whole conversion of {what}, and making one needs "
                    "TensorFlow; where that is installed, run metaclassify bundle"
                    + " --all-languages"
                    * ("multilingual" in key)
                )
            from metaclassify.encoders.convert import check_backend, convert

            check_backend()
            network = build()
            log.info("Converting %s for this CPU; this happens once.", what)
            with atomic_path(path) as draft:
                convert(network, draft, int8)
                append_checksum(draft)
            del network
            gc.collect()
    return path


class LiteRunner:
    """One interpreter a core, which is faster than one interpreter on all cores."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._idle: queue.LifoQueue[Any] = queue.LifoQueue()
        for _ in range(min(cores(), MAX_INTERPRETERS)):
            self._idle.put(None)

    def __call__(self, *arrays: np.ndarray) -> np.ndarray:
        interpreter = self._idle.get()
        try:
            interpreter = interpreter or self._start()
            inputs = list(zip(interpreter.get_input_details(), arrays, strict=True))
            if any(place["shape"][0] != len(array) for place, array in inputs):
                for place, array in inputs:
                    interpreter.resize_tensor_input(place["index"], array.shape)
                interpreter.allocate_tensors()
            for place, array in inputs:
                interpreter.set_tensor(place["index"], array.astype(place["dtype"], copy=False))
            interpreter.invoke()
            output: np.ndarray = interpreter.get_tensor(
                interpreter.get_output_details()[0]["index"]
            )
            return output
        finally:
            self._idle.put(interpreter)

    def _start(self) -> Any:
        from ai_edge_litert.interpreter import Interpreter

        interpreter = Interpreter(str(self._path), num_threads=-(-cores() // MAX_INTERPRETERS))
        with silenced():
            interpreter.allocate_tensors()
        return interpreter


class _KerasRunner:
    def __init__(self, build: Callable[[], Any], dtype: str) -> None:
        from metaclassify.framework import keras

        previous = keras.config.dtype_policy()
        keras.config.set_dtype_policy("mixed_bfloat16" if dtype == "bfloat16" else dtype)
        try:
            self._network = build()
        finally:
            keras.config.set_dtype_policy(previous)
        self._turn = threading.Lock()

    def __call__(self, *arrays: np.ndarray) -> np.ndarray:
        count, inputs = len(arrays[0]), list(arrays)
        if has_gpu():  # XLA takes seconds to compile for each size of batch, so it gets only one.
            size = max(count, _GPU_BATCH_SIZE)
            inputs = [x if count == size else np.resize(x, (size, *x.shape[1:])) for x in arrays]
        with self._turn:
            outputs = self._network.predict_on_batch(inputs if len(inputs) > 1 else inputs[0])
        return np.asarray(outputs[:count], np.float32)
