"""Group vectors by direction, so that a search can pass over most of them."""

import numpy as np
from scipy import sparse

from metaclassify.features.geometry import unit
from metaclassify.parallel import in_two_threads, slices

_ITERATIONS = 4
_SAMPLE_A_CLUSTER = 20
_BATCH_SIZE = 512


def centroids_of(vectors: np.ndarray, count: int) -> np.ndarray:
    """Unit vectors, by spherical k-means on a sample."""
    rows = np.random.default_rng(0).permutation(len(vectors))[: count * _SAMPLE_A_CLUSTER]
    sample = unit(vectors[rows])
    centroids = sample[:count]
    for _ in range(_ITERATIONS):
        centroids = unit(members(sample, centroids, 1) @ sample)
    return centroids


def members(vectors: np.ndarray, centroids: np.ndarray, copies: int) -> sparse.csr_array:
    """(clusters, vectors), with each vector in so many clusters.

    A sum of unrelated tags lies between clusters. So after its nearest, a vector joins the cluster
    that is nearest to what that one leaves unexplained, and so on.
    """
    overlaps = centroids @ centroids.T if copies > 1 else None

    def chosen(part: slice) -> np.ndarray:
        products = unit(vectors[part]) @ centroids.T
        rows, best = np.arange(len(products)), [products.argmax(axis=1)]
        while overlaps is not None and len(best) < min(copies, len(centroids)):
            products -= products[rows, best[-1], None] * overlaps[best[-1]]
            products[rows, best[-1]] = -2
            best.append(products.argmax(axis=1))
        return np.column_stack(best)

    choices = in_two_threads(chosen, slices(len(vectors), _BATCH_SIZE))
    return grouped(np.vstack(list(choices)), len(centroids))


def grouped(choices: np.ndarray, clusters: int) -> sparse.csr_array:
    """(clusters, rows), from the clusters that each row of ``choices`` names."""
    starts = np.arange(0, choices.size + 1, choices.shape[1])
    parts = np.ones(choices.size, np.float32), choices.ravel(), starts
    return sparse.csc_array(parts, (clusters, len(choices))).tocsr()
