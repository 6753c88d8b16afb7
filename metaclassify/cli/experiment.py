"""``metaclassify experiment``."""

from pathlib import Path

import click

from metaclassify.cli.options import PATH, encoder_options, scheduler_option
from metaclassify.cli.output import finish, print_table


@click.command("experiment")
@click.argument("grid", type=PATH)
@click.option("-o", "--output", type=PATH, required=True, help="The folder for runs and tables.")
@click.option(
    "--data", type=PATH, help="The folder that the grid's paths start from.  [default: the grid's]"
)
@scheduler_option
@encoder_options
def command(grid: Path, output: Path, data: Path | None) -> None:
    """Run the tables of GRID, a TOML file. Run it again to go on where it stopped.

    \b
    Example:
      metaclassify experiment data/grids/gong.toml --data ~/datasets -o gong/
    """
    from metaclassify.evaluation.experiments import run_experiment

    problems = []
    for summary in run_experiment(grid, output, data):
        click.echo(f"\n{summary.table.name}")
        print_table(summary.cells())
        problems += summary.problems
    finish(problems)
