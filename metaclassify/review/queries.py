"""What the page asks about the suggestions. Nothing here changes them."""

from dataclasses import dataclass

import numpy as np

from metaclassify.annotation.search import cosines, phrase_scores, ranked
from metaclassify.classifier.prediction import Neighbour
from metaclassify.collection.labels import UNKNOWN, YES
from metaclassify.keywords.spelling import fold
from metaclassify.review import page
from metaclassify.review.page import MAX_RUNNERS_UP, MIN_RUNNER_UP_SCORE, Json
from metaclassify.review.suggestions import State, Suggestions

MAX_MATCHES = 500

_QUESTIONS = 3
_SAMPLES = 12
_EXAMPLES = 3


@dataclass(frozen=True)
class Filter:
    """Which labels to look at. The page's ``passes`` follows the same rules."""

    label: str | None = None
    status: str = "any"
    side: str = "above"
    score: int = 0
    order: str = "file"
    text: str = ""

    def passing(self, now: Suggestions) -> tuple[slice, np.ndarray]:
        """The columns that it looks at, and which of their cells pass."""
        columns = slice(None)
        if self.label is not None:
            columns = slice(now.column(self.label), now.column(self.label) + 1)
        states, scores = now.states(columns=columns), now.probabilities[:, columns]
        if self.status == "any":
            passes = (states != State.UNLIKELY) & (states != State.CARRIED)
        else:
            passes = states == State[self.status.upper()]
        if self.status == "unlikely":
            passes &= scores >= MIN_RUNNER_UP_SCORE
        is_below = scores < (self.score - 0.5) / 100  # The page rounds to whole percent.
        return columns, passes & (is_below == (self.side == "below"))


def listed(now: Suggestions, filter: Json) -> list[int]:
    """The keys of the photos that pass a filter, in its order."""
    wanted = Filter(**filter)
    columns, passes = wanted.passing(now)
    shows_all = wanted == Filter(order=wanted.order, text=wanted.text)
    is_listed = passes.any(axis=1) | shows_all
    if words := fold(wanted.text):
        is_listed &= np.array([words in text for text in now.texts])
    rows = np.flatnonzero(is_listed)
    if direction := {"file": 0, "rising": 1, "falling": -1}[wanted.order]:
        ranks = (direction * now.probabilities[:, columns]).min(axis=1, where=passes, initial=2)
        rows = rows[np.argsort(ranks[rows], kind="stable")]
    return now.keys[rows].tolist()


def unanswered(now: Suggestions, filter: Json, keys: list[int]) -> list[Json]:
    """Every label of these photos that passes a filter and has no answer."""
    columns, passes = Filter(**filter).passing(now)
    passes &= (now.answers[:, columns] == UNKNOWN) & np.isin(now.keys, keys)[:, None]
    labels = now.labels[columns]
    return [
        {"photo": now.photos[row].row, "label": labels[column], "from": None}
        for row, column in np.argwhere(passes).tolist()
    ]


def photos(now: Suggestions, keys: list[int], label: str | None) -> list[Json]:
    """Each photo with its suggested and answered labels, some less likely ones, and ``label``."""
    return [_card(now, key, label) for key in keys if key in now.rows]


def _card(now: Suggestions, key: int, label: str | None) -> Json:
    row = now.row(key)
    best = np.argsort(-now.probabilities[row], kind="stable")
    is_unlikely = now.states(row, best) == State.UNLIKELY
    runners_up = best[is_unlikely & (now.probabilities[row, best] >= MIN_RUNNER_UP_SCORE)]
    columns = [*best[~is_unlikely], *runners_up[:MAX_RUNNERS_UP]]
    if label is not None:
        columns.append(now.column(label))
    labels = [
        {
            "name": now.labels[column],
            "score": page.rounded(now.probabilities[row, column]),
            "answer": now.answer(key, now.labels[column]),
            "isSuggested": bool(now.chosen[row, column]),
            "isCarried": bool(now.carried[row, column]),
            "isWritten": bool(now.written[row, column]),
        }
        for column in dict.fromkeys(columns)
    ]
    photo = now.photos[row]
    return {"key": key, "picture": key, "image": photo.name, "tags": photo.tags, "labels": labels}


def explain(now: Suggestions, key: int) -> Json:
    """Why a photo got its labels, with the accepted photos that it looks most like."""

    def key_of(neighbour: Neighbour) -> int | None:
        rows = now.copies.get(neighbour.id)
        return now.photos[rows[0]].row if rows else None

    row, features = now.row(key), now.learner.features
    (prediction,) = now.learner.predictions([row], reasons=True)
    explanation = page.explanation(prediction, key_of)
    for reason in explanation["reasons"]:
        yeses = np.flatnonzero(now.answers[:, now.column(reason["label"])] == YES)
        nearest = yeses[ranked(cosines(features[yeses], features[row]))[:_EXAMPLES]]
        reason["examples"] = [{"picture": other} for other in now.keys[nearest].tolist()]
    return explanation


def search(now: Suggestions, phrase: str = "", like: int | None = None) -> list[int]:
    features, backbone = now.learner.features, now.learner.backbone
    if like is not None:
        scores = cosines(features, features[now.row(like)])
    else:
        assert backbone
        scores = phrase_scores(phrase, now.photos, features, backbone)
    return [key for key in now.keys[ranked(scores)].tolist() if key != like][:MAX_MATCHES]


def teach(now: Suggestions, label: str, skipped: list[int]) -> Json:
    """The next questions about a label, how well it is learned, and which to teach next."""
    column = now.column(label)
    asked = now.keys[now.learner.questions(label, _QUESTIONS + len(skipped))].tolist()
    suggested = np.flatnonzero(now.states(columns=column) == State.OPEN)
    suggested = suggested[ranked(now.probabilities[suggested, column])]
    spread = np.linspace(0, len(suggested) - 1, min(len(suggested), _SAMPLES)).astype(int)
    estimate = now.estimate(label)
    return {
        "questions": [key for key in asked if key not in skipped][:_QUESTIONS],
        "counts": now.counts()[column],
        "precision": _figure(estimate.precision, *estimate.precision_interval),
        "recall": _figure(estimate.recall, *estimate.recall_interval),
        "needsMore": estimate.would_gain,
        "samples": now.keys[suggested[spread]].tolist(),
        "next": _next_label(now, label),
    }


def _figure(value: float, low: float, high: float) -> Json | None:
    return None if np.isnan(value) else {"value": value, "low": low, "high": high}


def _next_label(now: Suggestions, taught: str) -> str | None:
    """Of the labels that more answers would help, the one with most suggestions to review."""
    learned = (count for count in now.counts() if count["isLearned"])
    counts = sorted(learned, key=lambda count: -count["open"])
    others = (count["name"] for count in counts if count["open"] and count["name"] != taught)
    return next((label for label in others if now.estimate(label).would_gain), None)
