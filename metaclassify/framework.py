"""Keras, imported without TensorFlow's start-up noise. Every module takes it from here."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

__all__ = ["keras", "layers", "ops", "silenced"]


@contextmanager
def silenced() -> Iterator[None]:
    """Drop what is written to standard error meanwhile: TensorFlow's C++ side has no off switch."""
    sys.stderr.flush()
    original = os.dup(2)
    with open(os.devnull, "wb") as sink:
        os.dup2(sink.fileno(), 2)
    try:
        yield
    finally:
        sys.stderr.flush()
        os.dup2(original, 2)
        os.close(original)


os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
with silenced():
    import keras
    from keras import layers, ops

    keras.distribution.list_devices()  # Looking for a GPU is noisy too.

for _name in ("absl", "tensorflow"):
    logging.getLogger(_name).setLevel(logging.ERROR)
