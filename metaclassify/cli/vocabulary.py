"""``metaclassify vocabulary``."""

import click

from metaclassify.cli.sections import Sectioned
from metaclassify.storage import shipped_file


@click.command("vocabulary", cls=Sectioned)
def command() -> None:
    """Print the built-in vocabulary, to edit it.

    It has one term on each line, with narrower terms indented beneath it. A [heading] only groups
    terms, and a {synonym} is another word for the term above it.

    \b
    Example:
      metaclassify vocabulary > terms.txt
      metaclassify annotate Photos/ --vocabulary terms.txt
    """
    click.echo(shipped_file("vocabulary.txt").read_text(encoding="utf-8"), nl=False)
