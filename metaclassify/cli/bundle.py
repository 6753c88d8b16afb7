"""``metaclassify bundle``."""

from pathlib import Path

import click

from metaclassify.classifier.backbones import named_backbone
from metaclassify.classifier.bundle import write_bundle
from metaclassify.cli.options import PATH, backbone_option, weights_option


@click.command("bundle")
@click.argument("models", nargs=-1, type=PATH)
@click.option("-o", "--output", type=PATH, required=True, help="A new folder.")
@click.option("--all-languages", is_flag=True, help="Also read tags and names beyond English.")
@backbone_option
@weights_option
def command(
    models: tuple[Path, ...], output: Path, all_languages: bool, backbone: str | None
) -> None:
    """Gather what annotating with MODELS needs on a machine with no TensorFlow and no network.

    With no model, or with --backbone, it gathers what annotating by label names needs.

    \b
    Example:
      metaclassify bundle model.h5 -o offline
    """
    for_names = named_backbone(backbone) if backbone or not models else None
    write_bundle(output, models, for_names, all_languages)
    size = sum(path.stat().st_size for path in output.rglob("*"))
    model = f" --model {models[0].name}" if models else ""
    click.echo(
        f"{output} has {size / 1e6:,.0f} MB. Copy it to the other machine, and run inside it:\n"
        "  pip install -r requirements.txt\n"
        f"  METACLASSIFY_CACHE=cache python -m metaclassify annotate PHOTOS{model}"
    )
