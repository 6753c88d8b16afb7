"""Recognising a keyword that names an event, from the photos that carry it and no noes at all.

People write "Lisbon trip" on some photos of a trip, and it is true of the others. They also write
"dog" on some photos of a walk, and it is not. Two things tell the first kind: its photos crowd
into a few groups, and within those groups they look no different from the photos without it.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from metaclassify.neighbours.events import Grouping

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


class Events(NamedTuple):
    """The groups of one grouping that a keyword names."""

    grouping: Grouping
    probabilities: np.ndarray
    """For each group, that the keyword is true of one of its other photos."""
    share: float
    """Of the events' photos, how many carry the keyword."""
    gain: float
    """In log likelihood, over the keyword falling on photos at random."""


def find_events(grouping: Grouping, is_yes: np.ndarray, is_no: np.ndarray) -> Events | None:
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


def is_visible_within(events: Events, is_yes: np.ndarray, scores: np.ndarray) -> bool:
    """Whether content picks out the keyword's photos among the others of their own events."""
    grouping = events.grouping
    inside = events.probabilities[grouping.groups] > 0.1
    rows, groups = grouping.rows[inside], grouping.groups[inside]
    area, error = stratified_auc(is_yes[rows], scores[rows], groups)
    return area > _VISIBLE_AUC + _STANDARD_ERRORS * error


def stratified_auc(
    is_yes: np.ndarray, scores: np.ndarray, groups: np.ndarray
) -> tuple[float, float]:
    """How often a yes outscores another photo of its group, and that figure's error by chance."""
    # Ranks among all (group, score) pairs, with ties given their mean, less each group's start.
    levels = np.unique(scores, return_inverse=True)[1]
    _, places, ties = np.unique(
        groups.astype(np.int64) * len(scores) + levels, return_inverse=True, return_counts=True
    )
    sizes = np.bincount(groups)
    ranks = (np.cumsum(ties) - (ties - 1) / 2)[places] - (np.cumsum(sizes) - sizes)[groups]
    yeses = np.bincount(groups, is_yes)
    pairs = yeses * (sizes - yeses)
    if not pairs.any():
        return 0.5, 0.5
    wins = ranks[is_yes].sum() - (yeses * (yeses + 1) / 2).sum()
    return float(wins / pairs.sum()), float(np.sqrt(pairs @ (sizes + 1) / 12) / pairs.sum())
