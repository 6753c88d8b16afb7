"""Find where each block begins in a JPEG's Huffman codes, without decoding its coefficients.

A step looks the next bits up in a table, and passes a whole run of codes. Each step has to wait for
the one before it, so several pieces of the scan are walked in turns, which the processor overlaps.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import njit
from numba import uint64 as u64
from numba.extending import intrinsic

LONGEST_CODE = 16
LANES = 4
_PADDING = 16  # More bytes than a step can read past the end.
_WINDOW = 13
_BLOCK_END = 64
_ROOMS = (_BLOCK_END, 16, 4, 1)
"""A block may end with no code to say so. Near its end, a table of shorter runs takes over."""
_STATES_A_BLOCK = 256
_MOST_BITS = 32  # In one step.
_EACH_BYTE = np.uint64(0x0101010101010101)

type Walk = tuple[int, int, int]
"""The next bit, the slot for the next block's start, and the state."""


class Automaton(NamedTuple):
    codes: np.ndarray
    """(tables, 2**16): 256 times the length of the code that these bits begin, plus its value."""
    runs: np.ndarray
    """By table and window: 256 times the coefficients that a run passes, plus its bits; or 0."""
    states: np.ndarray
    """Rows of: the state that this one amounts to, where its runs are, whether it begins a
    block, and its table of codes. A state is a block of the unit and a coefficient of that block.
    """


def automaton(codes: np.ndarray, choices: np.ndarray) -> Automaton:
    """``choices`` has the DC and the AC table of each block in a minimum coded unit."""
    pairs, pair_of = np.unique(choices, axis=0, return_inverse=True)
    runs = np.concatenate(
        [_runs(codes[dc], codes[ac], room) for dc, ac in pairs for room in _ROOMS]
    )
    block, coefficient = np.divmod(np.arange(len(choices) * _STATES_A_BLOCK), _STATES_A_BLOCK)
    block = (block + (coefficient >= _BLOCK_END)) % len(choices)
    coefficient[coefficient >= _BLOCK_END] = 0
    room = (np.array(_ROOMS) > _BLOCK_END - coefficient[:, None]).sum(axis=1)
    columns = (
        block * _STATES_A_BLOCK + coefficient,
        (pair_of[block] * len(_ROOMS) + room) << _WINDOW,
        coefficient == 0,
        choices[block, np.minimum(coefficient, 1)],
    )
    return Automaton(codes, runs, np.column_stack(columns).astype(np.uint32).ravel())


@njit(nogil=True, cache=True, inline="always")
def _step(code: int, is_dc: bool) -> tuple[int, int]:
    """How many bits a code and its value take, and how many coefficients they pass."""
    zeros, size = code >> 4 & 15, code & 15
    return (code >> 8) + size, 1 if is_dc else zeros + 1 if size or zeros == 15 else _BLOCK_END


@njit(nogil=True, cache=True)
def _runs(dc: np.ndarray, ac: np.ndarray, room: int) -> np.ndarray:
    """For each window, all the codes that end in it while fewer than ``room`` are passed."""
    runs = np.empty(2**_WINDOW, np.uint16)
    for window in range(len(runs)):
        bits = passed = 0
        while passed < room:
            is_dc = room == _BLOCK_END and not passed
            following = window << (LONGEST_CODE - _WINDOW + bits) & 0xFFFF
            code = dc[following] if is_dc else ac[following]
            if bits + (code >> 8) > _WINDOW:
                break
            length, coefficients = _step(code, is_dc)
            bits, passed = bits + length, passed + coefficients
        runs[window] = passed << 8 | bits
    return runs


@intrinsic
def _word_at(_: Any, coded: Any, byte: Any) -> Any:
    """Eight bytes as a big-endian number, in one load."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        word = context.get_value_type(u64)
        address = builder.bitcast(builder.gep(first, arguments[1:]), word.as_pointer())
        return builder.bswap(builder.load(address, align=1, typ=word))

    return u64(coded, u64), emit


@njit(nogil=True, cache=True, inline="always")
def _bits_at(coded: np.ndarray, place: int) -> int:
    """At least 57 bits from this one on, at the top of a word."""
    return _word_at(coded, place >> u64(3)) << (place & u64(7))


@njit(nogil=True, cache=True, inline="always")
def _stepped(coded: np.ndarray, machine: Automaton, found: np.ndarray, walk: Walk) -> Walk:
    (codes, runs, states), (place, slot, state) = machine, walk
    bits, row = _bits_at(coded, place), state << u64(2)
    run = u64(runs[states[row + u64(1)] + (bits >> u64(64 - _WINDOW))])
    if not run:  # A rare code, longer than the window.
        code = codes[states[row + u64(3)], bits >> u64(64 - LONGEST_CODE)]
        length, coefficients = _step(code, states[row + u64(2)])
        run = u64(coefficients << 8 | length)
    found[slot] = place  # It stays only if a block begins here; a branch would be mispredicted.
    return place + (run & u64(255)), slot + states[row + u64(2)], states[row] + (run >> u64(8))


@njit(nogil=True, cache=True, _nrt=False)  # Counting references would take most of the time.
def _walk_four(
    coded: np.ndarray, machine: Automaton, found: np.ndarray, walks: np.ndarray, steps: int
) -> None:
    a, b, c, d = _walk(walks[0]), _walk(walks[1]), _walk(walks[2]), _walk(walks[3])
    for _ in range(steps):
        a, b = _stepped(coded, machine, found, a), _stepped(coded, machine, found, b)
        c, d = _stepped(coded, machine, found, c), _stepped(coded, machine, found, d)
    for lane, walk in enumerate((a, b, c, d)):
        walks[lane, 0], walks[lane, 1], walks[lane, 2] = walk


@njit(nogil=True, cache=True, inline="always")
def _walk(row: np.ndarray) -> Walk:
    return row[0], row[1], row[2]


@njit(nogil=True, cache=True)
def block_starts(
    coded: np.ndarray, machine: Automaton, starts: np.ndarray, stops: np.ndarray, most: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each piece's first bits of up to ``most`` blocks, as far as its stop; and their number."""
    found, counts = np.empty(len(starts) * most, np.uint32), np.zeros(len(starts), np.int64)
    places, states = starts.copy(), np.zeros(len(starts), np.int64)
    walks, pieces = np.empty((LANES, 3), np.uint64), np.empty(LANES, np.int64)
    for first in range(0, len(starts), LANES):
        while True:
            busy, steps = 0, most
            for x in range(first, min(first + LANES, len(starts))):
                if places[x] <= stops[x] and counts[x] < most:
                    pieces[busy:] = x  # A lane with no piece of its own repeats another's.
                    steps = min(steps, (stops[x] - places[x]) // _MOST_BITS + 1, most - counts[x])
                    busy += 1
            if not busy:
                break
            for lane, piece in enumerate(pieces):
                walks[lane] = places[piece], piece * most + counts[piece], states[piece]
            _walk_four(coded, machine, found, walks, steps)
            for lane, piece in enumerate(pieces):
                places[piece], counts[piece], states[piece] = _walk(walks[lane])
                counts[piece] -= piece * most
    return found.reshape(-1, most), counts


@njit(nogil=True, cache=True)
def dc_values(
    coded: np.ndarray, codes: np.ndarray, tables: np.ndarray, starts: np.ndarray, interval: int
) -> np.ndarray:
    """The DC coefficients at (units, blocks) ``starts``. The last two blocks are the chroma."""
    values, sums = np.empty(starts.shape, np.int32), np.zeros(3, np.int64)
    for unit in range(len(starts)):
        if unit % interval == 0:
            sums[:] = 0
        for block in range(len(tables)):
            bits = _bits_at(coded, u64(starts[unit, block]))
            code = u64(codes[tables[block], bits >> u64(64 - LONGEST_CODE)])
            length, size = code >> u64(8), code & u64(15)
            value, span = np.int64(bits << length >> u64(32) >> u64(32) - size), 1 << np.int64(size)
            component = max(block + 3 - len(tables), 0)
            sums[component] += value - (span - 1) * (2 * value < span)
            values[unit, block] = sums[component]
    return values


@njit(nogil=True, cache=True, _nrt=False)
def _next_mark(scan: np.ndarray, place: int) -> int:
    """Where the next 0xFF is, or else the last byte."""
    while place + 8 < len(scan):
        word = _word_at(scan, u64(place))
        if (~word - _EACH_BYTE) & word & _EACH_BYTE << u64(7):
            break
        place += 8
    while place + 1 < len(scan) and scan[u64(place)] != 0xFF:
        place += 1
    return place


@njit(nogil=True, cache=True)
def unstuffed(scan: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    """The coded bytes without escapes and markers, padded; and the bit at which each marker stood.

    It ends at the marker that ends the scan, or after ``most`` restart markers.
    """
    coded, start, length = np.empty(len(scan) + _PADDING, np.uint8), 0, 0
    markers, count = np.empty(most, np.int64), 0
    while count < most:
        mark = _next_mark(scan, start)
        if mark + 1 >= len(scan):
            break
        code = scan[mark + 1]
        piece, target = scan[start : mark + (code == 0)], coded[length:]
        for place in range(len(piece)):
            target[place] = piece[place]
        start, length = mark + 2, length + len(piece)
        markers[count] = 8 * length
        count += code != 0
        if code and not 0xD0 <= code <= 0xD7:
            break
    coded[length : length + _PADDING] = 0
    return coded, markers[:count]
