"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from metaclassify.config import DTYPES, config_context
from metaclassify.parallel import cluster

Command = Callable[..., None]
Decorator = Callable[[Any], Any]

PATH = click.Path(path_type=Path)


def together(*decorators: Decorator) -> Decorator:
    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def _while_running(name: str, context_for: Callable[[str], Any], **settings: Any) -> Decorator:
    """An option that the command never sees: it holds a context open around it."""

    def enter(context: click.Context, _: click.Parameter, value: str | None) -> None:
        if value is not None:
            context.with_resource(context_for(value))

    return click.option(name, callback=enter, expose_value=False, **settings)


weights_option = _while_running(
    "--weights",
    lambda folder: config_context(weights=folder),
    type=click.Path(exists=True, file_okay=False, resolve_path=True),
    help="A folder with the backbone's files, in place of downloading them.",
)
encoder_options = together(
    weights_option,
    _while_running(
        "--dtype",
        lambda dtype: config_context(dtype=dtype),
        type=click.Choice(DTYPES),
        help="The backbone's arithmetic.  [default: int8 on a CPU, bfloat16 on a GPU]",
    ),
)
scheduler_option = _while_running(
    "--scheduler", cluster, metavar="ADDRESS", help="Run on this Dask scheduler's workers."
)
backbone_option = click.option(
    "--backbone",
    metavar="NAME",
    help="clip-b32, clip-l14, siglip-b16, dinov2-s14, resnet18 or resnet50; the Hugging Face name "
    "or the folder of another; or several, as A+B.  [default: clip-b32]",
)
features_option = click.option(
    "--features", type=PATH, help="Precomputed features: a .npy or .h5 matrix, one row a photo."
)
pool_option = click.option(
    "--pool",
    type=click.Choice(["bank", "source", "both"]),
    help="Where neighbours come from: the model's photos, the source's, or both.  "
    "[default: bank; with no model, source]",
)
choice_options = together(
    click.option("--top-k", type=int, metavar="K", help="Choose each photo's K best labels."),
    click.option(
        "--threshold",
        type=float,
        metavar="T",
        help="Choose the labels that score T or more, as 0.5.",
    ),
    click.option(
        "--precision", type=float, metavar="P", help="Choose so that a share P is right, as 0.9."
    ),
)
