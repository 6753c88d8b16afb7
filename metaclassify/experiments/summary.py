"""A table's results as mean ± deviation: in CSV, Markdown and LaTeX, and as plots."""

import csv
import io
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from metaclassify.collection.tables.cells import as_text
from metaclassify.errors import Problem
from metaclassify.experiments import plots
from metaclassify.experiments.grid import Table
from metaclassify.storage import write_atomically

_MOST_IN_A_LABEL_PLOT = 6
_LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "±": r"$\pm$",
}


@dataclass(frozen=True)
class Summary:
    table: Table
    results: list[list[dict[str, Any]]]
    """For each row, each split's."""

    @property
    def problems(self) -> list[Problem]:
        return [Problem(**x) for row in self.results for run in row for x in run["problems"]]

    def spread(self, row: int, metric: str) -> tuple[float, float]:
        """The mean over the splits, and their sample deviation, which is 0 for one."""
        values = [run["metrics"][metric] for run in self.results[row]]
        return float(np.mean(values)), float(np.std(values, ddof=min(len(values) - 1, 1)))

    def cells(self) -> list[list[str]]:
        """The header, and then the rows."""

        def figure(row: int, metric: str) -> str:
            mean, deviation = self.spread(row, metric)
            return f"{mean:.2f}" + f" ± {deviation:.2f}" * (len(self.results[row]) > 1)

        table = self.table
        return [[*table.rows[0].factors, "splits", *table.metrics]] + [
            [
                *map(str, row.factors.values()),
                str(len(row.runs)),
                *(figure(i, x) for x in table.metrics),
            ]
            for i, row in enumerate(table.rows)
        ]

    def write(self, folder: Path) -> None:
        forms = {"csv": self._csv(), "md": _markdown(self.cells()), "tex": _latex(self.cells())}
        for ending, text in forms.items():
            write_atomically(folder / f"{self.table.name}.{ending}", text)
        if self.table.rows[0].factors:
            self._plot_metrics(folder)
            self._plot_labels(folder)

    def _csv(self) -> str:
        """Every metric, with the deviations in columns of their own."""
        metrics, text = list(self.results[0][0]["metrics"]), io.StringIO()
        writer = csv.writer(text)
        names = [f"{metric}{part}" for metric in metrics for part in ("", "_deviation")]
        writer.writerow([*map(as_text, self.table.rows[0].factors), "splits", *names])
        for i, row in enumerate(self.table.rows):
            figures = [round(x, 4) for metric in metrics for x in self.spread(i, metric)]
            writer.writerow(
                [*(as_text(str(x)) for x in row.factors.values()), len(row.runs), *figures]
            )
        return text.getvalue()

    def _plot_metrics(self, folder: Path) -> None:
        """The last factor runs along the axis, and the others make the series."""
        *_, factor = self.table.rows[0].factors
        is_number = all(type(row.factors[factor]) in (int, float) for row in self.table.rows)
        for metric in self.table.metrics:
            series: dict[str, dict[Any, tuple[float, float]]] = defaultdict(dict)
            for i, row in enumerate(self.table.rows):
                *others, value = row.factors.values()
                series[", ".join(map(str, others))][value if is_number else str(value)] = (
                    self.spread(i, metric)
                )
            plot = plots.plot_lines if is_number else plots.plot_bars
            path = folder / f"{self.table.name}-{metric}.png"
            plot(path, series, factor=factor, metric=metric, title=self.table.name)

    def _plot_labels(self, folder: Path) -> None:
        """Among rows with the first one's labels: the best one's gains, and Gong's bars."""
        labels = list(self.results[0][0]["labels"]["ap"])
        rows = [
            i
            for i, row in enumerate(self.results)
            if all(list(x["labels"]["ap"]) == labels for x in row)
        ]
        if len(rows) < 2 or rows[0]:
            return
        names = [", ".join(map(str, row.factors.values())) for row in self.table.rows]

        def mean(row: int, figure: str) -> np.ndarray:
            return np.mean(
                [list(run["labels"][figure].values()) for run in self.results[row]], axis=0
            )

        best = max(rows[1:], key=lambda row: self.spread(row, "map_label"))
        title, stem = f"{names[best]} against {names[0]}", folder / self.table.name
        plots.plot_gains(f"{stem}-gains.png", labels, mean(best, "ap"), mean(0, "ap"), title=title)
        if len(rows) <= _MOST_IN_A_LABEL_PLOT:
            runs = {names[row]: (mean(row, "precision"), mean(row, "recall")) for row in rows}
            plots.plot_precision_recall(f"{stem}-labels.png", labels, runs, title="At k = 3")


def _markdown(cells: list[list[str]]) -> str:
    header, *rows = ([re.sub(r"[\\|<*`\[]", r"\\\g<0>", cell) for cell in row] for row in cells)
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, ["---"] * len(header), *rows))


def _latex(cells: list[list[str]]) -> str:
    def escaped(cell: str) -> str:
        return re.sub(r"[\\~^±&%$#_{}]", lambda x: _LATEX.get(x[0], f"\\{x[0]}"), cell)

    header, *rows = (" & ".join(map(escaped, row)) + r" \\" for row in cells)
    opening = rf"\begin{{tabular}}{{{'l' * len(cells[0])}}}"
    return "\n".join(
        [opening, r"\hline", header, r"\hline", *rows, r"\hline", r"\end{tabular}", ""]
    )
