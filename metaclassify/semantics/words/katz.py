"""Vectors for a graph's nodes, after Saedi et al., *WordNet Embeddings* (2018).

They invert a dense matrix of 60,000 words. Short walks that forget their unlikely ends keep it
sparse, so that all of WordNet fits.
"""

import numpy as np
from scipy import sparse

WIDTH = 300
DECAY = 0.75
LONGEST_WALK = 4
LEAST_CHANCE = 1e-3  # So a row of any step after the first has at most 1,000 entries.
_BLOCK_ROWS = 4096


def embed_graph(links: sparse.csr_array, width: int = WIDTH) -> np.ndarray:
    """A unit vector for each node: Katz sums, positive PMI, row normalisation, then PCA."""
    from sklearn.preprocessing import normalize

    profiles = normalize(positive_pmi(katz_sums(links)))
    vectors: np.ndarray = normalize(principal_components(profiles, width))
    return vectors


def katz_sums(links: sparse.csr_array, least_chance: float = LEAST_CHANCE) -> sparse.csr_array:
    """The chance that a random walk leads from one node to another, summed over its lengths."""
    from sklearn.preprocessing import normalize

    step = normalize(links, norm="l1")
    blocks = []
    for start in range(0, step.shape[0], _BLOCK_ROWS):
        walk = step[start : start + _BLOCK_ROWS]
        total = sparse.eye_array(*walk.shape, k=start, dtype=walk.dtype) + DECAY * walk
        for length in range(2, LONGEST_WALK + 1):
            walk = walk @ step
            walk.data[walk.data < least_chance] = 0
            walk.eliminate_zeros()
            total = total + DECAY**length * walk
        blocks.append(total)
    return sparse.vstack(blocks, format="csr")


def positive_pmi(weights: sparse.csr_array) -> sparse.csr_array:
    """Pointwise mutual information of rows and columns, where it is above zero."""
    row_sums, column_shares = weights.sum(axis=1), weights.sum(axis=0) / weights.sum()
    expected = np.repeat(row_sums, np.diff(weights.indptr)) * column_shares[weights.indices]
    information = weights.copy()
    information.data = np.maximum(np.log(weights.data / expected), 0)
    information.eliminate_zeros()
    return information


def principal_components(rows: sparse.csr_array, width: int, passes: int = 1) -> np.ndarray:
    """Randomised PCA: scores in a subspace that each pass turns toward the leading axes.

    The rows are centred on the fly, so that they stay sparse. scikit-learn's TruncatedSVD takes
    twice as long on WordNet and is no better on SimLex-999. It would also give other vectors, and
    a saved model can use only the very vectors that it was trained with.
    """
    mean = rows.mean(axis=0)
    shape = (rows.shape[1], min(width, rows.shape[1]))
    axes = np.random.default_rng(0).standard_normal(shape, dtype=np.float32)
    for _ in range(passes):
        # The centred scores sum to zero, so the way back needs no centring.
        axes = _orthonormal(rows.T @ (rows @ axes - mean @ axes))
    scores: np.ndarray = rows @ axes - mean @ axes
    return scores


def _orthonormal(columns: np.ndarray) -> np.ndarray:
    from scipy.linalg import qr

    basis: np.ndarray = qr(columns, mode="economic", overwrite_a=True, check_finite=False)[0]
    return basis
