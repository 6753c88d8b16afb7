"""Exact nearest neighbours by Jaccard similarity, through an inverted index.

A query walks its tags from the rarest. A photo first met at some tag can share only that tag and
commoner ones, which bounds its similarity; so most of a common tag's long list is never read.
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from scipy import sparse

from metaclassify.neighbours.ranking import Matches, beats, offer, ring_starts
from metaclassify.parallel import in_threads, slices
from metaclassify.semantics.tagsets import TagSets

_ONE = np.uint64(1)


class _Postings(NamedTuple):
    """For each tag, its photos in runs of equal size, each run in the order of the ring."""

    first_run: np.ndarray
    run_starts: np.ndarray
    run_sizes: np.ndarray
    photos: np.ndarray
    seeds: np.ndarray
    signatures: np.ndarray
    """A bit for each of the photo's commoner tags: a quick bound on what else it can share."""
    tag_starts: np.ndarray
    tags: np.ndarray


class JaccardIndex:
    def __init__(self, tags: TagSets, seeds: np.ndarray, within: np.ndarray | None = None) -> None:
        """``within`` limits the search to some tags' sorted hashes; by default all count."""
        self._counts_all = within is None
        self._vocabulary = np.unique(tags.hashes) if within is None else within
        matrix = tags.over(self._vocabulary)
        self._ranks = np.argsort(np.argsort(matrix.sum(axis=0), kind="stable")).astype(np.int32)
        self._postings = _index(self._rarest_first(matrix), seeds)

    def search(self, tags: TagSets, seeds: np.ndarray, k: int) -> Matches:
        """The ``k`` photos nearest to each query, among those that share a tag with it."""
        queries = self._rarest_first(tags.over(self._vocabulary))
        sizes = (tags.sizes if self._counts_all else np.diff(queries.indptr)).astype(np.int32)
        starts, found = ring_starts(seeds), Matches.none(len(tags), k)

        def search_part(part: slice) -> None:
            bounds = queries.indptr[part.start : part.stop + 1].astype(np.int64)
            outputs = found.rows[part], found.similarities[part]
            _search(self._postings, bounds, queries.indices, sizes[part], starts[part], *outputs)

        list(in_threads(search_part, slices(len(tags), 4096)))
        return found

    def _rarest_first(self, matrix: sparse.csr_array) -> sparse.csr_array:
        matrix = sparse.csr_array(
            (matrix.data, self._ranks[matrix.indices], matrix.indptr.astype(np.int32)), matrix.shape
        )
        matrix.sort_indices()
        return matrix


def _index(matrix: sparse.csr_array, seeds: np.ndarray) -> _Postings:
    sizes = np.diff(matrix.indptr)
    order = np.lexsort((seeds, sizes)).astype(np.int32)
    signed = _signatures(matrix.indptr, matrix.indices)
    by_tag = sparse.csr_array((signed, matrix.indices, matrix.indptr), matrix.shape)[order].tocsc()
    photos = order[by_tag.indices]
    is_start = np.diff(sizes[photos], prepend=-1, append=-2) != 0
    is_start[by_tag.indptr] = True
    run_starts = np.flatnonzero(is_start)
    first_run = np.searchsorted(run_starts, by_tag.indptr)
    run_sizes = sizes[photos[run_starts[:-1]]]
    lists = photos, seeds[photos], by_tag.data
    return _Postings(first_run, run_starts, run_sizes, *lists, matrix.indptr, matrix.indices)


@njit(nogil=True, cache=True)
def _signatures(starts: np.ndarray, tags: np.ndarray) -> np.ndarray:
    signatures = np.zeros(len(tags), np.uint64)
    for photo in range(len(starts) - 1):
        for place in range(starts[photo + 1] - 1, starts[photo], -1):
            signatures[place - 1] = signatures[place] | _ONE << np.uint64(tags[place] & 63)
    return signatures


@njit(nogil=True, cache=True, inline="always")
def _bit_count(bits: np.uint64) -> int:
    count = 0
    while bits:  # The compiler knows this loop, and makes it one instruction.
        bits &= bits - _ONE
        count += 1
    return count


@njit(nogil=True, cache=True, inline="always")
def _jaccard(shared: int, total: int) -> float:
    return np.float32(shared) / np.float32(total - shared)  # type: ignore[return-value]


@njit(nogil=True, cache=True, inline="always")
def _first_from(seeds: np.ndarray, first: int, end: int, start: np.uint64) -> int:
    """``searchsorted`` without a slice, whose count of references the threads would fight over."""
    while first < end:
        middle = (first + end) >> 1
        first, end = (middle + 1, end) if seeds[middle] < start else (first, middle)
    return first


@njit(nogil=True, cache=True, error_model="numpy")
def _search(
    index: _Postings,
    bounds: np.ndarray,
    tags: np.ndarray,
    sizes: np.ndarray,
    starts: np.ndarray,
    all_rows: np.ndarray,
    all_similarities: np.ndarray,
) -> None:
    in_query = np.zeros(len(index.first_run), np.uint8)
    tag_starts = index.tag_starts
    met_by = np.full(len(tag_starts), -1, np.int32)
    for query in range(len(sizes)):
        own, start = tags[bounds[query] : bounds[query + 1]], starts[query]
        rows, similarities = all_rows[query], all_similarities[query]
        waits = np.zeros(len(rows), np.uint64)
        signatures = _signatures(np.array([0, len(own)], np.int32), own)
        in_query[own] = 1
        for step, tag in enumerate(own):
            left, signature = len(own) - step, signatures[step]
            unseen = left - _bit_count(signature)  # This tag, and those that share a bit.
            for run in range(index.first_run[tag], index.first_run[tag + 1]):
                size, first, end = (
                    index.run_sizes[run],
                    index.run_starts[run],
                    index.run_starts[run + 1],
                )
                total = sizes[query] + size
                best = _jaccard(min(left, size), total)
                if best < similarities[-1]:
                    if size >= left:
                        break
                    continue
                needed = (
                    np.int64(similarities[-1] * total / (1 + similarities[-1]) + 0.999) - unseen
                )
                place = _first_from(index.seeds, first, end, start) - 1
                for _ in range(end - first):
                    place = place + 1 if place + 1 < end else first
                    bits = _bit_count(index.signatures[place] & signature)
                    if bits < needed:
                        continue
                    wait = index.seeds[place] - start
                    if not beats(best, wait, similarities[-1], waits[-1]):
                        break
                    photo, bound = index.photos[place], _jaccard(min(bits + unseen, size), total)
                    if beats(bound, wait, similarities[-1], waits[-1]) and met_by[photo] != query:
                        met_by[photo], shared = query, 0 if bits else 1
                        if bits:  # Otherwise only this tag is shared, and nothing need be fetched.
                            for other in range(tag_starts[photo], tag_starts[photo + 1]):
                                shared += in_query[index.tags[other]]
                        offer(photo, _jaccard(shared, total), wait, rows, similarities, waits)
        in_query[own] = 0
