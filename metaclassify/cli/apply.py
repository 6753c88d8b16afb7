"""``metaclassify apply``."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from metaclassify.cli.checks import check_exists
from metaclassify.cli.options import PATH
from metaclassify.cli.output import counted, finish, from_here, print_table
from metaclassify.cli.sections import Sectioned
from metaclassify.cli.source import source_options
from metaclassify.collection import ReadOptions
from metaclassify.errors import SettingsError
from metaclassify.keywords.applications import APPLICATIONS
from metaclassify.keywords.record import Keyword

if TYPE_CHECKING:
    from metaclassify.annotation.apply import Outcome

dry_run_option = click.option("--dry-run", is_flag=True, help="Show the changes, and make none.")


@click.command("apply", cls=Sectioned)
@click.argument("results", type=PATH)
@click.argument("sources", metavar="SOURCE...", type=PATH, nargs=-1, required=True)
@dry_run_option
@click.option(
    "--for",
    "application",
    type=click.Choice(list(APPLICATIONS), case_sensitive=False),
    help="Name sidecars as this application does.  [default: the existing one, else photo.jpg.xmp]",
)
@click.option("--embed", is_flag=True, help="Write into the photos themselves; needs ExifTool.")
@click.option(
    "--answers", type=PATH, help="A table of answers, in place of the source's own store."
)
@source_options
def command(
    results: Path,
    sources: tuple[Path, ...],
    dry_run: bool,
    application: str | None,
    embed: bool,
    answers: Path | None,
    read_options: ReadOptions,
) -> None:
    """Write the labels in RESULTS into XMP sidecars beside the photos of SOURCE.

    RESULTS comes from annotate or from its review page. A photo gets only the keywords that it
    lacks, and everything else in its sidecar stays. The undo command takes them out again.

    The labels that you accepted, typed in, rejected or deleted in RESULTS are recorded as answers.
    A label that you rejected, or deleted in your photo manager, is never written.

    \b
    Example:
      metaclassify apply review-accepted.jsonl Photos/ --dry-run
      metaclassify apply review-accepted.jsonl Photos/ --for lightroom --embed
    """
    from metaclassify.annotation.apply import apply_results

    _check_results(results)
    outcome = apply_results(
        results,
        sources,
        read_options,
        answers=answers,
        application=application,
        embed=embed,
        dry_run=dry_run,
    )
    report(outcome, dry_run=dry_run)


def _check_results(results: Path) -> None:
    if results.is_dir():
        raise SettingsError(f"{results}: is a folder; give the results first, and then the photos")
    if results.suffix.lower() == ".html":
        raise SettingsError(
            f"{results}: the page keeps its decisions in your browser; press Save there, "
            f"and apply the .jsonl file that it downloads"
        )
    check_exists(results, "a file that annotate -o wrote, or that the review page saved")


def report(outcome: Outcome, *, dry_run: bool) -> None:
    """Print a line for each changed file, the totals, and the files that were passed over."""
    added = [(x.action, x.file, x.added) for x in outcome.changes if x.added]
    # Beside a removed keyword, "embed" would read as if it were being added.
    removed = [
        (x.action.replace("embed", "update"), x.file, x.removed)
        for x in outcome.changes
        if x.removed or not x.added
    ]
    _print_changes(added, "Would add" if dry_run else "Added")
    _print_changes(removed, "Would remove" if dry_run else "Removed")
    if not outcome.changes:
        click.echo("Nothing was changed.")
    finish(replace(x, file=from_here(Path(x.file))) for x in outcome.problems)


def _print_changes(changes: list[tuple[str, Path, tuple[Keyword, ...]]], verb: str) -> None:
    if changes:
        print_table(
            (action, from_here(file), "; ".join(map("|".join, keywords)))
            for action, file, keywords in changes
        )
        total = sum(len(keywords) for *_, keywords in changes)
        click.echo(f"{verb} {counted(total, 'keyword')} in {counted(len(changes), 'file')}.")
