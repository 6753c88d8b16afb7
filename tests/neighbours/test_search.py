"""Both indexes against brute force."""

import numpy as np
import pytest
from sklearn.metrics.pairwise import cosine_similarity
from toy import photoset

from metaclassify.neighbours.cosine import CosineIndex
from metaclassify.neighbours.jaccard import JaccardIndex
from metaclassify.neighbours.ranking import ring_starts


@pytest.mark.parametrize(("vocabulary", "mean_size"), [(5, 2), (60, 4), (400, 12), (300, 90)])
def test_jaccard_equals_brute_force_ties_included(vocabulary, mean_size):
    random = np.random.default_rng(vocabulary)
    odds = 1 / np.arange(1, vocabulary + 1)
    sets = [
        {str(x) for x in random.choice(vocabulary, random.poisson(mean_size), p=odds / odds.sum())}
        for _ in range(360)
    ]
    pool, queries = photoset(sets[:300]), photoset(sets[300:], seed=1)
    found = JaccardIndex(pool.tags, pool.seeds).search(queries.tags, queries.seeds, 9)
    for own, start, rows, similarities in zip(
        sets[300:], ring_starts(queries.seeds), *found, strict=True
    ):
        ranked = sorted(
            (-len(own & other) / len(own | other), (int(pool.seeds[row]) - int(start)) % 2**64, row)
            for row, other in enumerate(sets[:300])
            if own & other
        )[:9]
        assert rows.tolist() == [row for *_, row in ranked] + [-1] * (9 - len(ranked))
        assert similarities[: len(ranked)] == pytest.approx([-x for x, *_ in ranked])


def test_cosine_equals_scikit_learn():
    photos = photoset([()] * 5000)
    queries = np.vstack([np.random.default_rng(1).normal(size=(20, 64)), np.zeros(64)])
    found = CosineIndex(photos.features, photos.seeds).search(queries, photos.seeds[:21], 5)
    exact = cosine_similarity(queries[:20], photos.features)
    best = -np.sort(-exact)[:, :5]
    np.testing.assert_allclose(found.similarities[:20], best, atol=5e-4)
    np.testing.assert_allclose(np.take_along_axis(exact, found.rows[:20], 1), best, atol=1e-3)
    assert (found.rows[20] == -1).all()
