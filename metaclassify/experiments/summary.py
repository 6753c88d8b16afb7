"""A table's results as mean ± deviation, in CSV, Markdown and LaTeX."""

import csv
import io
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from metaclassify.collection.tables.cells import as_text
from metaclassify.errors import Problem
from metaclassify.experiments.grid import Sweep

_REMARKS = {
    "has_copies": "Some test photos are near copies of training photos, which may flatter.",
    "has_unwritten": "The truth comes from keywords, and one that was not written counts as a no.",
}
_LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
    # At the start of a row, these would be read as arguments of the line break before it.
    "[": "{[}",
    "*": "{*}",
} | {character: f"\\{character}" for character in "&%$#_{}"}


@dataclass(frozen=True)
class Summary:
    sweep: Sweep
    results: list[list[dict[str, Any]]]
    """For each row, each split's."""

    @property
    def problems(self) -> list[Problem]:
        return [Problem(**x) for row in self.results for run in row for x in run["problems"]]

    @property
    def remarks(self) -> list[str]:
        """What a reader of the table must be told."""
        found = {remark for row in range(len(self.results)) for remark in self.remarks_on(row)}
        return sorted(found)

    def remarks_on(self, row: int) -> list[str]:
        runs = self.results[row]
        return [text for flag, text in _REMARKS.items() if any(x["flags"][flag] for x in runs)]

    def spread(self, row: int, metric: str) -> tuple[float, float]:
        """The mean over the splits, and their sample deviation, which is 0 for one."""
        values = [run["metrics"][metric] for run in self.results[row]]
        return float(np.mean(values)), float(np.std(values, ddof=min(len(values) - 1, 1)))

    def cells(self) -> list[list[str]]:
        """The header, and then the rows."""

        def figure(row: int, metric: str) -> str:
            mean, deviation = self.spread(row, metric)
            return f"{mean:.2f}" + f" ± {deviation:.2f}" * (len(self.results[row]) > 1)

        sweep = self.sweep
        return [[*sweep.factors, "splits", *sweep.metrics]] + [
            [
                *(" ".join(str(value).split()) for value in row.factors.values()),
                str(len(row.runs)),
                *(figure(place, metric) for metric in sweep.metrics),
            ]
            for place, row in enumerate(sweep.rows)
        ]


def _csv(summary: Summary) -> str:
    """Every metric, with the deviations in columns of their own."""
    metrics, lines = list(summary.results[0][0]["metrics"]), io.StringIO()
    writer = csv.writer(lines)
    names = [f"{metric}{part}" for metric in metrics for part in ("", "_deviation")]
    writer.writerow([*map(as_text, summary.sweep.factors), "splits", *names, "remarks"])
    for place, row in enumerate(summary.sweep.rows):
        factors = [as_text(str(value)) for value in row.factors.values()]
        figures = [round(x, 4) for metric in metrics for x in summary.spread(place, metric)]
        writer.writerow([*factors, len(row.runs), *figures, " ".join(summary.remarks_on(place))])
    text = lines.getvalue()
    return text if text.isascii() else f"\N{BYTE ORDER MARK}{text}"  # Or Excel garbles accents.


def _markdown(summary: Summary) -> str:
    header, *rows = (
        [re.sub(r"[\\|<*`\[&~]|\b_|_\b", r"\\\g<0>", cell) for cell in row]
        for row in summary.cells()
    )
    table = "".join(f"| {' | '.join(row)} |\n" for row in (header, ["---"] * len(header), *rows))
    return table + "".join(f"\n{remark}\n" for remark in summary.remarks)


def _latex(summary: Summary) -> str:
    cells, escapes = summary.cells(), str.maketrans(_LATEX)
    header, *rows = (" & ".join(x.translate(escapes) for x in row) + r" \\" for row in cells)
    opening = rf"\begin{{tabular}}{{{'l' * len(cells[0])}}}"
    lines = [opening, r"\hline", header, r"\hline", *rows, r"\hline", r"\end{tabular}"]
    return "\n".join([*lines, *(f"% {remark}" for remark in summary.remarks), ""])


FORMATS: dict[str, Callable[[Summary], str]] = {"csv": _csv, "md": _markdown, "tex": _latex}
