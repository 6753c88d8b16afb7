"""``metaclassify extract``."""

from pathlib import Path

import click
import numpy as np

from metaclassify.classifier.backbones import named_backbone
from metaclassify.cli.checks import check_outputs, force_option
from metaclassify.cli.options import PATH, backbone_option, encoder_options, scheduler_option
from metaclassify.cli.output import finish
from metaclassify.cli.sections import Sectioned
from metaclassify.cli.source import source_options
from metaclassify.collection import ReadOptions, read_collection
from metaclassify.errors import InputError, SettingsError
from metaclassify.features.extract import extract
from metaclassify.features.precomputed import spread_out


@click.command("extract", cls=Sectioned)
@click.argument("source", nargs=-1, required=True, type=PATH)
@backbone_option
@click.option("-o", "--output", type=PATH, help="Also write them to a .npy file, one row a photo.")
@force_option
@scheduler_option
@encoder_options
@source_options
def command(
    source: tuple[Path, ...],
    backbone: str | None,
    output: Path | None,
    force: bool,
    read_options: ReadOptions,
) -> None:
    """Compute the features of SOURCE's photos that the cache lacks.

    Other commands do this as they need to; run it to get the long part done ahead.

    \b
    Example:
      metaclassify extract Photos/
      metaclassify extract Photos/ --backbone siglip-b16
    """
    if output and output.suffix != ".npy":
        raise SettingsError(f"{output}: features are written for NumPy; name it .npy")
    [matrix] = check_outputs({"features": output}, [source, backbone, read_options], force)
    network = named_backbone(backbone)
    collection = read_collection(source, read_options)
    if not collection.photos:
        raise InputError(f"{collection.source}: has no photos; give a table or a folder of photos")
    features = extract(collection.photos, network).or_fail()
    if matrix:
        vectors = np.hstack([features.blocks["features" + ending] for ending in network.parts])
        with matrix.draft() as draft:
            np.save(draft, spread_out(vectors, features.photos, collection.rows))
    click.echo(f"{len(features.photos):,} photos have {network.name} features ({network.dtype()})")
    finish(collection.problems + features.problems)
