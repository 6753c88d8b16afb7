"""Logits averaged over candidate neighbourhoods, whichever runtime computes them."""

from collections.abc import Callable

import numpy as np

from metaclassify.models.inputs import ModelInputs
from metaclassify.neighbours.ranking import EMPTY
from metaclassify.neighbours.sampling import draw_fixed
from metaclassify.parallel import slices

_BATCH_SIZE = 256
_NEIGHBOURS_PER_BATCH = 6144

Graph = Callable[[dict[str, np.ndarray]], np.ndarray]
"""A model on named inputs; for one that takes neighbours, its `scoring.drawing_clone`."""


def batches(inputs: ModelInputs) -> list[slice]:
    neighbours = inputs.nearest.shape[1] if inputs.pool else 1
    return slices(len(inputs), min(_BATCH_SIZE, _NEIGHBOURS_PER_BATCH // max(neighbours, 1)))


def batch_logits(graph: Graph, inputs: ModelInputs, part: slice) -> np.ndarray:
    if not inputs.pool:
        return graph(inputs.of_photos(part))
    draws, weights = draw_fixed(inputs.nearest[part], inputs.m, inputs.seeds[part])
    photos, chosen = np.nonzero(weights)
    neighbourhoods = draws[photos, chosen]
    distinct, places = np.unique(neighbourhoods, return_inverse=True)
    distinct = np.pad(distinct, (0, -len(distinct) % inputs.m), constant_values=EMPTY)

    batch = {
        "photos": photos.astype(np.int32),
        "places": places.astype(np.int32),
        "drawn": (neighbourhoods != EMPTY).astype(np.float32),
        **inputs.of_photos(part),
        **inputs.of_neighbours(distinct.reshape(-1, inputs.m)),
    }
    firsts = np.flatnonzero(chosen == 0)
    return np.asarray(np.add.reduceat(graph(batch) * weights[photos, chosen, None], firsts))
