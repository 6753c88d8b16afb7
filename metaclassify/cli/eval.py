"""``metaclassify eval``."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

import metaclassify
from metaclassify.cli.checks import SOURCE, check_exists, check_outputs, force_option
from metaclassify.cli.options import (
    PATH,
    choice_options,
    encoder_options,
    features_option,
    pool_option,
)
from metaclassify.cli.output import finish, print_table
from metaclassify.cli.sections import Sectioned
from metaclassify.cli.source import source_options
from metaclassify.errors import SettingsError

_KINDS = {"label": "per label", "image": "per photo", "overall": "overall"}


@click.command("eval", cls=Sectioned)
@click.argument("model", type=PATH)
@click.argument("source", type=PATH)
@click.option(
    "--split",
    type=click.Choice(["train", "val", "test"]),
    help="Which photos to score.  [default: test, else those that the model never learned from]",
)
@click.option("--json", "json_path", type=PATH, help="Write every metric to this file.")
@click.option("--report", type=PATH, help="Write a self-contained HTML page.")
@click.option("--baselines", is_flag=True, help="Compare with simpler methods.")
@force_option
@choice_options
@pool_option
@features_option
@encoder_options
@source_options
def command(
    model: Path,
    source: Path,
    json_path: Path | None,
    report: Path | None,
    force: bool,
    **options: Any,
) -> None:
    """Measure MODEL against the labels of SOURCE. Figures are in percent.

    map_label is the mean average precision over labels, and map_image over photos.

    \b
    Example:
      metaclassify eval model.h5 photos.csv --baselines --report report.html
    """
    if source.suffix.lower() == ".h5" and model.suffix.lower() != ".h5":
        raise SettingsError(f"{source}: is not a source; give the model first, and then the photos")
    metrics, page = check_outputs(
        {"metrics": json_path, "report": report}, [model, source, *options.values()], force
    )
    check_exists(source, SOURCE)
    evaluation = metaclassify.evaluate(metaclassify.load(model), source, **options)
    _print_metrics(evaluation.metrics)
    compared = {
        name: dict(zip(("map_label", "low", "high"), figures, strict=True))
        for name, figures in evaluation.baselines.items()
    }
    if compared:
        click.echo()
        rows = [
            (name, x, f"{low:.2f} to {high:.2f}")
            for name, (x, low, high) in evaluation.baselines.items()
        ]
        print_table([("", "map_label", "95% interval"), *rows])
    if metrics:
        content = evaluation.metrics | ({"baselines": compared} if compared else {})
        metrics.write(json.dumps(content, indent=2) + "\n")
    if page:
        evaluation.write_report(page)
        click.echo(f"Wrote {report}; open it in a browser", err=True)
    finish(evaluation.problems)


def _print_metrics(metrics: Mapping[str, Any]) -> None:
    def left_out(what: str) -> str:
        return f"over {metrics[what] - metrics[f'{what}_left_out']:,} of {metrics[what]:,} {what}"

    print_table(
        [
            ("map_label", metrics["map_label"], left_out("labels")),
            ("map_image", metrics["map_image"], left_out("photos")),
            ("calibration error", f"{metrics['calibration_error']:.3f}", "among scores above 0.1"),
        ]
    )
    click.echo()
    columns = {"chosen": "{}", "top 3": "{}_at_3", "top 5": "{}_at_5"}
    columns |= {f"bound at {k}": f"upper_bound_{{}}_at_{k}" for k in (3, 5)}
    rows = {
        f"{x} {text}": f"{x}_{kind}"
        for kind, text in _KINDS.items()
        for x in ("precision", "recall")
    }
    print_table(
        [("", *columns)]
        + [
            (title, *(metrics[pattern.format(key)] for pattern in columns.values()))
            for title, key in (rows | {"N+": "n_plus"}).items()
        ]
    )
