"""``metaclassify undo``."""

from pathlib import Path

import click

from metaclassify.cli.apply import dry_run_option, report
from metaclassify.cli.sections import Sectioned
from metaclassify.cli.source import source_options
from metaclassify.collection import ReadOptions


@click.command("undo", cls=Sectioned)
@click.argument("source", type=click.Path(path_type=Path))
@dry_run_option
@source_options
def command(source: Path, dry_run: bool, read_options: ReadOptions) -> None:
    """Remove the keywords that apply added to the photos of SOURCE.

    Your own keywords and later edits stay. A sidecar that apply made is deleted if nothing else
    in it has changed. Keywords that were embedded are taken out through ExifTool.

    \b
    Example:
      metaclassify undo Photos/ --dry-run
    """
    from metaclassify.annotation.apply import undo

    report(undo(source, read_options, dry_run=dry_run), dry_run=dry_run)
