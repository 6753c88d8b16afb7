"""The inner loops of the Jaccard and cosine searches, which Numba compiles.

Only a search imports this module, since Numba's own import is a third of a short job.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

_ONE = np.uint64(1)


class Postings(NamedTuple):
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


@njit(nogil=True, cache=True, inline="always")
def beats(similarity: float, wait: np.uint64, other: float, other_wait: np.uint64) -> bool:
    return bool(similarity > other or (similarity == other and wait < other_wait))


@njit(nogil=True, cache=True, inline="always")
def offer(
    row: int,
    similarity: float,
    wait: np.uint64,
    rows: np.ndarray,
    similarities: np.ndarray,
    waits: np.ndarray,
) -> None:
    """Put a match into one query's sorted lists; ``wait`` is how far round the ring it is."""
    place = len(rows)
    while place and beats(similarity, wait, similarities[place - 1], waits[place - 1]):
        place -= 1
        if place + 1 < len(rows):
            rows[place + 1], waits[place + 1] = rows[place], waits[place]
            similarities[place + 1] = similarities[place]
    if place < len(rows):
        rows[place], similarities[place], waits[place] = row, similarity, wait


@njit(nogil=True, cache=True)
def select_largest(
    products: np.ndarray,
    offset: int,
    seeds: np.ndarray,
    starts: np.ndarray,
    all_rows: np.ndarray,
    all_similarities: np.ndarray,
    all_waits: np.ndarray,
) -> None:
    for query, line in enumerate(products):
        rows, similarities, waits = all_rows[query], all_similarities[query], all_waits[query]
        least = max(similarities[-1], np.float32(1))
        for photo in range(len(line)):
            if line[photo] >= least:
                wait = seeds[photo] - starts[query]
                offer(offset + photo, line[photo], wait, rows, similarities, waits)
                least = max(similarities[-1], np.float32(1))


@njit(nogil=True, cache=True)
def tag_signatures(starts: np.ndarray, tags: np.ndarray) -> np.ndarray:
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
def search_postings(
    index: Postings,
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
        signatures = tag_signatures(np.array([0, len(own)], np.int32), own)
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
