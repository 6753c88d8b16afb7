"""Lay tokenised texts into rows of one length, so that a text tower has one shape."""

from collections.abc import Callable, Sequence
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
    ends: list[int] = field(default_factory=list)
    """Where each text's vector is read."""

    def arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The tower's inputs: tokens, positions and the attention bias."""
        padded = np.zeros((2, ROW_TOKENS), np.int32)
        padded[:, : len(self.tokens)] = self.tokens, self.positions
        return padded[0], padded[1], np.where(self.sees, 0, _HIDDEN).astype(np.float32)[None]


Packer = Callable[[Sequence[Sequence[int]]], list[Row]]


def share_prefixes(texts: Sequence[Sequence[int]]) -> list[Row]:
    """For a causal tower: many texts a row, each reusing the start that it shares with the last.

    A tag costs about three tokens this way, where its own padded row would cost 77.
    """
    rows = [Row()]
    path: list[int] = []  # Where the last text's tokens stand in the row.
    for text in map(_shortened, texts):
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
        row.ends.append(path[-1])
    return rows


def pad_with_last(texts: Sequence[Sequence[int]]) -> list[Row]:
    """For a tower that reads both ways, padding included: one text a row."""
    everything = np.ones((ROW_TOKENS, ROW_TOKENS), bool)
    return [
        Row(text + text[-1:] * (ROW_TOKENS - len(text)), [*range(ROW_TOKENS)], everything, [-1])
        for text in map(_shortened, texts)
    ]


def _shortened(text: Sequence[int]) -> list[int]:
    """Cut to a row's length, keeping the end marker."""
    return [*text[:-1][: ROW_TOKENS - 1], text[-1]]
