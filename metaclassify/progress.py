"""How the library tells of its work without printing: a logger, and bars that follow it.

``logging.getLogger("metaclassify").setLevel(logging.INFO)`` turns the bars on.
"""

import logging
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm

log = logging.getLogger("metaclassify")
log.addHandler(logging.NullHandler())


def progress(
    items: Iterable[Any] | None = None, *, title: str, unit: str, total: int | None = None
) -> "tqdm[Any]":
    """A bar on standard error, which appears only once the work has taken a second."""
    hidden = not log.isEnabledFor(logging.INFO)
    return tqdm(
        items, desc=title, unit=f" {unit}", total=total, delay=1, mininterval=0.5, disable=hidden
    )
