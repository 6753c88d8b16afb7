"""Near copies: a resized or recompressed export is the same photo, and never a neighbour."""

from collections.abc import Iterable
from itertools import combinations_with_replacement

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from metaclassify.features.geometry import unit
from metaclassify.neighbours.photoset import PhotoSet
from metaclassify.parallel import slices

COPY_SIMILARITY = 0.95
EXACT_UP_TO = 20_000
_SORTS = 6
_MOST_IN_A_GROUP = 16


def copy_similarity(features: np.ndarray) -> float:
    """The cosine from which two photos are copies.

    It rises for features that all point much the same way, or every photo would be a copy.
    """
    sample = unit(features[:: max(len(features) // 4096, 1)])
    typical = float(np.square(sample.mean(axis=0)).sum())
    return min(max(COPY_SIMILARITY, 1 - (1 - typical) / 10), 0.9999)


def are_alike(
    cosines: np.ndarray, tags: np.ndarray, other_tags: np.ndarray, bar: float
) -> np.ndarray:
    """Which pairs are copies, given their tags' fingerprints.

    A small, much compressed export can fall well short of the bar, but it keeps its tags; so
    photos with the very same tags may be twice as far apart.
    """
    same_tags = (tags == other_tags) & (tags != 0)
    return np.asarray((cosines >= bar) | (same_tags & (cosines >= 2 * bar - 1)))


def copy_groups(photos: PhotoSet) -> np.ndarray:
    """A number for each photo, which it shares with its copies.

    Up to ``EXACT_UP_TO`` photos every pair is compared. Beyond, photos are sorted by the sides
    of random planes that they lie on, several times over, and compared with those nearby.
    """
    features, tags, count = photos.features, photos.tags.fingerprints, len(photos)
    bar = copy_similarity(features)
    pairs = [np.zeros((2, 0), int)]
    for first, second in _all_blocks(count) if count <= EXACT_UP_TO else _near_blocks(features):
        cosines = unit(features[first]) @ unit(features[second]).T
        alike = are_alike(cosines, tags[first, None], tags[second], bar)
        found = np.flatnonzero(alike.any(axis=0))
        pairs.append(np.stack([first[alike[:, found].argmax(axis=0)], second[found]]))
    edges = np.concatenate(pairs, axis=1)
    graph = sparse.coo_array((np.ones(edges.shape[1]), tuple(edges)), (count, count))
    groups = connected_components(graph, directed=False)[1]
    # A long chain of likenesses is a kind of photo, not one photo: only identity binds those.
    identities = np.unique(photos.seeds, return_inverse=True)[1]
    return np.where(np.bincount(groups)[groups] <= _MOST_IN_A_GROUP, groups, count + identities)


def _all_blocks(count: int) -> Iterable[tuple[np.ndarray, np.ndarray]]:
    blocks = [np.arange(part.start, part.stop) for part in slices(count, 2048)]
    return combinations_with_replacement(blocks, 2)


def _near_blocks(features: np.ndarray) -> Iterable[tuple[np.ndarray, np.ndarray]]:
    planes = np.random.default_rng(0).standard_normal((features.shape[1], _SORTS * 32), np.float32)
    centre = unit(features[:: len(features) // 4096]).mean(axis=0)
    sides = [(unit(features[part]) - centre) @ planes > 0 for part in slices(len(features), 8192)]
    for codes in np.packbits(np.concatenate(sides), axis=1).view(">u4").T:
        order = np.argsort(codes, kind="stable")
        yield from ((order[part], order[part]) for part in slices(len(order), 128))
