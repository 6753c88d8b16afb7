"""Exact nearest neighbours by Jaccard similarity, through an inverted index.

A query walks its tags from the rarest. A photo first met at some tag can share only that tag and
commoner ones, which bounds its similarity; so most of a common tag's long list is never read.
"""

from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from metaclassify.neighbours.ranking import Matches, ring_starts
from metaclassify.parallel import in_threads, slices
from metaclassify.semantics.tagsets import TagSets

if TYPE_CHECKING:
    from metaclassify.neighbours.kernels import Postings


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
        from metaclassify.neighbours.kernels import search_postings

        queries = self._rarest_first(tags.over(self._vocabulary))
        sizes = (tags.sizes if self._counts_all else np.diff(queries.indptr)).astype(np.int32)
        starts, found = ring_starts(seeds), Matches.none(len(tags), k)

        def search_part(part: slice) -> None:
            bounds = queries.indptr[part.start : part.stop + 1].astype(np.int64)
            outputs = found.rows[part], found.similarities[part]
            search_postings(
                self._postings, bounds, queries.indices, sizes[part], starts[part], *outputs
            )

        list(in_threads(search_part, slices(len(tags), 4096)))
        return found

    def _rarest_first(self, matrix: sparse.csr_array) -> sparse.csr_array:
        matrix = sparse.csr_array(
            (matrix.data, self._ranks[matrix.indices], matrix.indptr.astype(np.int32)), matrix.shape
        )
        matrix.sort_indices()
        return matrix


def _index(matrix: sparse.csr_array, seeds: np.ndarray) -> Postings:
    from metaclassify.neighbours.kernels import Postings, tag_signatures

    sizes = np.diff(matrix.indptr)
    order = np.lexsort((seeds, sizes)).astype(np.int32)
    signed = tag_signatures(matrix.indptr, matrix.indices)
    by_tag = sparse.csr_array((signed, matrix.indices, matrix.indptr), matrix.shape)[order].tocsc()
    photos = order[by_tag.indices]
    is_start = np.diff(sizes[photos], prepend=-1, append=-2) != 0
    is_start[by_tag.indptr] = True
    run_starts = np.flatnonzero(is_start)
    first_run = np.searchsorted(run_starts, by_tag.indptr)
    run_sizes = sizes[photos[run_starts[:-1]]]
    lists = photos, seeds[photos], by_tag.data
    return Postings(first_run, run_starts, run_sizes, *lists, matrix.indptr, matrix.indices)
