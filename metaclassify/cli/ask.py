"""``metaclassify ask``."""

from pathlib import Path
from typing import Any

import click

from metaclassify.cli.checks import SOURCE, check_exists, check_outputs, force_option
from metaclassify.cli.classifiers import answers_option, classifier_for, classifier_options
from metaclassify.cli.options import PATH, encoder_options, features_option
from metaclassify.cli.output import counted, finish, print_table
from metaclassify.cli.quality import ESTIMATE_HEADER, estimate_cells
from metaclassify.cli.sections import Sectioned
from metaclassify.cli.source import source_options


@click.command("ask", cls=Sectioned)
@click.argument("sources", metavar="SOURCE...", type=PATH, nargs=-1, required=True)
@classifier_options
@answers_option
@click.option(
    "-n", "count", type=click.IntRange(1), default=5, show_default=True, help="Questions a label."
)
@click.option("-o", "--output", type=PATH, required=True, help="The .csv file to write.")
@force_option
@features_option
@encoder_options
@source_options
def command(
    sources: tuple[Path, ...], count: int, output: Path, force: bool, **options: Any
) -> None:
    """Write the questions about SOURCE whose answers would teach the most.

    Type yes or no into the table's answer column, and pass it to ask, annotate or train as
    --answers. The figures that it prints say how good each label is so far.

    \b
    Example:
      metaclassify ask Photos/ --labels beach,dog,wedding -o questions.csv
    """
    [table] = check_outputs({"questions": output}, [sources, *options.values()], force)
    assert table
    for source in sources:
        check_exists(source, SOURCE)
    learner = classifier_for(options).learner(sources, **options)
    questions = learner.write_questions(table, count, force=force)
    rows = [(label, *estimate_cells(learner.estimate(label))) for label in learner.labels]
    print_table([("label", *ESTIMATE_HEADER), *rows])
    click.echo(f"Wrote {output}: {counted(questions, 'question')}", err=True)
    finish(learner.problems)
