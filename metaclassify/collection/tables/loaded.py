"""A table in memory, column by column, so that its conventions can be worked out in one reading."""

import sys
from collections.abc import Callable
from typing import Any

from metaclassify.collection.tables.rows import Table
from metaclassify.errors import InputError, quoted


class LoadedTable:
    """``loaded[column]`` is the list of that column's cells."""

    def __init__(self, table: Table) -> None:
        self.path, self.columns, self.column = table.path, table.columns, table.column
        self._lines: list[int] = []
        self._cells: dict[str, list[Any]] = {column: [] for column in table.columns}
        for line, row in table:
            self._lines.append(line)
            for column, cells in self._cells.items():
                cell = row.get(column)
                cells.append(sys.intern(cell) if type(cell) is str else cell)

    def __len__(self) -> int:
        return len(self._lines)

    def __getitem__(self, column: str) -> list[Any]:
        return self._cells[column]

    def parsed[T](
        self, column: str, parse: Callable[[Any], T], cells: list[Any] | None = None
    ) -> list[T]:
        """Parse each cell, and each text only once. A ``ValueError`` is reported with its cell."""
        known: dict[str, T] = {}
        values = []
        for row, cell in enumerate(self[column] if cells is None else cells):
            try:
                if type(cell) is not str:
                    values.append(parse(cell))
                elif cell in known:
                    values.append(known[cell])
                else:
                    values.append(known.setdefault(cell, parse(cell)))
            except ValueError as error:
                raise InputError(f"{self.describe(row, column)} {error}") from error
        return values

    def describe(self, row: int, column: str) -> str:
        """Where a cell is and what it holds, as the start of a message."""
        return f"{self.place(row)}: {quoted(self[column][row])} in column {quoted(column)}"

    def place(self, row: int) -> str:
        return f"{self.path}, line {self._lines[row]}"
