"""The connected components of a graph, which turn pairs of photos into groups."""

import numpy as np
from scipy import sparse


def components_of(first: np.ndarray, second: np.ndarray, count: int) -> np.ndarray:
    """The component of each of ``count`` nodes, where ``first[i]`` is joined to ``second[i]``."""
    from scipy.sparse.csgraph import connected_components

    graph = sparse.coo_array((np.ones(len(first), bool), (first, second)), (count, count))
    return np.asarray(connected_components(graph, directed=False)[1])
