"""How good each label is expected to be, as the commands print it."""

from collections.abc import Mapping
from math import isnan

import click

from metaclassify.cli.output import print_table
from metaclassify.methods.fusion.active_learning import Estimate
from metaclassify.methods.interface import LabelSummary

ESTIMATE_HEADER = ("answers", "suggestions", "expected precision", "expected recall", "")


def estimate_cells(estimate: Estimate) -> tuple[object, ...]:
    return (
        estimate.answers,
        estimate.suggestions,
        _share(estimate.precision, *estimate.precision_interval),
        _share(estimate.recall, *estimate.recall_interval),
        "more answers would help" if estimate.would_gain else "",
    )


def print_summaries(summaries: Mapping[str, LabelSummary]) -> None:
    """The labels that a model learned from keywords, answers or their names."""
    if not summaries:
        return
    rows = []
    for label, summary in summaries.items():
        written = f"{summary['coverage']:.0%}" if summary["keywords"] else "-"
        cells: tuple[object, ...] = ("-", "-", "-", "-", "keywording looks complete")
        if summary["estimate"]:
            cells = estimate_cells(Estimate(**summary["estimate"]))
        rows.append((label, summary["keywords"], written, *cells))
    click.echo()
    print_table([("label", "keywords", "completeness", *ESTIMATE_HEADER), *rows])
    click.echo(
        "\nCompleteness is the share of a label's photos that seem to carry its keyword.\n"
        "Precision and recall are for the keywords that annotate would add. They are estimates,\n"
        "not measurements, since a missing keyword does not show that a label is wrong."
    )
    if sample := max(summary.get("sample", 0) for summary in summaries.values()):
        click.echo(f"Incomplete keywords were learned from a sample of {sample:,} of the photos.")
    if not all(summary["estimate"] for summary in summaries.values()):
        click.echo(
            "Where keywording looks complete, map_label counts unwritten keywords as errors."
        )


def _share(value: float, low: float, high: float) -> str:
    return "-" if isnan(value) else f"{value:.0%} ({100 * low:.0f} to {100 * high:.0f})"
