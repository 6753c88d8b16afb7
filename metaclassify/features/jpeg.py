"""A large JPEG at an eighth of its size, from the mean of each 8 x 8 block.

libjpeg can give the same, but spends its time decoding the other 63 coefficients of each block,
only to drop them. Here they are stepped over, several Huffman codes at a time.
"""

import io
import struct
from typing import NamedTuple

import numpy as np
from numba import njit
from numba import uint64 as u64
from PIL import Image, JpegImagePlugin

from metaclassify.keywords import containers

_BASELINE, _HUFFMAN_TABLES, _RESTART_INTERVAL = b"\xc0", b"\xc4", b"\xdd"
_WINDOW = 12  # A table of 2**12 runs of codes stays in the processor's first cache.
_LONGEST_CODE = 16
_BLOCK_END = 64
_PADDING = 512  # More bytes than one block can take.


class _Scan(NamedTuple):
    tables: np.ndarray
    """By DC or AC, and by number: for each 16 bits, the first code's `_symbols` entry."""
    choices: np.ndarray
    """(components, 2): the number of each one's DC and AC table."""
    restart_interval: int
    start: int


def block_means(image: JpegImagePlugin.JpegImageFile, content: bytes) -> Image.Image | None:
    """In RGB; or ``None`` unless it is a whole, sequential YCbCr JPEG, as cameras write."""
    is_ycbcr = image.mode == "RGB" and image.info.get("adobe_transform", 1) == 1
    try:
        scan = _read_header(content) if is_ycbcr and image.layer[0][0] < 2 else None
        steps = [image.quantization[number][0] / 8 for *_, number in image.layer]
    except ValueError, LookupError, struct.error:
        return None
    sampling = np.array([(high, wide) for _, wide, high, _ in image.layer])
    if scan is None or sampling[0].prod() not in (1, 2, 4) or (sampling[1:] != 1).any():
        return None

    high, wide = sampling[0]
    width, height = (-(-length // 8) for length in image.size)
    units = np.empty((-(-height // high), -(-width // wide), high * wide + 2), np.int32)
    stuffed = np.frombuffer(content, np.uint8)[scan.start :]
    coded = _unstuffed(stuffed, np.flatnonzero(stuffed[:-1] == 0xFF))
    flat = units.reshape(-1, units.shape[2])
    if not _decode(coded, scan.tables, scan.choices, scan.restart_interval or len(flat), flat):
        return None

    rows, columns, _ = units.shape
    luma = units[..., :-2].reshape(rows, columns, high, wide).swapaxes(1, 2)
    planes = [luma.reshape(rows * high, -1), units[..., -2], units[..., -1]]
    bands = [
        Image.fromarray((plane.astype(np.float32) * step + 128.5).clip(0, 255).astype(np.uint8))
        .resize((columns * wide, rows * high), Image.Resampling.BICUBIC)
        .crop((0, 0, width, height))
        for plane, step in zip(planes, steps, strict=True)
    ]
    return Image.merge("YCbCr", bands).convert("RGB")


def _read_header(content: bytes) -> _Scan | None:
    tables = np.zeros((2, 2, 2**_LONGEST_CODE), np.uint16)
    components, interval = b"", 0
    for kind, start, size in containers.jpeg_segments(io.BytesIO(content)):
        if kind == containers.START_OF_SCAN:
            count, *pairs = content[start : start + 7]
            choices = np.array([divmod(choice, 16) for choice in pairs[1::2]])
            is_interleaved = count == 3 and bytes(pairs[::2]) == components
            is_usable = is_interleaved and choices.max() < 2
            return _Scan(tables, choices, interval, start + 10) if is_usable else None
        body = content[start : start + size]
        if kind == _BASELINE:
            components = body[6::3]
        elif kind == _RESTART_INTERVAL:
            (interval,) = struct.unpack(">H", body)
        while kind == _HUFFMAN_TABLES and body:
            end = 17 + sum(body[1:17])
            symbols = _symbols(body[1:17], body[17:end])
            tables[divmod(body[0], 16)][: len(symbols)] = symbols
            body = body[end:]
    return None


def _symbols(counts: bytes, values: bytes) -> np.ndarray:
    """For each 16 bits that begin with a code: 256 times its length, plus its value."""
    lengths = np.repeat(np.arange(1, _LONGEST_CODE + 1, dtype=np.uint16), list(counts))
    entries = lengths * 256 + np.frombuffer(values, np.uint8)
    return np.repeat(entries, 2 ** (_LONGEST_CODE - lengths))


@njit(nogil=True, cache=True)
def _unstuffed(scan: np.ndarray, marks: np.ndarray) -> np.ndarray:
    """The coded bytes without escapes and restart markers, padded. ``marks`` are at each 0xFF."""
    coded, start, length = np.empty(len(scan) + _PADDING, np.uint8), 0, 0
    for mark in marks:
        code = scan[mark + 1]
        piece, target = scan[start : mark + (code == 0)], coded[length:]
        for place in range(len(piece)):
            target[place] = piece[place]
        start, length = mark + 2, length + len(piece)
        if code and not 0xD0 <= code <= 0xD7:
            break
    coded[length : length + _PADDING] = 0
    return coded[: length + _PADDING]


@njit(nogil=True, cache=True, inline="always")
def _step(entry: int) -> tuple[int, int]:
    """How many bits an AC code and its value take, and how many coefficients they pass."""
    zeros, size = entry >> 4 & 15, entry & 15
    return (entry >> 8) + size, zeros + 1 if size or zeros == 15 else _BLOCK_END


@njit(nogil=True, cache=True)
def _runs(table: np.ndarray) -> np.ndarray:
    """For each window, what all the AC codes that end in it do together, in three bytes.

    From the lowest: the bits that they take, the coefficients that they pass, and the coefficients
    before the last code. A run is of no use if those reach the block's end.
    """
    runs = np.empty(2**_WINDOW, np.uint32)
    for window in range(len(runs)):
        bits, passed, before_last = 0, 0, _BLOCK_END
        while passed < _BLOCK_END:
            entry = table[window << (_LONGEST_CODE - _WINDOW + bits) & 0xFFFF]
            if not entry or bits + (entry >> 8) > _WINDOW:
                break
            length, coefficients = _step(entry)
            bits, passed, before_last = bits + length, passed + coefficients, passed
        runs[window] = bits | passed << 8 | before_last << 16
    return runs


@njit(nogil=True, cache=True, inline="always")
def _refilled(coded: np.ndarray, place: int, bits: int, count: int) -> tuple[int, int, int]:
    """``bits`` has the next ``count`` bits at its top, and ``place`` is the byte after them."""
    word = u64(0)
    for offset in range(8):  # The compiler makes one load of this.
        word = word << u64(8) | u64(coded[place + u64(offset)])
    return place + (u64(63) - count >> u64(3)), bits | word >> count, count | u64(56)


@njit(nogil=True, cache=True)
def _decode(
    coded: np.ndarray, tables: np.ndarray, choices: np.ndarray, interval: int, units: np.ndarray
) -> bool:
    """Fill ``units`` with each block's DC coefficient; true if that took exactly all the bytes."""
    all_runs = np.stack((_runs(tables[1, 0]), _runs(tables[1, 1])))
    place, bits, count, length = u64(0), u64(0), u64(0), len(coded) - _PADDING
    means, blocks = np.zeros(3, np.int64), units.shape[1]
    for unit in range(len(units)):
        for block in range(blocks):
            component = max(block + 3 - blocks, 0)
            dc, ac = choices[component, 0], choices[component, 1]
            place, bits, count = _refilled(coded, place, bits, count)
            entry = u64(tables[0, dc, bits >> u64(48)])
            if not entry or place > length + 8:
                return False
            taken, size = entry >> u64(8), entry & u64(15)
            value, span = np.int64(bits << taken >> u64(32) >> u64(32) - size), 1 << np.int64(size)
            means[component] += value - (span - 1) * (2 * value < span)
            units[unit, block] = means[component]
            bits, count = bits << taken + size, count - taken - size

            passed = u64(1)
            while passed < _BLOCK_END:
                run = u64(all_runs[u64(ac), bits >> u64(64 - _WINDOW)])
                place, bits, count = _refilled(coded, place, bits, count)
                taken, coefficients = run & u64(255), run >> u64(8) & u64(255)
                if passed + (run >> u64(16)) >= _BLOCK_END:
                    one = _step(tables[1, ac, bits >> u64(48)])
                    taken, coefficients = u64(one[0]), u64(one[1])
                bits, count, passed = bits << taken, count - taken, passed + coefficients
        if (unit + 1) % interval == 0:  # A restart begins at a whole byte.
            bits, count = bits << (count & u64(7)), count & u64(56)
            means[:] = 0
    return bool(np.int64(place - (count >> u64(3))) == length)
