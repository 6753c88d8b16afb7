"""Held-out parts for a collection that does not bring its own."""

from collections.abc import Mapping

import numpy as np

HELD_OUT = 0.15
LEAST_FOR_TEST = 500
"""A collection with fewer labelled photos keeps no test part."""


def stratified(truth: np.ndarray, groups: np.ndarray, luck: np.ndarray) -> np.ndarray:
    """A number in [0, 1] for each photo, evenly spread among the photos of each rarest label.

    Photos of one group share theirs. Those of a label too rare to share out get 1.
    """
    counts = np.append(truth.sum(axis=0), len(truth) + 1)
    by_rarity = np.argsort(counts, kind="stable")
    strata = np.column_stack([truth, np.ones(len(truth), bool)])[:, by_rarity].argmax(axis=1)

    order = np.lexsort((luck, strata))
    _, firsts, members = np.unique(groups[order], return_index=True, return_inverse=True)
    leaders = order[np.sort(firsts)]
    _, starts, stratum, sizes = np.unique(
        strata[leaders], return_index=True, return_inverse=True, return_counts=True
    )
    offsets = (luck[leaders[starts]] * 2**20 % 1)[stratum]
    places = np.zeros(len(truth))
    places[leaders] = (np.arange(len(leaders)) - starts[stratum] + offsets) / sizes[stratum]
    places[leaders[counts[by_rarity][strata[leaders]] < 3]] = 1
    places[order] = places[order[firsts][members]]
    return places


def share_out(places: np.ndarray, shares: Mapping[str, float]) -> np.ndarray:
    """Split names from `stratified` numbers; what the shares leave goes to training."""
    names = np.array([*shares, "train"], "U10")
    return np.asarray(names[np.searchsorted(np.cumsum([*shares.values()]), places, side="right")])
