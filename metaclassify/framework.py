"""Keras, imported without TensorFlow's start-up noise. Every module takes it from here."""

import logging
import os
import platform
import tempfile
import warnings
from importlib.util import find_spec
from pathlib import Path

from metaclassify.errors import MissingDependencyError
from metaclassify.progress import silenced

__all__ = ["keras", "layers", "ops"]

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
if platform.machine() in ("x86_64", "AMD64"):  # Faster also where TensorFlow would leave it off.
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
if not find_spec("keras"):  # As in a bundle's environment.
    raise MissingDependencyError("this needs Keras and TensorFlow; pip install keras tensorflow")
with silenced():
    import keras
    from keras import layers, ops

    _DEVICES = keras.distribution.list_devices()  # Looking for a GPU is noisy too.

for _name in ("absl", "tensorflow"):
    logging.getLogger(_name).setLevel(logging.ERROR)
# An LSTM that gives only its last output has no mask to pass on, and Keras warns of that.
warnings.filterwarnings("ignore", r"Layer '\w+' \(of type LSTM\) was passed an input with a mask")


def sees_gpu() -> bool:
    return any(device.startswith(("gpu", "cuda")) for device in _DEVICES)


def is_tensorflow_on_cpu() -> bool:
    """The one case in which Keras does not compile a whole step by itself."""
    return bool(keras.backend.backend() == "tensorflow" and not sees_gpu())


def network_to_bytes(network: keras.Model) -> bytes:
    """The content of the network's ``.h5`` file. Keras saves only to a name with that ending."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "network.h5")
        with silenced():
            keras.saving.save_model(network, path, include_optimizer=False)
        return path.read_bytes()


def network_from_bytes(content: bytes) -> keras.Model:
    """Refuses the layers that would run code from the file."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "network.h5")
        path.write_bytes(content)
        return keras.saving.load_model(path, compile=False, safe_mode=True)
