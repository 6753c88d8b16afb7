"""``metaclassify undo``."""

from pathlib import Path

import click

from metaclassify.cli.apply import dry_run_option, report
from metaclassify.cli.options import PATH
from metaclassify.cli.sections import Sectioned
from metaclassify.cli.source import source_options
from metaclassify.collection import ReadOptions


@click.command("undo", cls=Sectioned)
@click.argument("sources", metavar="SOURCE...", type=PATH, nargs=-1, required=True)
@dry_run_option
@source_options
def command(sources: tuple[Path, ...], dry_run: bool, read_options: ReadOptions) -> None:
    """Remove the keywords that apply added to the photos of SOURCE.

    Your own keywords and later edits stay. A sidecar that apply made is deleted if nothing else
    in it has changed. Keywords that were embedded are taken out of the photos.

    \b
    Example:
      metaclassify undo Photos/ --dry-run
    """
    from metaclassify.annotation.apply import undo

    report(undo(sources, read_options, dry_run=dry_run), dry_run=dry_run)
