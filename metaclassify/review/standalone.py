"""The review page as one file, which needs no server and saves a results file for ``apply``."""

import heapq
import os
from collections.abc import Iterable
from pathlib import Path

from metaclassify.classifier.prediction import Neighbour, Prediction
from metaclassify.errors import MetaclassifyError
from metaclassify.features.decode import thumbnail
from metaclassify.keywords.spelling import fold
from metaclassify.parallel import in_threads
from metaclassify.progress import progress
from metaclassify.review import page
from metaclassify.storage import Output, StrPath

BROWSER_SUFFIXES = frozenset({".avif", ".bmp", ".gif", ".jfif", ".jpeg", ".jpg", ".png", ".webp"})
MAX_EMBEDDED_PHOTOS = 2000
PIXEL_BUDGET = 200_000_000  # Summed over the thumbnails' squares; about 30 MB of page.
LARGE_SIDE, SMALL_SIDE = 800, 240


def write_review(predictions: Iterable[Prediction], path: StrPath) -> None:
    """Write a page that shows these predictions without a server or a network."""
    pictures = _Pictures()
    photos = []
    parents: dict[str, tuple[str, ...]] = {}
    for prediction in predictions:
        parents.update((label, prediction.hierarchy.get(label, ())) for label in prediction.labels)
        photos.append(_photo(prediction, pictures))
    if any(parents.values()):  # A label that was never chosen has an unknown place.
        for photo in photos:
            photo["labels"] = [label for label in photo["labels"] if label["name"] in parents]
    data = {
        "name": Path(path).stem,
        "photos": photos,
        "parents": [(label, levels) for label, levels in parents.items() if levels],
        "pictures": pictures.addresses(),
    }
    Output.at(path, "review page").write(page.render("Review keywords", data))


def _photo(prediction: Prediction, pictures: _Pictures) -> page.Json:
    labels = [
        {
            "name": label,
            "score": page.rounded(prediction.scores[label]),
            "isSuggested": label in prediction.new,
            "isCarried": label in prediction.labels and label not in prediction.new,
        }
        for label in (*prediction.labels, *_runners_up(prediction))
    ]
    return {
        "image": prediction.image,
        "id": prediction.id,
        "picture": pictures.of_photo(prediction),
        "tags": prediction.tags,
        "labels": labels,
        "explanation": page.explanation(prediction, pictures.of_neighbour),
    }


def _runners_up(prediction: Prediction) -> list[str]:
    taken = set(map(fold, (*prediction.labels, *prediction.tags)))
    others = (
        label
        for label, score in prediction.scores.items()
        if score >= page.MIN_RUNNER_UP_SCORE and fold(label) not in taken
    )
    return heapq.nlargest(page.MAX_RUNNERS_UP, others, key=prediction.scores.__getitem__)


class _Pictures:
    """Numbers the files that the page shows. It holds them while they are few, else links them."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}
        self._large: set[str] = set()

    def of_photo(self, prediction: Prediction) -> int:
        path = os.fspath(prediction.path)
        self._large.add(path)
        return self._numbers.setdefault(path, len(self._numbers))

    def of_neighbour(self, neighbour: Neighbour) -> int | None:
        if neighbour.path is None:
            return None
        return self._numbers.setdefault(neighbour.path, len(self._numbers))

    def addresses(self) -> list[tuple[str | None, str | None]]:
        """For each number, a thumbnail and a link to the file; either may be missing."""
        sides = self._sides()
        made = in_threads(lambda path: _thumbnail(path, sides[path]), sides)
        shown = progress(made, title="Making thumbnails", unit="photos", total=len(sides))
        thumbnails = dict(zip(sides, shown, strict=True))
        return [(thumbnails.get(path), _link(path)) for path in self._numbers]

    def _sides(self) -> dict[str, int]:
        """The files that get a thumbnail, and its size."""
        are_few = len(self._large) <= MAX_EMBEDDED_PHOTOS
        sides = {
            path: LARGE_SIDE if path in self._large else SMALL_SIDE
            for path in self._numbers
            if are_few or not _link(path)
        }
        pixels = sum(side**2 for side in sides.values())
        scale = (PIXEL_BUDGET / max(pixels, PIXEL_BUDGET)) ** 0.5
        return {path: max(64, round(side * scale)) for path, side in sides.items()}


def _link(path: str) -> str | None:
    file = Path(path)
    return file.absolute().as_uri() if file.suffix.lower() in BROWSER_SUFFIXES else None


def _thumbnail(path: str, side: int) -> str | None:
    try:
        return page.data_url(thumbnail(path, side), "image/jpeg")
    except MetaclassifyError:  # With precomputed features, a photo need not be on this machine.
        return None
