"""The photos that neighbours are drawn from."""

import threading
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from metaclassify.features.geometry import unit
from metaclassify.neighbours.cache import cached_search
from metaclassify.neighbours.copies import COPY_SIMILARITY, are_alike
from metaclassify.neighbours.cosine import CosineIndex
from metaclassify.neighbours.jaccard import JaccardIndex
from metaclassify.neighbours.photoset import PhotoSet
from metaclassify.neighbours.ranking import EMPTY, Matches
from metaclassify.parallel import slices
from metaclassify.progress import progress

MAX_COPIES = 512
"""Past this many copies of itself among its nearest, a photo's other places stay empty."""
EXACT_UP_TO = 100_000
"""Cosine search in a larger pool is approximate. A bank of the default size is not larger."""
_BATCH_SIZE = 8192
_BLOCK_SIZE = 64

Search = Callable[[PhotoSet, np.ndarray, int], Matches]
OfFeatures = Callable[[np.ndarray], np.ndarray]


class Pool:
    """Builds each index when it is first needed, and keeps it."""

    def __init__(
        self,
        photos: PhotoSet,
        copy_similarity: float = COPY_SIMILARITY,
        within: np.ndarray | None = None,
    ) -> None:
        self.photos = photos
        self.copy_similarity = copy_similarity
        self.within = within
        self._searches: dict[str, Search] = {}
        self._indexing = threading.Lock()
        self._computed: dict[tuple[OfFeatures, int], np.ndarray] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        """Without the indexes, which are quicker to build again than to send."""
        return Pool, (self.photos, self.copy_similarity, self.within)

    def like(self, photos: PhotoSet) -> Pool:
        """Other photos under the same rules."""
        return Pool(photos, self.copy_similarity, self.within)

    def nearest(self, queries: PhotoSet, by: str, k: int) -> Matches:
        """Each query's ``k`` nearest photos, itself and its copies left out.

        ``by`` is ``id`` for Jaccard similarity; or another π for the cosine.
        """

        def depends_on() -> Iterator[object]:
            yield from (by, k, self.copy_similarity, () if self.within is None else self.within)
            for photos in (self.photos, queries):
                yield from (photos.seeds, photos.features, photos.tags.fingerprints)
                yield from photos.matched_on.state().values()
                yield () if by == "id" else photos.vectors[by]

        return cached_search(lambda: self._nearest(queries, by, k), depends_on)

    def _nearest(self, queries: PhotoSet, by: str, k: int) -> Matches:
        found = Matches.none(len(queries), k)
        if not len(self.photos) or (by == "id" and not queries.matched_on.matrix.nnz):
            return found
        with self._indexing:
            if by not in self._searches:
                self._searches[by] = self._jaccard() if by == "id" else self._cosine(by)
        with progress(title="Finding neighbours", unit="photos", total=len(queries)) as bar:
            for part in slices(len(queries), _BATCH_SIZE):
                self._fill(found, self._searches[by], queries, np.arange(part.start, part.stop))
                bar.update(part.stop - part.start)
        return found

    def computed(self, function: OfFeatures, rows: np.ndarray) -> np.ndarray:
        """``function`` of these rows' features. It is kept, as a photo is a neighbour many times.

        Fixed blocks are computed whole, so that not even rounding depends on who asks first.
        """
        blocks, places = np.unique(rows // _BLOCK_SIZE, return_inverse=True)
        parts = []
        for block in blocks.tolist():
            if (function, block) not in self._computed:
                features = self.photos.features[block * _BLOCK_SIZE : (block + 1) * _BLOCK_SIZE]
                self._computed[function, block] = function(features)
            parts.append(self._computed[function, block])
        return np.concatenate(parts)[places * _BLOCK_SIZE + rows % _BLOCK_SIZE]

    def are_copies(self, queries: PhotoSet, rows: np.ndarray, matches: np.ndarray) -> np.ndarray:
        """Which of these queries' (rows, k) ``matches`` are the query itself or its copy."""
        copies = self.photos.seeds[matches] == queries.seeds[rows, None]
        if queries.excluded is not None:
            copies |= self.photos.seeds[matches] == queries.excluded[rows, None]
        for part in slices(len(rows), max(4096 // matches.shape[1], 1)):
            own = unit(queries.features[rows[part]])[:, :, None]
            cosines = (self.directions[matches[part]] @ own)[..., 0]
            tags = queries.tags.fingerprints[rows[part], None]
            others = self.photos.tags.fingerprints[matches[part]]
            copies[part] |= are_alike(cosines, tags, others, self.copy_similarity)
        return np.asarray(copies & (matches != EMPTY))

    @cached_property
    def directions(self) -> np.ndarray:
        return unit(self.photos.features)

    def _fill(self, found: Matches, search: Search, queries: PhotoSet, rows: np.ndarray) -> None:
        """Ask for a few more than are wanted, and again for more where copies took the places."""
        k, spare = found.rows.shape[1], 2
        while len(rows) and spare <= MAX_COPIES:
            matches = search(queries, rows, k + spare)
            dropped = self.are_copies(queries, rows, matches.rows)
            is_short = (dropped.sum(axis=1) > spare) & (matches.rows[:, -1] != EMPTY)
            matches.rows[dropped], matches.similarities[dropped] = EMPTY, 0
            kept = np.argsort(matches.rows == EMPTY, axis=1, kind="stable")[:, :k]
            for target, values in zip(found, matches, strict=True):
                target[rows] = np.take_along_axis(values, kept, axis=1)
            rows, spare = rows[is_short], spare * 4

    def _jaccard(self) -> Search:
        within = self.within if self.photos.links is None else None
        index = JaccardIndex(self.photos.matched_on, self.photos.seeds, within)

        def search(queries: PhotoSet, rows: np.ndarray, k: int) -> Matches:
            return index.search(queries.matched_on.take(rows), queries.seeds[rows], k)

        return search

    def _cosine(self, by: str) -> Search:
        kind: Callable[[np.ndarray, np.ndarray], Any] = CosineIndex
        if len(self.photos) > EXACT_UP_TO:
            from metaclassify.neighbours.approximate import ApproximateIndex as kind
        index = kind(self.photos.vectors[by], self.photos.seeds)

        def search(queries: PhotoSet, rows: np.ndarray, k: int) -> Matches:
            return index.search(queries.vectors[by][rows], queries.seeds[rows], k)

        return search
