"""Recognising a keyword that names an event, from the photos that carry it and no noes at all.

People write "Lisbon trip" on some photos of a trip, and it is true of the others. They also write
"dog" on some photos of a walk, and it is not. Two things tell the first kind: its photos crowd
into a few groups, and within those groups they look no different from the photos without it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from metaclassify.neighbours.events import Grouping
from metaclassify.roc import roc_auc, stratified_auc

MIN_YESES = 3

_MIN_SHARE = 0.2
"""A keyword on fewer of an event's photos picks some out, rather than naming the event."""
_CONVINCING_SHARE = 0.4
_MAX_PROBABILITY = 0.97
_MIN_LIFT = 5
_MIN_LOG_LIKELIHOOD_GAIN = 4
_EM_STEPS = 8
_YESES_FOR_A_NO = 8
"""A no is a decision, while a keyword is often written on many photos at once."""
_VISIBLE_AUC = 0.62
_STANDARD_ERRORS = 1.4
_RECOGNISED_AUC = 0.8
_NEARLY_ALL = 0.9


class Events(NamedTuple):
    """The groups of one grouping that a keyword names."""

    grouping: Grouping
    probabilities: np.ndarray
    """For each group, that the keyword is true of one of its other photos."""
    share: float
    """Of the events' photos, how many carry the keyword."""
    gain: float
    """In log likelihood, over the keyword falling on photos at random."""


def best_events(
    groupings: Sequence[Grouping], is_yes: np.ndarray, is_no: np.ndarray
) -> list[Events]:
    """The best scale of each kind that shows events, and the best kind first."""
    found = filter(None, (_find_events(grouping, is_yes, is_no) for grouping in groupings))
    best: dict[str, Events] = {}
    for events in sorted(found, key=lambda events: -events.gain):
        best.setdefault(events.grouping.kind, events)
    return list(best.values())


def _find_events(grouping: Grouping, is_yes: np.ndarray, is_no: np.ndarray) -> Events | None:
    """Fit a mixture of two binomials: events, and the other groups, where the keyword is rare."""
    yeses, sizes = grouping.sums(is_yes), grouping.sizes
    is_crowded = (yeses >= 2) & (yeses >= _MIN_SHARE * sizes)
    if yeses[is_crowded].sum() < max(MIN_YESES, yeses.sum() / 3):
        return None

    def log_likelihoods(share: float) -> np.ndarray:
        return np.asarray(yeses * np.log(share) + (sizes - yeses) * np.log1p(-share))

    def share_in(weights: np.ndarray) -> float:
        return float((weights @ yeses + 0.1) / (weights @ sizes + 0.2))

    # Photos without this kind of context count among the others, so that one event is enough.
    is_outside = np.ones(len(is_yes), bool)
    is_outside[grouping.rows] = False
    yeses = np.append(yeses, is_yes[is_outside].sum())
    sizes = np.append(sizes, is_outside.sum())
    is_event = np.append(is_crowded, False).astype(float)
    for _ in range(_EM_STEPS):
        share, elsewhere = share_in(is_event), share_in(1 - is_event)
        prior = (is_event.sum() + 0.5) / (len(is_event) + 1)
        as_event = np.log(prior) + log_likelihoods(share)
        as_other = np.log1p(-prior) + log_likelihoods(elsewhere)
        is_event = expit(as_event - as_other)
    at_random = log_likelihoods(share_in(np.ones(len(sizes))))
    gain = float((np.logaddexp(as_event, as_other) - at_random).sum())
    if gain < _MIN_LOG_LIKELIHOOD_GAIN or share < max(_MIN_SHARE, _MIN_LIFT * elsewhere):
        return None
    yeses, noes = yeses[:-1], grouping.sums(is_no)
    undisputed = yeses / np.maximum(yeses + _YESES_FOR_A_NO * noes, 1)
    belief = min(share / _CONVINCING_SHARE, _MAX_PROBABILITY)
    return Events(grouping, is_event[:-1] * undisputed * belief, share, gain)


class Looks(NamedTuple):
    """Two scores of each photo's pixels alone, which tell whether a keyword can be seen."""

    likeness: np.ndarray
    """To the other photos that have the keyword."""
    by_name: np.ndarray | None

    def differ_within(self, events: Sequence[Events], is_yes: np.ndarray) -> bool:
        """Whether the keyword's photos stand out among the others of their own events."""
        grouping, probabilities, *_ = events[0]
        inside = probabilities[grouping.groups] > 0.1
        rows, groups = grouping.rows[inside], grouping.groups[inside]
        tests = (stratified_auc(is_yes[rows], x[rows], groups) for x in self if x is not None)
        return any(area > _VISIBLE_AUC + _STANDARD_ERRORS * error for area, error in tests)

    def tell_outside(
        self, events: Sequence[Events], is_yes: np.ndarray, is_outside: np.ndarray
    ) -> bool:
        """Whether content can find the label outside its events too.

        It can for "beach", whose name fits its photos, and for a pet that was keyworded wherever
        it was seen. A photo that merely looks like Lisbon is not of the Lisbon trip.
        """
        is_thorough = events[0].share >= _NEARLY_ALL or is_outside[is_yes].mean() > 1 - _NEARLY_ALL
        scores = self.likeness if self.by_name is None or is_thorough else self.by_name
        rows = np.flatnonzero(is_yes | is_outside)
        return roc_auc(is_yes[rows], scores[rows]) > _RECOGNISED_AUC
