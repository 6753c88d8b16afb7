"""``metaclassify neighbours``."""

from pathlib import Path
from typing import Any

import click

from metaclassify.cli.options import PATH, backbone_option, encoder_options, features_option
from metaclassify.cli.output import finish, print_table
from metaclassify.cli.sections import Sectioned
from metaclassify.cli.source import source_options
from metaclassify.semantics.registry import SPACES
from metaclassify.training.settings import MAX_NEIGHBOURS, DataConfig


@click.command("neighbours", cls=Sectioned)
@click.argument("source", type=PATH)
@click.argument("photo")
@click.option(
    "-M",
    "count",
    type=click.IntRange(1, MAX_NEIGHBOURS),
    metavar="N",
    default=6,
    show_default=True,
    help="How many to list.",
)
@click.option(
    "--neighbours",
    "space",
    type=click.Choice(list(SPACES)),
    default="id",
    show_default=True,
    help="The tag space.",
)
@click.option(
    "--neighbours-from", "column", help="Any of time,place,folder,album,tags, or a column."
)
@click.option("--w2v", help="A vector file or gensim name.")
@click.option("--wnet", help="The published wn2vec.txt.")
@backbone_option
@features_option
@encoder_options
@source_options
def command(
    source: Path, photo: str, count: int, space: str, column: str | None, **options: Any
) -> None:
    """List the photos of SOURCE whose tags are nearest to PHOTO's, leaving out its copies.

    PHOTO is a name as it stands in SOURCE, or the path of any photo.

    \b
    Example:
      metaclassify neighbours photos.csv pier.jpg --neighbours text
    """
    from metaclassify.annotation.similar import similar_photos

    found, problems = similar_photos(source, photo, count, space, column, DataConfig(**options))
    rows = [
        (f"{x.similarity:.3f}", x.photo.name, ", ".join(x.shared), ", ".join(x.photo.labels or ()))
        for x in found
    ]
    if rows:
        print_table([("similarity", "image", f"shared {column or 'tags'}", "labels"), *rows])
    else:
        click.echo(
            f"No other photo has {column or 'tags'} like those of {photo}. For photos that look "
            "like it, run: metaclassify search SOURCE --like PHOTO",
            err=True,
        )
    finish(problems)
