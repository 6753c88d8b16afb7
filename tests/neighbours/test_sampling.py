from math import comb

import numpy as np
import pytest

from metaclassify.neighbours.sampling import draw_fixed, draw_one


def nearest(found, most):
    return np.where(np.arange(most) < found, np.arange(most) * 10, -1)[None]


@pytest.mark.parametrize(
    ("m", "most", "found"),
    [(3, 6, 6), (3, 6, 4), (3, 6, 2), (3, 6, 0), (12, 24, 24), (50, 100, 100)],
)
def test_scoring_draws_are_distinct_ordered_and_never_strangers(m, most, found):
    draws, weights = draw_fixed(nearest(found, most), m, np.array([12345], np.uint64))
    used = [tuple(x[x >= 0]) for x in draws[0][weights[0] > 0]]
    assert len(set(used)) == len(used) == min(10, comb(max(found, m), m))
    assert all(len(x) == min(m, found) and list(x) == sorted(set(x)) for x in used)
    assert weights.sum() == pytest.approx(1)


def test_training_draws_reach_every_neighbourhood_evenly():
    draws = draw_one(np.repeat(nearest(5, 6), 5000, axis=0), 3, np.random.default_rng(0))
    distinct, counts = np.unique(draws, axis=0, return_counts=True)
    assert (np.diff(distinct) > 0).all()
    assert distinct.min() == 0
    assert len(distinct) == 10
    assert counts.min() > 420
