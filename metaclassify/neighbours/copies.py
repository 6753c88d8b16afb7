"""Near copies: a resized or recompressed export is the same photo, and never a neighbour."""

from collections.abc import Iterable
from itertools import combinations_with_replacement

import numpy as np

from metaclassify.features.geometry import unit
from metaclassify.neighbours.components import components_of
from metaclassify.neighbours.photoset import PhotoSet
from metaclassify.parallel import slices

COPY_SIMILARITY = 0.95
EXACT_UP_TO = 20_000
_AXES = 96
_SORTS = 6
_SMALL_GROUP = 16
_STRICTEST = 0.9999


def copy_similarity(features: np.ndarray) -> float:
    """The cosine from which two photos are copies.

    It rises for features that all point much the same way, or every photo would be a copy.
    """
    typical = _mean_cosine(features[:: max(len(features) // 4096, 1)])
    return min(max(COPY_SIMILARITY, 1 - (1 - typical) / 10), _STRICTEST)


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
    """A number for each photo, which it shares with its copies, and with theirs in turn.

    Up to ``EXACT_UP_TO`` photos every pair is compared. Beyond, photos are sorted by the sides
    of random planes that they lie on, several times over, and compared with those nearby.
    """
    order = np.argsort(photos.seeds, kind="stable")  # So that the source's order changes nothing.
    bar = copy_similarity(photos.features[order[:4096]])
    groups = np.empty(len(photos), int)
    groups[order] = _grouped(photos, order, bar, max(len(photos) // 16, _SMALL_GROUP))
    return groups


def _grouped(photos: PhotoSet, rows: np.ndarray, bar: float, most: int) -> np.ndarray:
    """For each of ``rows``, the first row of its group.

    A burst stays whole however long it is. But a chain of likenesses that joins more than ``most``
    unlike photos is a kind of photo, not one scene, so it is cut by a stricter bar.
    """
    components = _components(photos, rows, bar)
    groups = rows[np.unique(components, return_index=True)[1]][components]
    for component in np.flatnonzero(np.bincount(components) > most):
        members = rows[components == component]
        if _mean_cosine(photos.features[members[:4096]]) < 2 * bar - 1 and bar < _STRICTEST:
            groups[components == component] = _grouped(photos, members, (1 + bar) / 2, most)
    return groups


def _components(photos: PhotoSet, rows: np.ndarray, bar: float) -> np.ndarray:
    features, tags, count = photos.features, photos.tags.fingerprints[rows], len(rows)
    same = np.flatnonzero(np.diff(photos.seeds[rows]) == 0)
    edges = [np.stack([same, same + 1])]
    if count <= EXACT_UP_TO:
        blocks = _possible_blocks(features, rows, tags, bar)
    else:
        blocks = _near_blocks(features, rows)
    for first, second in blocks:
        left = unit(features[rows[first]])
        cosines = left @ (left if second is first else unit(features[rows[second]])).T
        edges.append(_alike_pairs(cosines, first, second, tags, bar))
        if edges[-1].size > count:  # A long burst has as many pairs as its length squared.
            components = _connected(edges, count)
            firsts = np.unique(components, return_index=True)[1]
            edges = [np.stack([np.arange(count), firsts[components]])]
    return _connected(edges, count)


def _alike_pairs(
    cosines: np.ndarray, first: np.ndarray, second: np.ndarray, tags: np.ndarray, bar: float
) -> np.ndarray:
    """(2, pairs) of different photos, from the cosines between the ``first`` and the ``second``."""
    i, j = np.divmod(np.flatnonzero(cosines >= 2 * bar - 1), len(second))
    alike = are_alike(cosines[i, j], tags[first[i]], tags[second[j]], bar) & (first[i] != second[j])
    return np.stack([first[i[alike]], second[j[alike]]])


def _connected(edges: list[np.ndarray], count: int) -> np.ndarray:
    first, second = np.concatenate(edges, axis=1)
    return components_of(first, second, count)


def _mean_cosine(features: np.ndarray) -> float:
    return float(np.square(unit(features).mean(axis=0)).sum())


def _possible_blocks(
    features: np.ndarray, rows: np.ndarray, tags: np.ndarray, bar: float
) -> Iterable[tuple[np.ndarray, np.ndarray]]:
    """Every pair is in one of these blocks, unless a quick bound on its cosine rules it out."""
    blocks = [np.arange(part.start, part.stop) for part in slices(len(rows), 2048)]
    if len(blocks) == 1:
        yield blocks[0], blocks[0]
        return
    sample = unit(features[rows[blocks[0]]])
    axes = np.linalg.qr(sample.T @ (sample @ sample[:_AXES].T))[0]  # Nearly the principal ones.
    sketches = np.vstack([_sketches(features[rows[block]], axes) for block in blocks])
    for first, second in combinations_with_replacement(blocks, 2):
        pairs = _alike_pairs(sketches[first] @ sketches[second].T, first, second, tags, bar)
        if pairs.size:
            yield np.unique(pairs[0]), np.unique(pairs[1])


def _sketches(features: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """Each direction along the axes, and the length of the rest, with a margin for rounding.

    By the Cauchy-Schwarz inequality, the product of two sketches is no less than their cosine.
    """
    along = unit(features) @ axes
    return np.column_stack([along, np.sqrt(1.0001 - np.square(along).sum(axis=1))])


def _near_blocks(features: np.ndarray, rows: np.ndarray) -> Iterable[tuple[np.ndarray, np.ndarray]]:
    planes = np.random.default_rng(0).standard_normal((features.shape[1], _SORTS * 32), np.float32)
    centre = unit(features[rows[:4096]]).mean(axis=0)
    sides = [
        np.packbits((unit(features[part]) - centre) @ planes > 0, axis=1)
        for part in slices(len(features), 8192)
    ]
    for codes in np.concatenate(sides)[rows].view(">u4").T:
        order = np.argsort(codes, kind="stable")
        for part in slices(len(order), 128):
            block = order[part]
            yield block, block
