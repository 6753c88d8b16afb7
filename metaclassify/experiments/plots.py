"""The papers' kinds of plot, each as the bytes of a PNG file.

Names run across the page and the picture grows to fit them, so that none is ever cut short.
"""

import io
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import matplotlib
import numpy as np
from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.text import Text

from metaclassify.errors import quoted
from metaclassify.progress import log

Spread = tuple[float, float]
"""A mean and its standard deviation."""
ByLabel = Mapping[str, float]
"""A fraction for each label."""

MOST_LABELS = 150
_FONT = "DejaVu Sans"
_ROW_INCHES = 0.17
_STYLE = {
    "text.parse_math": False,  # A label may hold dollar signs.
    "text.usetex": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.titlesize": 10,
    "grid.color": "#e0e4eb",
    "legend.frameon": False,
}
_styled = matplotlib.rc_context(_STYLE)


@_styled
def lines(
    series: Mapping[str, Sequence[tuple[float, Spread]]], factor: str, metric: str, title: str
) -> bytes:
    """A line for each series, with its deviation as a band, against a numeric factor."""
    figure = Figure(figsize=(6, 3.8))
    axes, marks = figure.subplots(), []
    for points, colour in zip(series.values(), _colours(len(series)), strict=True):
        places, mean, deviation = np.array([(x, *spread) for x, spread in sorted(points)]).T
        marks += axes.plot(places, mean, marker="o", markersize=4, color=colour)
        axes.fill_between(places, mean - deviation, mean + deviation, fc=colour, alpha=0.15)
    values = sorted({place for points in series.values() for place, _ in points})
    if 0 < 10 * values[0] <= values[-1]:
        axes.set_xscale("log")
        axes.minorticks_off()
    axes.set_xticks(values, [f"{value:,.10g}" for value in values])
    axes.set(xlabel=_legible(factor), ylabel=metric, title=_legible(title))
    axes.grid(axis="y")
    _legend(axes, marks, list(series))
    return _png(figure)


@_styled
def bars(
    series: Mapping[str, Sequence[tuple[str, Spread]]], factor: str, metric: str, title: str
) -> bytes:
    """A group of bars for each value of a factor, with one bar for each series."""
    groups = [group for group, _ in next(iter(series.values()))]
    figure = _figure_for(groups, 1.2 * len(series) + 0.5, width=6)
    axes, marks = figure.subplots(), []
    for place, points in enumerate(series.values()):
        mean, deviation = np.array([spread for _, spread in points]).T
        marks.append(_bars(axes, mean, place, len(series), xerr=deviation, error_kw={"lw": 0.8}))
        axes.bar_label(marks[-1], fmt="{:.1f}", fontsize=7, padding=3)
    _name_rows(axes, groups)
    axes.set(xlabel=metric, ylabel=_legible(factor), title=_legible(title))
    axes.margins(x=0.08)
    _legend(axes, marks, list(series))
    return _png(figure)


@_styled
def precision_recall(
    precisions: Mapping[str, ByLabel], recalls: Mapping[str, ByLabel], title: str
) -> bytes:
    """Gong's bars: each run's precision and recall for each label."""
    every = sorted({label for run in recalls.values() for label in run})
    labels = every[:MOST_LABELS]
    figure = _figure_for(labels, max(1, 0.5 * len(recalls)), width=8)
    panels = figure.subplots(1, 2, sharey=True)
    for axes, name, runs in zip(
        panels, ("Precision", "Recall"), (precisions, recalls), strict=True
    ):
        marks = [
            _bars(axes, [100 * run.get(label, np.nan) for label in labels], place, len(runs))
            for place, run in enumerate(runs.values())
        ]
        axes.set(xlabel=f"{name} (%)", xlim=(0, 100))
        _name_rows(axes, labels)
    panels[0].set_title(_legible(title) + _cut(len(every), "the first"), loc="left")
    _legend(panels[1], marks, list(recalls))
    return _png(figure)


@_styled
def gains(precisions: ByLabel, reference: ByLabel, title: str) -> bytes:
    """Each label's gain in average precision over a reference run, the largest first."""
    gain = {x: 100 * (precisions[x] - reference[x]) for x in reference if x in precisions}
    largest = sorted(gain, key=lambda label: -abs(gain[label]))[:MOST_LABELS]
    labels = sorted(largest, key=lambda label: -gain[label])
    figure = _figure_for(labels, 1, width=6)
    axes, values = figure.subplots(), [gain[label] for label in labels]
    axes.barh(range(len(labels)), values, color=["C0" if x >= 0 else "C3" for x in values])
    axes.axvline(0, color="black", linewidth=0.8)
    axes.set_xlabel("Gain in average precision (points)")
    axes.set_title(_legible(title) + _cut(len(gain), "the most changed"))
    _name_rows(axes, labels)
    return _png(figure)


def _figure_for(names: Sequence[str], rows_each: float, width: float) -> Figure:
    return Figure(figsize=(width, min(1 + len(names) * rows_each * _ROW_INCHES, 100)))


def _bars(axes: Any, lengths: Any, place: int, count: int, **style: Any) -> Any:
    """Bar number ``place`` of the ``count`` in every group."""
    height = 0.8 / count
    centres = np.arange(len(lengths)) + (place - (count - 1) / 2) * height
    return axes.barh(centres, lengths, height, color=_colours(count)[place], **style)


def _colours(count: int) -> np.ndarray:
    """The usual ten colours would repeat for more series."""
    if count <= 10:
        return np.asarray(matplotlib.colormaps["tab10"](np.arange(count)))
    return np.asarray(matplotlib.colormaps["turbo"](np.linspace(0, 1, count)))


def _name_rows(axes: Any, names: Sequence[str]) -> None:
    axes.set_yticks(range(len(names)), list(map(_legible, names)))
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.grid(axis="x")


def _cut(count: int, which: str) -> str:
    return f"\n({which} {MOST_LABELS} of {count:,} labels)" if count > MOST_LABELS else ""


def _legend(axes: Any, marks: list[Any], names: list[str]) -> None:
    if any(names):
        axes.legend(marks, list(map(_legible, names)), loc="upper left", bbox_to_anchor=(1.02, 1))


@cache
def _legible(text: str) -> str:
    """The text, with each character that no installed font has spelled out as its code."""
    missing = {x for x in text if x != "\n" and _family_with(x) is None}
    if missing:
        log.warning("No installed font can draw %s, so the plots spell it out.", quoted(text))
    return text.translate({ord(x): f"<U+{ord(x):04X}>" for x in missing})


def _png(figure: Figure) -> bytes:
    texts = figure.findobj(Text)
    characters = sorted({x for text in texts for x in text.get_text() if not x.isascii()})
    families = list(dict.fromkeys([_FONT, *filter(None, map(_family_with, characters))]))
    for text in texts:
        text.set_fontfamily(families)
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=150, bbox_inches="tight")
    return picture.getvalue()


@cache
def _family_with(character: str) -> str | None:
    """Matplotlib's own list of fonts misses those that were installed after its first run."""
    for path in [font_manager.findfont(_FONT), *_system_fonts()]:
        try:
            font = font_manager.get_font(path)
            if font.scalable and font.get_char_index(ord(character)):
                font_manager.fontManager.addfont(path)
                return str(font.family_name)
        except OSError, RuntimeError:  # A font that FreeType cannot read.
            continue
    return None


@cache
def _system_fonts() -> list[str]:
    """Plain faces first."""
    paths = font_manager.findSystemFonts()
    return sorted(paths, key=lambda path: ("Regular" not in path, "Sans" not in path, path))
