"""What makes a figure flatter or wrong a model, and the figures that are free of it."""

from itertools import compress

import numpy as np

from metaclassify import metrics
from metaclassify.collection.labels import UNKNOWN, YES
from metaclassify.errors import some_of
from metaclassify.evaluation.result import Metrics, Subset
from metaclassify.evaluation.selection import Selection


def measure(truth: np.ndarray, scores: np.ndarray, chosen: np.ndarray) -> Metrics:
    return {
        **metrics.summarise(truth, scores),
        **metrics.choice_metrics(truth, chosen),
        "calibration_error": metrics.calibration_error(truth, scores),
        "known_pairs": int((truth != UNKNOWN).sum()),
    }


def subsets_of(selection: Selection, scores: np.ndarray, chosen: np.ndarray) -> dict[str, Subset]:
    """The metrics on each part of the pairs that is neither empty nor the whole."""
    truth = selection.truth.closed_world()
    is_known = truth != UNKNOWN
    is_seen = (selection.is_learned | selection.is_copy)[:, None]
    is_of_known_event = selection.is_of_known_event[:, None]
    parts = {
        "without_copies": ("Without learned photos or copies", ~is_seen),
        "known_events": ("Events that the model knows", is_of_known_event),
        "new_events": ("New events", ~is_of_known_event),
        "written_keywords": ("Written keywords", selection.truth.written),
        "answered": ("Answered pairs", selection.truth.by_answers),
    }
    subsets = {}
    for key, (title, is_inside) in parts.items():
        if 0 < (is_counted := is_inside & is_known).sum() < is_known.sum():
            rows = is_counted.any(axis=1)
            part = np.where(is_counted, truth, UNKNOWN)[rows]
            subsets[key] = Subset(title, measure(part, scores[rows], chosen[rows]))
    return subsets


def warnings_of(
    selection: Selection, labels: list[str], whole: Metrics, subsets: dict[str, Subset]
) -> list[str]:
    """The gravest first."""
    parts = {key: subset.metrics for key, subset in subsets.items()}
    warnings = [
        _about_leaks(selection, whole, parts.get("without_copies")),
        _about_keywords(whole, parts.get("written_keywords")),
        _about_events(selection, parts.get("new_events")),
        _about_negatives(selection, labels),
        _about_answers(selection, whole),
    ]
    return [warning for warning in warnings if warning]


def _about_leaks(selection: Selection, whole: Metrics, rest: Metrics | None) -> str:
    facts = {
        "the model learned from {:,}": selection.is_learned.sum(),
        "{:,} are near copies of photos that the model learned from": selection.is_copy.sum(),
    }
    found = ", and ".join(fact.format(count) for fact, count in facts.items() if count)
    if not found:
        return ""
    return f"The figures may flatter: of these {whole['photos']:,} photos, {found}. " + (
        f"Its map_label is {_figure(whole)} with them and {_figure(rest)} without them."
        if rest
        else "No other photos are left to measure it on."
    )


def _about_keywords(whole: Metrics, written: Metrics | None) -> str:
    if not whole["unwritten_as_no"]:
        return ""
    warning = (
        "The truth comes from keywords, which may be incomplete. A label that is right but was "
        "never written counts as an error here, which lowers precision and average precision and "
        "raises the calibration error."
    )
    if written:
        warning += f" The model finds {written['recall_overall']:.1f}% of the written keywords."
    return warning


def _about_events(selection: Selection, new: Metrics | None) -> str:
    if not (count := selection.is_of_known_event.sum()):
        return ""
    return (
        f"{count:,} of the photos are from outings, folders or albums that the model learned other "
        "photos of. "
    ) + (
        f"On the photos of new events, its map_label is {_figure(new)}."
        if new
        else "It may do worse on new events."
    )


def _about_negatives(selection: Selection, labels: list[str]) -> str:
    truth = selection.truth.closed_world()
    names = list(compress(labels, metrics.lacks_negatives(truth) & (truth == YES).any(axis=0)))
    if not names:
        return ""
    return f"No photo is known to lack {some_of(names)}, so only recall is measured there."


def _about_answers(selection: Selection, whole: Metrics) -> str:
    """A few corrections among complete labels need no warning."""
    count = selection.truth.by_answers.sum()
    if not count or (2 * count < whole["known_pairs"] and not whole["unwritten_as_no"]):
        return ""
    return (
        f"{count:,} pairs of photo and label were answered. Questions are seldom a random sample, "
        "so the figures on them need not hold for other photos."
    )


def _figure(measured: Metrics) -> str:
    return "not measurable" if np.isnan(measured["map_label"]) else f"{measured['map_label']:.1f}"
