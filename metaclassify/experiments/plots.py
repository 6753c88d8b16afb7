"""The papers' kinds of plot. Each function writes one file, whose extension gives the format."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from warnings import catch_warnings, filterwarnings

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from metaclassify.errors import SettingsError
from metaclassify.storage import StrPath, atomic_path

Spread = tuple[float, float]
"""A mean and its standard deviation."""

MOST_NAMED_LABELS = 120  # Beyond this, names along an axis would be too small to read.

# Without a date, the same figures give the same file.
_FORMATS: dict[str, dict[str, None]] = {
    "png": {},
    "svg": {"Date": None},
    "pdf": {"CreationDate": None},
}
_STYLE = {
    "text.parse_math": False,  # A label may hold dollar signs.
    "text.usetex": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "metaclassify",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.axisbelow": True,
    "grid.color": "#e0e4eb",
    "legend.frameon": False,
    "savefig.dpi": 150,
}


def plot_precision_recall(
    path: StrPath,
    labels: Sequence[str],
    runs: Mapping[str, tuple[np.ndarray, np.ndarray]],
    *,
    title: str = "",
) -> None:
    """Gong's bars: each run's per-label precision and recall, as `precision_recall` gives them."""
    with _figure(path, title, _width_for(len(labels), len(runs)), height=6) as figure:
        panels = figure.subplots(2, sharex=True)
        for part, (axes, name) in enumerate(zip(panels, ("Precision", "Recall"), strict=True)):
            bars = [
                axes.bar(*_slots(100 * np.asarray(run[part]), place, len(runs)))
                for place, run in enumerate(runs.values())
            ]
            axes.set(ylabel=f"{name} (%)", ylim=(0, 100))
        _name_labels(panels[-1], labels)
        _legend(figure, bars, list(runs))


def plot_lines(
    path: StrPath,
    series: Mapping[str, Mapping[float, Spread]],
    *,
    factor: str,
    metric: str = "map_label",
    title: str = "",
) -> None:
    """A line for each series, with its deviation as a band, against a numeric factor."""
    values = sorted({value for points in series.values() for value in points})
    with _figure(path, title, width=7, height=4) as figure:
        axes, lines = figure.subplots(), []
        for points in series.values():
            places = sorted(points)
            mean, deviation = np.reshape([points[place] for place in places], (-1, 2)).T
            deviation = np.nan_to_num(deviation)  # A single run has none.
            lines += axes.plot(places, mean, marker="o", markersize=4)
            colour = lines[-1].get_color()
            axes.fill_between(places, mean - deviation, mean + deviation, fc=colour, alpha=0.15)
        if values and 0 < 10 * values[0] <= values[-1]:
            axes.set_xscale("log")
            axes.minorticks_off()
        axes.set_xticks(values, [f"{value:,.10g}" for value in values])
        axes.set(xlabel=factor, ylabel=metric)
        _legend(figure, lines, list(series))


def plot_bars(
    path: StrPath,
    series: Mapping[str, Mapping[str, Spread]],
    *,
    factor: str = "",
    metric: str = "map_label",
    title: str = "",
) -> None:
    """A group of bars for each value of a factor, one bar a series, which may lack some values."""
    groups = list(dict.fromkeys(group for points in series.values() for group in points))
    width = min(max(6, 2.5 + 0.35 * len(groups) * (len(series) + 0.5)), 24)
    with _figure(path, title, width, height=4) as figure:
        axes, bars = figure.subplots(), []
        for place, points in enumerate(series.values()):
            spreads = [points.get(group, (np.nan, np.nan)) for group in groups]
            mean, deviation = np.reshape(spreads, (-1, 2)).T
            slots = _slots(mean, place, len(series))
            bars.append(axes.bar(*slots, yerr=deviation, error_kw={"linewidth": 0.8}))
            axes.bar_label(bars[-1], fmt="{:.1f}", fontsize=7, padding=2)
        axes.set_xticks(range(len(groups)), groups, rotation=30, ha="right", rotation_mode="anchor")
        axes.set(xlabel=factor, ylabel=metric)
        _legend(figure, bars, list(series))


def plot_gains(
    path: StrPath,
    labels: Sequence[str],
    precisions: np.ndarray,
    reference: np.ndarray,
    *,
    title: str = "",
) -> None:
    """Each label's gain in average precision over a reference run, the largest first.

    Both runs are given as `average_precisions` gives them.
    """
    gains = 100 * (np.asarray(precisions) - reference)
    order = [place for place in np.argsort(-gains, kind="stable") if not np.isnan(gains[place])]
    with _figure(path, title, _width_for(len(order), 1), height=4) as figure:
        axes = figure.subplots()
        colours = ["tab:blue" if gain >= 0 else "tab:red" for gain in gains[order]]
        axes.bar(range(len(order)), gains[order], color=colours)
        axes.axhline(0, color="black", linewidth=0.8)
        axes.set(ylabel="Gain in average precision (points)")
        _name_labels(axes, [labels[place] for place in order])


@contextmanager
def _figure(path: StrPath, title: str, width: float, height: float) -> Iterator[Any]:
    """A figure in our style, saved when the block ends."""
    kind = Path(path).suffix.lower().removeprefix(".")
    if kind not in _FORMATS:
        raise SettingsError(f"{path}: not a plot's name; end it in .{', .'.join(_FORMATS)}")
    with matplotlib.rc_context(_STYLE), catch_warnings():
        filterwarnings("ignore", "Glyph .* missing")  # A label in a script that the font lacks.
        figure = Figure(figsize=(width, height), layout="constrained")
        if title:
            figure.suptitle(title)
        yield figure
        with atomic_path(path) as draft:
            figure.savefig(draft, format=kind, metadata=_FORMATS[kind])


def _slots(heights: np.ndarray, place: int, count: int) -> tuple[np.ndarray, np.ndarray, float]:
    """Centres, heights and width for bar number ``place`` of the ``count`` in every group."""
    width = 0.8 / count
    return np.arange(len(heights)) + (place - (count - 1) / 2) * width, heights, width


def _width_for(labels: int, runs: int) -> float:
    return max(6, 2 + min(labels, MOST_NAMED_LABELS) * max(0.13, 0.05 * runs))


def _name_labels(axes: Any, labels: Sequence[str]) -> None:
    axes.set_xlim(-0.7, len(labels) - 0.3)
    if len(labels) > MOST_NAMED_LABELS:
        axes.set_xlabel(f"{len(labels):,} labels")
        return
    names = [name if len(name) <= 24 else f"{name[:23]}…" for name in labels]
    axes.set_xticks(range(len(labels)), names, rotation=90, fontsize=7.5)


def _legend(figure: Any, marks: list[Any], names: list[str]) -> None:
    if any(names):
        figure.legend(marks, names, loc="outside right center")
