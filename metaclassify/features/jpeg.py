"""A large JPEG at an eighth of its size, from the mean of each 8 x 8 block.

libjpeg can give the same, but spends its time decoding the other 63 coefficients of each block,
only to drop them. Here they are stepped over, several Huffman codes at a time.
"""

import io
import struct
from typing import NamedTuple

import numpy as np
from PIL import Image, JpegImagePlugin

from metaclassify.features import huffman
from metaclassify.features.huffman import LANES, LONGEST_CODE
from metaclassify.keywords import containers

_BASELINE, _HUFFMAN_TABLES, _RESTART_INTERVAL = b"\xc0", b"\xc4", b"\xdd"
_NO_CODE = 256 * (LONGEST_CODE + 1)  # libjpeg passes over so many bits, and takes them for a 0.
_MAX_BYTES = 2**28  # Bits are counted in 32.
_RUN_UP_BITS = 2**16


class _Scan(NamedTuple):
    codes: np.ndarray
    """The two DC tables and then the two AC tables, as in `huffman.Automaton`."""
    choices: np.ndarray
    """(components, 2): each one's DC and AC table."""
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
    rows, columns = -(-height // high), -(-width // wide)
    if (units := _dc_values(content, scan, high * wide, rows * columns)) is None:
        return None

    units = units.reshape(rows, columns, -1)
    luma = units[..., :-2].reshape(rows, columns, high, wide).swapaxes(1, 2)
    planes = [luma.reshape(rows * high, -1), units[..., -2], units[..., -1]]
    bands = [
        Image.fromarray((plane.astype(np.float32) * step + 128.5).clip(0, 255).astype(np.uint8))
        .resize((columns * wide, rows * high), Image.Resampling.BICUBIC)
        .crop((0, 0, width, height))
        for plane, step in zip(planes, steps, strict=True)
    ]
    return Image.merge("YCbCr", bands).convert("RGB")


def _dc_values(content: bytes, scan: _Scan, luma_blocks: int, units: int) -> np.ndarray | None:
    """(units, blocks); or ``None`` unless so many units take exactly all of the scan's bytes."""
    stuffed = np.frombuffer(content, np.uint8)[scan.start :][:_MAX_BYTES]
    interval = min(scan.restart_interval or units, units)
    intervals = -(-units // interval)
    coded, markers = huffman.unstuffed(stuffed, intervals + 1)
    if len(markers) != intervals:
        return None
    choices = np.repeat(scan.choices, [luma_blocks, 1, 1], axis=0)
    machine, blocks = huffman.automaton(scan.codes, choices), len(choices)
    if len(markers) == 1:
        starts = _in_one_interval(coded, machine, markers[0], units, blocks)
    else:
        starts = _between_restarts(coded, machine, markers, units * blocks, interval * blocks)
    if starts is None:
        return None
    dc_tables = choices[:, 0].copy()
    return huffman.dc_values(coded, scan.codes, dc_tables, starts.reshape(units, -1), interval)


def _between_restarts(
    coded: np.ndarray, machine: huffman.Automaton, markers: np.ndarray, blocks: int, each: int
) -> np.ndarray | None:
    """Where each block starts. An interval ends within the byte before its marker."""
    starts = np.append(0, markers[:-1])
    found, counts = huffman.block_starts(coded, machine, starts, markers, each + 1)
    due = np.minimum(blocks - each * np.arange(len(markers)), each)
    if (counts <= due).any() or (markers - found[np.arange(len(due)), due] >= 8).any():
        return None
    return found[:, :each].ravel()[:blocks]


def _in_one_interval(
    coded: np.ndarray, machine: huffman.Automaton, end: int, units: int, blocks: int
) -> np.ndarray | None:
    """The same for a scan with no restart markers to cut it at.

    A walk that begins at any bit soon falls into step with the true codes. So each piece begins
    where such a run-up leads, which is proved right when the piece before it ends just there.
    """
    guesses = np.linspace(0, end, min(end // (2 * _RUN_UP_BITS) + 1, LANES), False, dtype=int)[1:]
    found, counts = huffman.block_starts(
        coded, machine, guesses, guesses + _RUN_UP_BITS, _RUN_UP_BITS
    )
    cuts = found[np.arange(len(guesses)), (counts - 1) // blocks * blocks].astype(int)
    for joints in (cuts, cuts[:0]):  # Blocks that all look alike can keep a walk out of step.
        starts, stops = np.append(0, joints), np.append(joints, end)
        found, counts = huffman.block_starts(coded, machine, starts, stops, units * blocks + 1)
        pieces = [row[:count] for row, count in zip(found, counts, strict=True)]
        if [x[-1] for x in pieces[:-1] if len(x) % blocks == 1] == joints.tolist():
            break
    joined = np.concatenate([*(piece[:-1] for piece in pieces[:-1]), pieces[-1]])
    is_whole = len(joined) > units * blocks and end - joined[units * blocks] < 8
    return joined[: units * blocks] if is_whole else None


def _read_header(content: bytes) -> _Scan | None:
    tables = np.full((2, 2, 2**LONGEST_CODE), _NO_CODE, np.uint16)
    components, interval = b"", 0
    for kind, start, size in containers.jpeg_segments(io.BytesIO(content)):
        if kind == containers.START_OF_SCAN:
            count, *pairs = content[start : start + 7]
            choices = np.array([divmod(choice, 16) for choice in pairs[1::2]])
            is_interleaved = count == 3 and bytes(pairs[::2]) == components
            is_usable = is_interleaved and choices.max() < 2
            scan = _Scan(tables.reshape(4, -1), choices + np.array([0, 2]), interval, start + 10)
            return scan if is_usable else None
        body = content[start : start + size]
        if kind == _BASELINE:
            components = body[6::3]
        elif kind == _RESTART_INTERVAL:
            (interval,) = struct.unpack(">H", body)
        while kind == _HUFFMAN_TABLES and body:
            end = 17 + sum(body[1:17])
            symbols = _symbols(body[1:17], body[17:end])
            table = tables[divmod(body[0], 16)]
            table[: len(symbols)], table[len(symbols) :] = symbols, _NO_CODE
            body = body[end:]
    return None


def _symbols(counts: bytes, values: bytes) -> np.ndarray:
    """For each 16 bits that begin with a code: 256 times its length, plus its value."""
    lengths = np.repeat(np.arange(1, LONGEST_CODE + 1, dtype=np.uint16), list(counts))
    entries = lengths * 256 + np.frombuffer(values, np.uint8)
    return np.repeat(entries, 2 ** (LONGEST_CODE - lengths))
