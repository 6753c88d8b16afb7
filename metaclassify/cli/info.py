"""``metaclassify info``."""

from collections.abc import Iterator
from pathlib import Path

import click

from metaclassify.classifier.container import ModelFile
from metaclassify.classifier.format_1 import upgraded
from metaclassify.cli.options import PATH
from metaclassify.cli.output import print_table
from metaclassify.cli.quality import print_summaries
from metaclassify.collection.labels import YES
from metaclassify.encoders.state import backbone_from_state
from metaclassify.methods import find_method
from metaclassify.semantics.tagsets import State
from metaclassify.training.settings import Settings


@click.command("info")
@click.argument("model", type=PATH)
def command(model: Path) -> None:
    """Say what MODEL is, and what you pass on when you share it.

    \b
    Example:
      metaclassify info model.h5
    """
    stored = ModelFile.open(model)
    state = upgraded(stored)
    print_table(_facts(state))
    click.echo()
    examples = state["history"].get("examples") or (state["bank"]["truth"] == YES).sum(axis=0)
    thresholds, zero_shot = (state["calibration"][x] for x in ("thresholds", "zero_shot"))
    print_table(
        [("label", "examples", "threshold", "")]
        + [
            (
                term["name"],
                examples[i],
                thresholds[i],
                "scored by its name" * (i in zero_shot),
            )
            for i, term in enumerate(state["labels"])
        ]
    )
    print_summaries(state["history"]["labels"])


def _facts(state: State) -> Iterator[tuple[str, object]]:
    settings, history = Settings(**state["settings"]), state["history"]
    method = find_method(settings.arch)
    backbone, bank = state["backbone"], state["bank"]["photos"]
    yield "Model", f"{method.run_name(settings)}, {history['parameters']:,} parameters"
    yield "Made by", f"metaclassify {state['made_by']}"
    if backbone:
        yield (
            "Backbone",
            f"{backbone['name']}, {backbone['side']} px, trained at {history['dtype']}",
        )
    else:
        yield "Backbone", f"none: precomputed features, {bank['features'].shape[1]} wide"
    spaces = (
        f"{name} ({backbone_from_state(x['encoder']).name})" if "encoder" in x else name
        for name, x in state["spaces"].items()
    )
    yield "Tag spaces", ", ".join(spaces) or "none"
    yield (
        "Training",
        ", ".join(f"{x} {getattr(settings, x)}" for x in ("loss", "recipe", "protocol", "seed")),
    )
    yield "Photos", ", ".join(f"{n:,} {split}" for split, n in history["photos"].items() if n)
    if history["validation_map_label"] is not None:
        how = ", cross-validated" * (
            method.needs(settings).cross_validates and not history["photos"]["val"]
        )
        yield "Validation", f"map_label {history['validation_map_label']:.2f}{how}"
    yield "Bank", f"{len(bank['ids']):,} photos, {len(bank['tags']['hashes']):,} tags"
    yield (
        "It holds",
        "label names; each banked photo's identity, features, labels, tag hashes and vectors",
    )
    yield (
        "It lacks",
        "pixels, file names and tag text; but a guessed tag can be checked against its hash",
    )
