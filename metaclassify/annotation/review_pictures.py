"""The review page's pictures: thumbnails inside it while they are few, else links to the photos."""

from pathlib import Path

from metaclassify.errors import MetaclassifyError
from metaclassify.evaluation.page import data_url
from metaclassify.features.decode import thumbnail
from metaclassify.parallel import in_threads
from metaclassify.progress import progress

BROWSER_SUFFIXES = frozenset({".avif", ".bmp", ".gif", ".jfif", ".jpeg", ".jpg", ".png", ".webp"})
MAX_EMBEDDED_PHOTOS = 2000
PIXEL_BUDGET = 300_000_000  # Summed over the thumbnails' squares; about 60 MB of page.
LARGE_SIDE, SMALL_SIDE = 480, 160


class Pictures:
    """Numbers the files that the page shows, each once."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}
        self._large: set[str] = set()

    def number(self, path: str, *, large: bool) -> int:
        if large:
            self._large.add(path)
        return self._numbers.setdefault(path, len(self._numbers))

    def addresses(self) -> list[tuple[str | None, str | None]]:
        """For each number, a thumbnail and a link to the file; either may be missing."""
        sides = self._sides()
        made = in_threads(lambda path: _thumbnail(path, sides[path]), sides)
        shown = progress(made, title="Making thumbnails", unit="photos", total=len(sides))
        thumbnails = dict(zip(sides, shown, strict=True))
        return [(thumbnails.get(path), _link(path)) for path in self._numbers]

    def _sides(self) -> dict[str, int]:
        """The files that get a thumbnail, and its size."""
        few = len(self._large) <= MAX_EMBEDDED_PHOTOS
        sides = {
            path: LARGE_SIDE if path in self._large else SMALL_SIDE
            for path in self._numbers
            if few or not _browser_shows(path)
        }
        pixels = sum(side**2 for side in sides.values())
        scale = (PIXEL_BUDGET / max(pixels, PIXEL_BUDGET)) ** 0.5
        return {path: max(64, round(side * scale)) for path, side in sides.items()}


def _browser_shows(path: str) -> bool:
    return Path(path).suffix.lower() in BROWSER_SUFFIXES


def _link(path: str) -> str | None:
    return Path(path).absolute().as_uri() if _browser_shows(path) else None


def _thumbnail(path: str, side: int) -> str | None:
    try:
        return data_url(thumbnail(path, side))
    except MetaclassifyError:  # With precomputed features, a photo need not be on this machine.
        return None
