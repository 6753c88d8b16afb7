"""Printing that several commands share."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

import click

from metaclassify.errors import Problem

SOME_SKIPPED = 3


def print_table(rows: Iterable[Sequence[object]]) -> None:
    """Print rows in aligned columns; fractional numbers get two decimals."""
    cells = [[f"{c:.2f}" if isinstance(c, float) else printable(str(c)) for c in r] for r in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = ("  ".join(map(str.ljust, row, widths, strict=True)).rstrip() + "\n" for row in cells)
    click.echo("".join(lines), nl=False)


def printable(text: str) -> str:
    """Users' text, with whatever could steer a terminal spelled out."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def from_here(file: Path) -> str:
    return str(file).removeprefix(os.path.join(os.getcwd(), ""))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def finish(problems: Iterable[Problem]) -> None:
    """Name each file that was passed over, and exit with the status that says so."""
    lines = dict.fromkeys(printable(f"Skipped {problem}") for problem in problems)
    for line in lines:
        click.echo(line, err=True)
    if lines:
        raise click.exceptions.Exit(SOME_SKIPPED)
