"""The tables of figures that the terminal and the report share, as rows of text."""

from math import isnan

from metaclassify.evaluation.result import Evaluation, Metrics
from metaclassify.metrics import TOP_KS

Rows = list[list[str]]

_CHOICE_METRICS = {
    "precision_label": "precision per label",
    "recall_label": "recall per label",
    "precision_image": "precision per photo",
    "recall_image": "recall per photo",
    "precision_overall": "precision overall",
    "recall_overall": "recall overall",
    "n_plus": "N+",
}
# A perfect ranking fills its spare places at random, so a model can beat it on these.
_UNBOUNDED = ("precision_label", "recall_label", "n_plus")


def figure(value: float, decimals: int = 2) -> str:
    return "-" if isnan(value) else f"{value:.{decimals}f}"


def coverage(metrics: Metrics, what: str) -> str:
    """How many of the ``labels`` or ``photos`` a mean average precision is taken over."""
    return f"over {metrics[what] - metrics[f'{what}_left_out']:,} of {metrics[what]:,} {what}"


def subset_table(evaluation: Evaluation, decimals: int = 2) -> Rows:
    parts = [("All", evaluation.metrics), *evaluation.subsets.values()]
    keys = ("map_label", "precision_overall", "recall_overall")
    return [["", "photos", "map_label", "precision", "recall"]] + [
        [title, f"{metrics['photos']:,}", *(figure(metrics[key], decimals) for key in keys)]
        for title, metrics in parts
    ]


def choice_table(metrics: Metrics, decimals: int = 2) -> Rows:
    rows = [["", "chosen", *(f"top {k}" for k in TOP_KS), *(f"bound at {k}" for k in TOP_KS)]]
    for key, title in _CHOICE_METRICS.items():
        values = [metrics[key], *(metrics[f"{key}_at_{k}"] for k in TOP_KS)]
        bounds = [figure(metrics[f"upper_bound_{key}_at_{k}"], decimals) for k in TOP_KS]
        shown = [""] * len(bounds) if key in _UNBOUNDED else bounds
        rows.append([title, *(figure(value, decimals) for value in values), *shown])
    return rows


def baseline_table(evaluation: Evaluation, decimals: int = 2) -> Rows:
    return [["", "map_label", "95% interval"]] + [
        [name, figure(value, decimals), f"{figure(low, decimals)} to {figure(high, decimals)}"]
        for name, (value, low, high) in evaluation.baselines.items()
    ]
