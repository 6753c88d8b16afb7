"""Which plots a table gets, and what goes into each."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from math import isnan
from statistics import fmean
from typing import Any

from metaclassify.experiments import plots
from metaclassify.experiments.grid import Sweep
from metaclassify.experiments.summary import Summary

MOST_ROWS_BY_LABEL = 6


def possible_charts(sweep: Sweep) -> list[str]:
    kinds = [*sweep.metrics, "gains", "labels"] if sweep.factors else []
    return [f"{sweep.name}-{kind}.png" for kind in kinds]


def charts_of(summary: Summary) -> Iterator[tuple[str, bytes]]:
    """Each plot's file name and content."""
    sweep = summary.sweep
    if not sweep.factors:
        return
    for metric in sweep.metrics:
        yield f"{sweep.name}-{metric}.png", _metric_chart(summary, metric)

    names = [_named(row.factors) for row in sweep.rows]
    first = _by_label(summary, 0, "ap")
    # A row with another source is another task, even if a few of its labels have the same names.
    rows = [
        row
        for row in range(len(names))
        if 2 * len(first.keys() & _by_label(summary, row, "ap").keys()) > len(first)
    ]
    if len(rows) < 2:
        return
    best = max(rows[1:], key=lambda row: summary.spread(row, "map_label"))
    title = f"{sweep.name}: {names[best]}\nagainst {names[0]}"
    yield f"{sweep.name}-gains.png", plots.gains(_by_label(summary, best, "ap"), first, title)
    if len(rows) <= MOST_ROWS_BY_LABEL:
        precisions, recalls = (
            {names[row]: _by_label(summary, row, figure) for row in rows}
            for figure in ("precision", "recall")
        )
        title = f"{sweep.name}: with each photo's 3 best labels"
        yield f"{sweep.name}-labels.png", plots.precision_recall(precisions, recalls, title)


def _metric_chart(summary: Summary, metric: str) -> bytes:
    """The last factor runs along the axis, and the others make the series."""
    sweep = summary.sweep
    *others, factor = sweep.factors
    places, axis = [row.factors[factor] for row in sweep.rows], factor
    is_numeric = all(type(place) in (int, float) for place in places)
    if is_numeric and factor in ("train_size", "val_size") and min(places) < 1 <= max(places):
        places = [round(fmean(run["sizes"][factor] for run in row)) for row in summary.results]
        axis = f"{factor} (photos)"

    series: dict[str, list[tuple[Any, plots.Spread]]] = defaultdict(list)
    for number, (row, place) in enumerate(zip(sweep.rows, places, strict=True)):
        name = _named({other: row.factors[other] for other in others})
        series[name].append((place if is_numeric else str(place), summary.spread(number, metric)))
    return (plots.lines if is_numeric else plots.bars)(series, axis, metric, sweep.name)


def _by_label(summary: Summary, row: int, figure: str) -> dict[str, float]:
    """Each label's mean over the splits that could measure it."""
    values = defaultdict(list)
    for run in summary.results[row]:
        for label, value in run["labels"][figure].items():
            if not isnan(value):
                values[label].append(value)
    return {label: fmean(measured) for label, measured in values.items()}


def _named(factors: Mapping[str, Any]) -> str:
    return ", ".join(f"{factor} = {value}" for factor, value in factors.items())
