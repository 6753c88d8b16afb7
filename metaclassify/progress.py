"""How the library tells of its work without printing: a logger, and bars that follow it.

``logging.getLogger("metaclassify").setLevel(logging.INFO)`` turns the bars on.
"""

import logging
import os
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from tqdm import tqdm

log = logging.getLogger("metaclassify")
log.addHandler(logging.NullHandler())
_redirecting = threading.RLock()


def progress(
    items: Iterable[Any] | None = None, *, title: str, unit: str, total: int | None = None
) -> tqdm[Any]:
    """A bar on standard error, which appears only once the work has taken a second."""
    hidden = sys.stderr is None or not log.isEnabledFor(logging.INFO)
    return tqdm(
        items, desc=title, unit=f" {unit}", total=total, delay=1, mininterval=0.5, disable=hidden
    )


@contextmanager
def recording_warnings() -> Iterator[list[str]]:
    """What this thread warns of meanwhile, for a page whose reader never sees the terminal."""
    warnings: list[str] = []
    thread = threading.get_ident()

    def note(record: logging.LogRecord) -> bool:
        if record.levelno >= logging.WARNING and record.thread == thread:
            warnings.append(record.getMessage())
        return True

    log.addFilter(note)
    try:
        yield warnings
    finally:
        log.removeFilter(note)


@contextmanager
def silenced() -> Iterator[None]:
    """Drop what is written to standard error meanwhile: TensorFlow's C++ has no off switch.

    Keras logs through absl, which would also configure the root logger if that had no handler.
    """
    if sys.stderr is None:  # A program without a console, as under pythonw.
        yield
        return
    with _redirecting, open(os.devnull, "wb") as sink:
        logging.root.addHandler(placeholder := logging.NullHandler())
        sys.stderr.flush()
        original = os.dup(2)
        os.dup2(sink.fileno(), 2)
        try:
            yield
        finally:
            sys.stderr.flush()
            os.dup2(original, 2)
            os.close(original)
            logging.root.removeHandler(placeholder)
