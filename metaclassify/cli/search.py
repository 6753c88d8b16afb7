"""``metaclassify search``."""

import json
import sys
from pathlib import Path
from typing import Any

import click

import metaclassify
from metaclassify.cli.checks import SOURCE, check_exists, check_outputs, force_option
from metaclassify.cli.options import PATH, backbone_option, encoder_options
from metaclassify.cli.output import counted, finish, print_table
from metaclassify.cli.sections import Sectioned
from metaclassify.cli.source import source_options
from metaclassify.errors import SettingsError


@click.command("search", cls=Sectioned)
@click.argument("source", type=PATH)
@click.argument("phrase", required=False)
@click.option("--like", metavar="PHOTO", help="Find photos that look like this one.")
@click.option(
    "-n", type=click.IntRange(1), metavar="N", default=20, show_default=True, help="How many."
)
@click.option(
    "-o",
    "--output",
    type=PATH,
    help="A .jsonl file.  [default: a list on a terminal, JSON Lines in a pipe]",
)
@force_option
@backbone_option
@encoder_options
@source_options
def command(
    source: Path, phrase: str | None, output: Path | None, force: bool, **options: Any
) -> None:
    """List the photos of SOURCE that fit PHRASE best, or that look most like one photo.

    \b
    Example:
      metaclassify search Photos/ "a dog on a beach"
      metaclassify search Photos/ --like pier.jpg -n 50 -o found.jsonl
    """
    if output and output.suffix.lower() != ".jsonl":
        raise SettingsError(f"{output}: matches are written as JSON Lines; end the name in .jsonl")
    [file] = check_outputs({"matches": output}, [source, *options.values()], force)
    check_exists(source, SOURCE)

    matches = metaclassify.search(source, phrase, **options)
    lines = "".join(f"{json.dumps({'image': x.image, 'score': x.score})}\n" for x in matches)
    if file:
        file.write(lines)
        click.echo(f"Wrote {output}: {counted(len(matches), 'photo')}", err=True)
    elif sys.stdout.isatty():
        print_table((f"{match.score:.3f}", match.image) for match in matches)
    else:
        click.echo(lines, nl=False)
    finish(matches.problems)
