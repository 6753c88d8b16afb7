"""``metaclassify apply``."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from metaclassify.cli.output import finish, print_table
from metaclassify.cli.source import source_options
from metaclassify.collection import ReadOptions
from metaclassify.keywords.edit import APPLICATIONS

if TYPE_CHECKING:
    from metaclassify.annotation.apply import Outcome

dry_run_option = click.option("--dry-run", is_flag=True, help="Show the changes, and make none.")


@click.command()
@click.argument("results", type=click.Path(dir_okay=False, path_type=Path))
@click.argument("source", type=click.Path(path_type=Path))
@dry_run_option
@click.option(
    "--for",
    "application",
    type=click.Choice(list(APPLICATIONS), case_sensitive=False),
    help="Name sidecars as this application does.  [default: the existing one, else photo.jpg.xmp]",
)
@click.option("--embed", is_flag=True, help="Write into the photos themselves, through ExifTool.")
@source_options
def command(
    results: Path,
    source: Path,
    dry_run: bool,
    application: str | None,
    embed: bool,
    read_options: ReadOptions,
) -> None:
    """Write the labels in RESULTS into XMP sidecars beside the photos of SOURCE.

    RESULTS comes from annotate or from its review page. A photo gets only the keywords that it
    lacks, and everything else in its sidecar stays. The undo command takes them out again.

    \b
    Example:
      metaclassify apply reviewed.jsonl Photos/ --dry-run
      metaclassify apply reviewed.jsonl Photos/ --for lightroom --embed
    """
    from metaclassify.annotation.apply import apply_results

    outcome = apply_results(
        results, source, read_options, application=application, embed=embed, dry_run=dry_run
    )
    report(outcome, "Would add" if dry_run else "Added")


def report(outcome: "Outcome", verb: str) -> None:
    """Print a line for each changed file, a total, and the files that were passed over."""
    print_table(
        (change.action, _from_here(change.file), "; ".join(map("|".join, change.keywords)))
        for change in outcome.changes
    )
    keywords = sum(len(change.keywords) for change in outcome.changes)
    total = f"{verb} {_count(keywords, 'keyword')} in {_count(len(outcome.changes), 'file')}."
    click.echo(total if outcome.changes else "Nothing was changed.")
    finish(outcome.problems)


def _from_here(file: Path) -> Path:
    return file.relative_to(Path.cwd()) if file.is_relative_to(Path.cwd()) else file


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
