"""What a photo's neighbours in time, place and folder say about a label, beyond its content.

All of it is learned from the source at hand, so a model file holds none of it.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from metaclassify.collection.photos import Context, Photo
from metaclassify.features.geometry import unit
from metaclassify.neighbours.event_keywords import MIN_YESES, Events, Looks, best_events
from metaclassify.neighbours.events import Grouping, contexts_of, groupings_of, points_on_earth
from metaclassify.neighbours.group_effects import group_effects

_MIN_NOES = 5
_JUDGED_SHARE = 0.1
"""With a no on this share of the photos, somebody has judged them, and not just keyworded some."""
_MIN_PROBABILITY = 0.05
_OUTSIDE_SHIFT = -4
_MIN_SHIFT_SHOWN = 0.25
_THESE = ("this one", "these two", "these three")
_UNITS = ((2 * 86_400, 86_400, "day"), (5400, 3600, "hour"), (60, 60, "minute"), (0, 1, "second"))

NameScores = Callable[[], np.ndarray | None]
"""How well a label's name fits each photo's pixels. It is asked only if the label shows events."""


class ContextReason(NamedTuple):
    """Why context raised a score, as in "taken 4 minutes after these three"."""

    text: str
    rows: tuple[int, ...]
    """The photos that the text speaks of, which have the label."""


@dataclass(frozen=True)
class ContextEffect:
    """What context does to one label."""

    shift: np.ndarray
    """To be added to each photo's logit."""
    is_yes: np.ndarray
    contexts: Sequence[Context]
    parts: list[tuple[Grouping, np.ndarray]] = field(default_factory=list)
    """The groupings that are believed, each with its part of the shift."""

    def reason(self, row: int) -> ContextReason | None:
        if not self.parts or self.shift[row] < _MIN_SHIFT_SHOWN:
            return None
        grouping, _ = max(self.parts, key=lambda part: part[1][row])
        own_groups = grouping.groups[grouping.rows == row]
        group = own_groups[np.argmax((grouping.sums(self.is_yes) / grouping.sizes)[own_groups])]
        members = grouping.rows[grouping.groups == group]
        others = members[self.is_yes[members] & (members != row)]
        return _reason(grouping.kind, self.contexts, row, others) if len(others) else None


class ContextNeighbours:
    """A source's photos, grouped once for all labels. It is false if nothing groups them."""

    def __init__(self, photos: Sequence[Photo], features: np.ndarray) -> None:
        self.contexts, self._features = contexts_of(photos), features
        self.groupings = groupings_of(self.contexts) if any(x.context for x in photos) else []

    def __bool__(self) -> bool:
        return bool(self.groupings)

    def effect(
        self,
        is_yes: np.ndarray,
        is_no: np.ndarray,
        logits: np.ndarray,
        name_scores: NameScores = lambda: None,
    ) -> ContextEffect:
        """Learn which neighbours to believe about one label, given its logits from content."""
        shift, parts = np.zeros(len(logits)), []
        if self.groupings and is_yes.sum() >= MIN_YESES:
            logits = logits.astype(float)
            is_judged = is_no.mean() >= _JUDGED_SHARE
            if is_no.sum() >= _MIN_NOES and (is_judged or is_no.sum() >= is_yes.sum()):
                parts = group_effects(self.groupings, is_yes, is_no, logits)
                shift = sum((part for _, part in parts), shift)
            if not is_judged and (events := best_events(self.groupings, is_yes, is_no)):
                looks = Looks(self._likeness(is_yes), name_scores())
                if not looks.differ_within(events, is_yes):
                    spread = _spread(events, logits + shift)
                    parts += spread
                    shift = shift + sum(part for _, part in spread)
                    is_outside = np.all([part == 0 for _, part in spread], axis=0)
                    if not looks.tell_outside(events, is_yes, is_outside):
                        shift[is_outside] += _OUTSIDE_SHIFT
        return ContextEffect(shift.astype(np.float32), is_yes, self.contexts, parts)

    def _likeness(self, is_yes: np.ndarray) -> np.ndarray:
        """Each photo's mean cosine to the other photos that have the label.

        The label's own logits would not do. A model may have learned those photos by heart, and
        it sees that they are the ones with tags.
        """
        total = self._directions[is_yes].sum(axis=0)
        return np.asarray((self._directions @ total - is_yes) / (is_yes.sum() - is_yes))

    @cached_property
    def _directions(self) -> np.ndarray:
        return unit(self._features - self._features.mean(axis=0, dtype=np.float32))


def _probabilities(events: Sequence[Events], count: int) -> list[np.ndarray]:
    """What each kind says of the photos that no better kind covers, such as those with no date."""
    is_covered, found = np.zeros(count, bool), []
    for grouping, of_groups, *_ in events:
        probabilities = np.zeros(count)
        np.maximum.at(probabilities, grouping.rows, of_groups[grouping.groups])
        probabilities[is_covered | (probabilities < _MIN_PROBABILITY)] = 0
        found.append(probabilities)
        is_covered[grouping.rows[grouping.sizes[grouping.groups] > 1]] = True
        is_covered |= probabilities > 0
    return found


def _spread(events: Sequence[Events], logits: np.ndarray) -> list[tuple[Grouping, np.ndarray]]:
    """A label applies if the photo's event has it, or else if its content does."""
    parts = []
    for each, by_event in zip(events, _probabilities(events, len(logits)), strict=True):
        # This is logit(p + (1 - p) * sigmoid(x)) - x, in a form that cannot overflow.
        with np.errstate(divide="ignore"):
            raised = np.logaddexp(0, np.log(by_event) - logits) - np.log1p(-by_event)
        parts.append((each.grouping, raised))
    return parts


def _reason(kind: str, contexts: Sequence[Context], row: int, others: np.ndarray) -> ContextReason:
    own = contexts[row]
    if kind == "place":
        points = points_on_earth(np.array([contexts[x].position for x in (row, *others)]))
        offsets = np.linalg.norm(points[1:] - points[0], axis=1)
    elif kind == "time":
        offsets = own.time - np.array([contexts[other].time for other in others], float)
    else:
        offsets = row - others
    nearest = np.argsort(np.abs(offsets), kind="stable")[: len(_THESE)]
    rows, these = tuple(others[nearest].tolist()), _THESE[len(nearest) - 1]
    if kind == "place":
        relation = f"taken within {_distance(offsets[nearest].max())} of"
    elif kind == "time":
        relation = _time_relation(offsets[nearest])
    else:
        relation = f"in the same {kind} as"
    return ContextReason(f"{relation} {these}", rows)


def _time_relation(offsets: np.ndarray) -> str:
    """The offsets are seconds after each of the other photos, nearest first."""
    if not offsets.any():
        return "dated the same as"
    if (offsets > 0).all() or (offsets < 0).all():
        return f"taken {_duration(abs(offsets[0]))} {'after' if offsets[0] > 0 else 'before'}"
    return f"taken within {_duration(abs(offsets[-1]))} of"


def _duration(seconds: float) -> str:
    size, unit = next((size, unit) for least, size, unit in _UNITS if seconds >= least)
    count = max(round(seconds / size), 1)
    return f"{count} {unit}{'s' * (count > 1)}"


def _distance(metres: float) -> str:
    return f"{max(np.ceil(metres / 10), 1):.0f}0 m" if metres < 990 else f"{metres / 1000:.1f} km"
