"""The indexes against brute force."""

import numpy as np
import pytest
from sklearn.metrics.pairwise import cosine_similarity
from toy import photoset

from metaclassify.neighbours.approximate import ApproximateIndex
from metaclassify.neighbours.cosine import CosineIndex
from metaclassify.neighbours.jaccard import JaccardIndex
from metaclassify.neighbours.pool import Pool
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


@pytest.mark.parametrize(("distinct", "least_recall"), [(40, 1.0), (4000, 0.99)])
def test_the_approximate_index_finds_the_exact_neighbours_ties_included(distinct, least_recall):
    random = np.random.default_rng(0)
    vectors = random.normal(size=(distinct, 33))[random.integers(distinct, size=6000)]
    vectors[:1000], vectors[1000] = vectors[0], 0
    seeds, queries = photoset([()] * 6000).seeds, slice(950, 1150)
    exact, found = (
        index(vectors, seeds).search(vectors[queries], seeds[queries], 9)
        for index in (CosineIndex, ApproximateIndex)
    )
    same = exact.rows == found.rows
    assert same.mean() >= least_recall
    np.testing.assert_array_equal(found.similarities[same], exact.similarities[same])
    assert len({tuple(rows) for rows in found.rows[:50]}) > 45


def test_the_approximate_index_finds_most_neighbours_in_few_of_its_clusters(monkeypatch):
    random = np.random.default_rng(0)
    vectors = random.normal(size=(300, 33))[random.integers(300, size=9000)]
    vectors += random.normal(0, 0.6, vectors.shape)
    seeds = photoset([()] * 9000).seeds
    exact = CosineIndex(vectors, seeds).search(vectors[:200], seeds[:200], 9).rows

    def recall(clusters):  # Of 119.
        monkeypatch.setattr("metaclassify.neighbours.approximate._CLUSTERS_SEARCHED", clusters)
        found = ApproximateIndex(vectors, seeds).search(vectors[:200], seeds[:200], 9).rows
        return (exact[:, :, None] == found[:, None]).any(axis=2).mean()

    assert recall(1) < 0.95 < 0.99 < recall(20)


def test_sums_of_unrelated_tags_are_found_from_either_tag_whatever_the_company(monkeypatch):
    monkeypatch.setattr("metaclassify.neighbours.approximate._CLUSTERS_SEARCHED", 8)
    random = np.random.default_rng(0)
    tags = random.normal(size=(60, 64))
    vectors = tags[random.integers(60, size=(9000, 2))].sum(axis=1)
    vectors += random.normal(0, 0.5, vectors.shape)
    seeds = photoset([()] * 9000).seeds
    index = ApproximateIndex(vectors, seeds)
    found = index.search(vectors[:600], seeds[:600], 9).rows
    exact = CosineIndex(vectors, seeds).search(vectors[:600], seeds[:600], 9).rows
    assert (exact == found).mean() > 0.99
    assert index.search(vectors[7:8], seeds[7:8], 9).rows.tolist() == found[7:8].tolist()


def test_a_large_pool_goes_to_the_approximate_index(monkeypatch):
    vectors = np.random.default_rng(0).normal(size=(50, 8))
    photos = photoset([()] * 50, text=vectors)
    exact = Pool(photos).nearest(photos, "text", 3)
    monkeypatch.setattr("metaclassify.neighbours.pool.EXACT_UP_TO", 49)
    monkeypatch.setattr("metaclassify.neighbours.pool.CosineIndex", None)
    np.testing.assert_array_equal(Pool(photos).nearest(photos, "text", 3).rows, exact.rows)
