"""``metaclassify experiment``."""

from pathlib import Path

import click

from metaclassify.cli.checks import check_exists, force_option
from metaclassify.cli.options import PATH, encoder_options, scheduler_option
from metaclassify.cli.output import finish, print_table
from metaclassify.storage import shipped_file


@click.command("experiment")
@click.argument("grid", type=PATH)
@click.option("-o", "--output", type=PATH, required=True, help="The folder for runs and tables.")
@click.option(
    "--data", type=PATH, help="The folder that the grid's paths start from.  [default: the grid's]"
)
@force_option
@scheduler_option
@encoder_options
def command(grid: Path, output: Path, data: Path | None, force: bool) -> None:
    """Run the tables of GRID, a TOML file. Run it again to go on where it stopped.

    \b
    These grids ship with the package, and their paths start from where you are:
      gong.toml  mirflickr.toml  thesis-chapter-5.toml  thesis-chapter-6.toml

    \b
    Example:
      metaclassify experiment gong.toml --data ~/datasets -o gong/
    """
    shipped = shipped_file("grids") / grid
    if not grid.exists() and shipped.is_file():
        grid, data = shipped, data or Path()
    check_exists(grid, "a TOML file, or the name of a grid that --help lists")

    from metaclassify.experiments import run_experiment

    problems = []
    for summary in run_experiment(grid, output, data, force=force):
        click.echo(f"\n{summary.sweep.name}")
        print_table(summary.cells())
        for remark in summary.remarks:
            click.echo(remark)
        problems += summary.problems
    finish(problems)
