"""The review page: one HTML file on which the user accepts or rejects suggested labels."""

import heapq
import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import xxhash

from metaclassify.annotation.review_pictures import Pictures
from metaclassify.classifier.prediction import Neighbour, Prediction
from metaclassify.evaluation.page import write_page
from metaclassify.keywords.spelling import fold
from metaclassify.storage import Output, StrPath

MAX_NEIGHBOURS = 6
MAX_RUNNERS_UP = 3
MIN_RUNNER_UP_SCORE = 0.05


def write_review(predictions: Iterable[Prediction], path: StrPath) -> None:
    """Write a page that needs no server and no network, and saves a results file for ``apply``."""
    content = _Content()
    for prediction in predictions:
        content.add(prediction)
    write_page(
        Output.at(path, "review page"),
        Path(__file__).with_name("review.html"),
        title="Review suggested keywords",
        data=content.finish(saved_name=f"{Path(path).stem}-accepted.jsonl"),
    )


class _Content:
    """The page's data. Neighbours and pictures recur, so photos refer to them by number."""

    def __init__(self) -> None:
        self._photos: list[dict[str, Any]] = []
        self._pictures = Pictures()
        self._neighbours: dict[tuple[int | None, tuple[str, ...]], int] = {}
        self._parents: dict[str, tuple[str, ...]] = {}
        self._key = xxhash.xxh3_64()

    def add(self, prediction: Prediction) -> None:
        self._key.update(json.dumps([prediction.image, prediction.id, prediction.new]).encode())
        self._parents.update((x, prediction.hierarchy.get(x, ())) for x in prediction.labels)
        self._photos.append(
            {
                "image": prediction.image,
                "id": prediction.id,
                "picture": self._pictures.number(os.fspath(prediction.path), large=True),
                "tags": prediction.tags,
                "labels": [self._chosen(prediction, label) for label in prediction.labels],
                "runnersUp": _runners_up(prediction),
                "neighbours": [self._neighbour(n) for n in prediction.neighbours[:MAX_NEIGHBOURS]],
            }
        )

    def finish(self, saved_name: str) -> dict[str, Any]:
        if any(self._parents.values()):  # A label that was never chosen has an unknown place.
            for photo in self._photos:
                photo["runnersUp"] = [x for x in photo["runnersUp"] if x["name"] in self._parents]
        return {
            "key": self._key.hexdigest(),
            "savedName": saved_name,
            "photos": self._photos,
            "parents": [item for item in self._parents.items() if item[1]],
            "neighbours": [{"picture": p, "labels": labels} for p, labels in self._neighbours],
            "pictures": self._pictures.addresses(),
        }

    def _chosen(self, prediction: Prediction, label: str) -> dict[str, Any]:
        chosen = _scored(prediction, label)
        if label not in prediction.new:
            chosen["carried"] = True
        if reason := prediction.reasons.get(label):
            chosen["tags"] = [(tag, _short(effect)) for tag, effect in reason.tags]
            chosen["neighbours"] = [
                (*self._neighbour(neighbour), _short(effect))
                for neighbour, effect in reason.neighbours[:MAX_NEIGHBOURS]
            ]
        return chosen

    def _neighbour(self, neighbour: Neighbour) -> tuple[int, tuple[str, ...]]:
        picture = self._pictures.number(neighbour.path, large=False) if neighbour.path else None
        number = self._neighbours.setdefault((picture, neighbour.labels), len(self._neighbours))
        return number, neighbour.shared_tags


def _runners_up(prediction: Prediction) -> list[dict[str, Any]]:
    taken = set(map(fold, (*prediction.labels, *prediction.tags)))
    likely = (label for label, score in prediction.scores.items() if score >= MIN_RUNNER_UP_SCORE)
    others = (label for label in likely if fold(label) not in taken)
    best = heapq.nlargest(MAX_RUNNERS_UP, others, key=prediction.scores.__getitem__)
    return [_scored(prediction, label) for label in best]


def _scored(prediction: Prediction, label: str) -> dict[str, Any]:
    return {"name": label, "score": _short(prediction.scores[label])}


def _short(number: float) -> float:
    return round(float(number), 4)
