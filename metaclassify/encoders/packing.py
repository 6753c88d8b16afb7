"""Lay tokenised texts into rows of one length, so that a text tower has one shape."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

ROW_TOKENS = 64
_HIDDEN = -1e9


@dataclass
class Row:
    tokens: list[int] = field(default_factory=list)
    positions: list[int] = field(default_factory=list)
    sees: np.ndarray = field(default_factory=lambda: np.eye(ROW_TOKENS, dtype=bool))
    """Which tokens each token attends to."""
    outputs: list[list[int]] = field(default_factory=list)
    """For each text, the tokens whose mean is its vector."""

    def arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The tower's inputs: tokens, positions and the attention bias."""
        whole = np.zeros((2, ROW_TOKENS), np.int32)
        whole[:, : len(self.tokens)] = self.tokens, self.positions
        return whole[0], whole[1], np.where(self.sees, 0, _HIDDEN).astype(np.float32)[None]


def share_prefixes(texts: Sequence[Sequence[int]]) -> list[Row]:
    """For a causal tower: many texts a row, each reusing the start that it shares with the last.

    A tag costs about three tokens this way, where its own padded row would cost 77.
    """
    rows = [Row()]
    path: list[int] = []  # Where the last text's tokens stand in the row.
    for text in texts:
        row, shared = rows[-1], 0
        while shared < min(len(path), len(text)) and row.tokens[path[shared]] == text[shared]:
            shared += 1
        if len(row.tokens) + len(text) - shared > ROW_TOKENS:
            row, shared = Row(), 0
            rows.append(row)
        del path[shared:]
        for position in range(shared, len(text)):
            path.append(len(row.tokens))
            row.sees[path[-1], path] = True
            row.tokens.append(text[position])
            row.positions.append(position)
        row.outputs.append(path[-1:])
    return rows


def side_by_side(texts: Sequence[Sequence[int]]) -> list[Row]:
    """For a tower that reads both ways and averages its tokens: many texts a row."""
    rows = [Row()]
    for text in texts:
        if len(rows[-1].tokens) + len(text) > ROW_TOKENS:
            rows.append(Row())
        row = rows[-1]
        start, end = len(row.tokens), len(row.tokens) + len(text)
        row.sees[start:end, start:end] = True
        row.tokens += text
        row.positions += range(len(text))
        row.outputs.append([*range(start, end)])
    return rows


def padded(texts: Sequence[Sequence[int]], length: int, pad: int) -> list[Row]:
    """For a tower that reads both ways, padding included, and gives its last token."""
    rows = side_by_side([[*text, *[pad] * (length - len(text))] for text in texts])
    for row in rows:
        row.outputs = [tokens[-1:] for tokens in row.outputs]
    return rows


def shortened(text: Sequence[int], length: int) -> list[int]:
    """Cut to a length, keeping the end marker."""
    return [*text[:-1][: length - 1], text[-1]]
