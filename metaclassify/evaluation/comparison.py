"""A model beside the baselines, and what follows from that: do the tags help?"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from metaclassify import metrics
from metaclassify.evaluation.baselines import BASELINES, Task
from metaclassify.progress import progress

MODEL, PIXELS, BOTH = "this model", "logistic, pixels only", "logistic, pixels and tags"
_COMPARED = {
    PIXELS: "logistic-pixels",
    "logistic, tags only": "logistic-tags",
    BOTH: "logistic",
    "neighbour vote": "vote",
}


class Measurement(NamedTuple):
    """A figure in percent, with the ends of its 95% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Comparison:
    map_labels: dict[str, Measurement]
    conclusion: str


def compare(task: Task, truth: np.ndarray, scores: np.ndarray) -> Comparison:
    """``truth`` and the model's ``scores`` are those of the task's new photos."""
    baselines = progress(_COMPARED.items(), title="Baselines", unit="methods")
    every = {MODEL: scores} | {name: BASELINES[key](task) for name, key in baselines}
    values = {name: metrics.map_label(truth, x) for name, x in every.items()}
    resampled = {name: metrics.resampled_map_label(truth, x) for name, x in every.items()}

    def gain(name: str, other: str) -> Measurement:
        differences = resampled[name] - resampled[other]
        return Measurement(values[name] - values[other], *metrics.interval(differences))

    if np.isnan(values[MODEL]):
        conclusion = "Nothing can be compared, because no label has both a known yes and a no."
    else:
        best = max(_COMPARED, key=values.__getitem__)
        has_tags = all(tags.sum() for tags in task.tags)
        about_tags = _about_tags(gain(BOTH, PIXELS)) if has_tags else "There are no tags to go by."
        conclusion = f"{about_tags} {_about_model(gain(MODEL, best), best)}"
    return Comparison(
        {x: Measurement(values[x], *metrics.interval(resampled[x].clip(0, 100))) for x in every},
        conclusion,
    )


def _about_tags(gain: Measurement) -> str:
    if gain.low > 0:
        return f"The tags help: adding them to the pixels gains {_points(gain)}."
    if gain.high < 0:
        return f"The tags do not help: adding them to the pixels loses {_points(gain)}."
    return f"The tags make no clear difference: adding them to the pixels {_within_chance(gain)}."


def _about_model(gain: Measurement, best: str) -> str:
    if gain.low > 0:
        return f"This model is ahead of the best baseline ({best}) by {_points(gain)}."
    if gain.high < 0:
        return f"This model is behind the best baseline ({best}) by {_points(gain)}."
    return f"This model is level with the best baseline ({best})."


def _points(gain: Measurement) -> str:
    low, high = sorted([abs(gain.low), abs(gain.high)])
    return f"{abs(gain.value):.1f} points (95% interval {low:.1f} to {high:.1f})"


def _within_chance(gain: Measurement) -> str:
    return f"moves the score by {gain.value:+.1f} points, which may be chance"
