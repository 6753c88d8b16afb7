"""``metaclassify eval``."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import metaclassify
from metaclassify.cli.checks import SOURCE, check_exists, check_outputs, force_option
from metaclassify.cli.classifiers import answers_option
from metaclassify.cli.options import (
    PATH,
    choice_options,
    encoder_options,
    features_option,
    pool_option,
)
from metaclassify.cli.output import counted, finish, print_table, printable
from metaclassify.cli.sections import Sectioned
from metaclassify.cli.source import source_options
from metaclassify.errors import SettingsError

if TYPE_CHECKING:
    from metaclassify.evaluation.result import Evaluation


@click.command("eval", cls=Sectioned)
@click.argument("model", type=PATH)
@click.argument("sources", type=PATH, nargs=-1, required=True, metavar="SOURCE...")
@click.option(
    "--split",
    type=click.Choice(["train", "val", "test"]),
    help="Which photos to score.  [default: test, else those that the model never learned from]",
)
@answers_option
@click.option("--json", "json_path", type=PATH, help="Write every metric to this file.")
@click.option("--report", type=PATH, help="Write a self-contained HTML page.")
@click.option(
    "--questions", type=PATH, help="Write the likely label errors as a table for --answers."
)
@click.option("--baselines", is_flag=True, help="Compare with simpler methods.")
@force_option
@choice_options
@pool_option
@features_option
@encoder_options
@source_options
def command(
    model: Path,
    sources: tuple[Path, ...],
    json_path: Path | None,
    report: Path | None,
    questions: Path | None,
    force: bool,
    **options: Any,
) -> None:
    """Measure MODEL against the labels, keywords and answers of SOURCE. Figures are in percent.

    map_label is the mean average precision over labels, and map_image over photos.

    \b
    Example:
      metaclassify eval model.h5 photos.csv --baselines --report report.html
    """
    if sources[-1].suffix.lower() == ".h5" and model.suffix.lower() != ".h5":
        raise SettingsError(
            f"{sources[-1]}: is not a source; give the model first, and then the photos"
        )
    paths = {"metrics": json_path, "report": report, "questions": questions}
    metrics, page, table = check_outputs(paths, [model, sources, *options.values()], force)
    for source in sources:
        check_exists(source, SOURCE)
    evaluation = metaclassify.evaluate(model, sources, **options)
    _print(evaluation)
    if metrics:
        evaluation.write_json(metrics)
    if table:
        evaluation.write_questions(table)
        errors = counted(int(evaluation.is_disputed.sum()), "likely label error")
        click.echo(f"Wrote {errors} to {questions}; fill it in, and pass it as --answers", err=True)
    if page:
        evaluation.write_report(page)
        click.echo(f"Wrote {report}; open it in a browser", err=True)
    finish(evaluation.problems)


def _print(evaluation: Evaluation) -> None:
    from metaclassify.evaluation import tables

    metrics = evaluation.metrics
    # Warnings go to standard error, which a saved table would lose.
    remark = "; see the warnings" if evaluation.warnings else ""
    if metrics["unwritten_as_no"]:
        remark = "; unwritten keywords count as errors"
    click.echo(printable(f"Photos scored: {evaluation.about['photos']}"), err=True)
    print_table(
        [
            (key, tables.figure(metrics[key]), tables.coverage(metrics, what) + remark)
            for key, what in (("map_label", "labels"), ("map_image", "photos"))
        ]
        + [
            (
                "calibration error",
                tables.figure(metrics["calibration_error"], 3),
                "among scores above 0.1",
            )
        ]
    )
    if evaluation.subsets:
        click.echo()
        print_table(tables.subset_table(evaluation))
    click.echo()
    print_table(tables.choice_table(metrics))
    if evaluation.baselines:
        click.echo()
        print_table(tables.baseline_table(evaluation))
        click.echo(f"\n{evaluation.conclusion}")
