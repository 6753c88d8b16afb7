"""Run a network: in int8 under LiteRT on a CPU, and otherwise in Keras."""

import gc
import queue
import shutil
import threading
from collections.abc import Callable
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from metaclassify.errors import MissingDependencyError
from metaclassify.parallel import cores
from metaclassify.progress import log, silenced
from metaclassify.storage import atomic_path, cache_folder, sole_maker
from metaclassify.storage.checksums import append_checksum, has_checksum

CONVERSION = 2  # Raise it when a network's graph or its conversion changes.
MAX_INTERPRETERS = 8  # Each packs a copy of the weights; further cores become their threads.

Runner = Callable[..., np.ndarray]
_runners: dict[tuple[str, str], Runner] = {}
_starting = threading.Lock()


def default_dtype() -> str:
    """The fastest arithmetic for this machine's device."""
    return "bfloat16" if has_gpu() else "int8"


@cache
def has_gpu() -> bool:
    if not shutil.which("nvidia-smi"):  # Spares a machine without one the import of Keras.
        return False
    from metaclassify.framework import sees_gpu

    return sees_gpu()


def batch_size(dtype: str) -> int:
    """A few sequences fill a CPU's caches; Keras needs more to pay for each call."""
    return 4 if dtype == "int8" else 128 if has_gpu() else 32


def runner(key: str, dtype: str, build: Callable[[], Any]) -> Runner:
    """A function from input arrays to the network's output, which threads may share."""
    with _starting:
        if (key, dtype) not in _runners:
            is_lite = dtype == "int8"
            made = LiteRunner(converted(key, build)) if is_lite else _KerasRunner(build, dtype)
            _runners[key, dtype] = made
        return _runners[key, dtype]


def converted(key: str, build: Callable[[], Any], int8: bool = True) -> Path:
    """The network's LiteRT file. It is built only if the cache lacks a whole conversion."""
    path = cache_folder("networks") / f"{key}-v{CONVERSION}.tflite"
    with sole_maker(path, is_whole=has_checksum) as missing:
        if missing:
            what = key if int8 else "the model"
            if not any(map(find_spec, ("tensorflow", "jax", "torch"))):
                raise MissingDependencyError(
                    f"{path.parent} has no whole conversion of {what}, and making one needs "
                    "TensorFlow; run `metaclassify bundle` where that is installed"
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
        inputs = list(arrays) if len(arrays) > 1 else arrays[0]
        with self._turn:
            return np.asarray(self._network.predict_on_batch(inputs), np.float32)
