"""Candidate neighbourhoods: any m of a photo's nearest, kept in order of distance."""

from functools import cache
from itertools import combinations
from math import comb

import numpy as np

from metaclassify.neighbours.ranking import EMPTY

DRAWS = 10
"""How many distinct neighbourhoods a score is averaged over."""
_TABLE_ROWS = 1024


def draw_one(nearest: np.ndarray, m: int, random: np.random.Generator) -> np.ndarray:
    """For training: (photos, m) of each photo's ``nearest`` rows, drawn afresh."""
    keys = np.where(nearest == EMPTY, 2, random.random(nearest.shape))
    places = np.sort(np.argsort(keys, axis=1, kind="stable")[:, :m], axis=1)
    return np.take_along_axis(nearest, places, axis=1)


def draw_fixed(nearest: np.ndarray, m: int, seeds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For scoring: (photos, draws, m) rows that depend on the photo's identity alone.

    Also each draw's weight in the mean; a photo with few neighbours has fewer distinct draws.
    """
    draws = min(DRAWS, comb(nearest.shape[1], m))
    places = np.zeros((len(nearest), draws, m), int)
    weights = np.zeros((len(nearest), draws), np.float32)
    counts = np.maximum((nearest != EMPTY).sum(axis=1), m)
    for count in np.unique(counts):
        table, photos = _choices(int(count), m), counts == count
        firsts = (seeds[photos] % np.uint64(len(table))).astype(int)
        places[photos] = table[(firsts[:, None] + np.arange(draws)) % len(table)]
        distinct = min(draws, len(table))
        weights[photos, :distinct] = 1 / distinct
    return np.take_along_axis(nearest[:, None], places, axis=2), weights


@cache
def _choices(count: int, m: int) -> np.ndarray:
    """Distinct choices of m among ``count`` places, shuffled: all of them, or a large sample."""
    random = np.random.RandomState(count)  # Its stream never changes, so saved models keep theirs.
    if comb(count, m) <= _TABLE_ROWS:
        return random.permutation(list(combinations(range(count), m)))
    sample = np.sort(np.argsort(random.random_sample((_TABLE_ROWS, count)), axis=1)[:, :m], axis=1)
    return random.permutation(np.unique(sample, axis=0))
