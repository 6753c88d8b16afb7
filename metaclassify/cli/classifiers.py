"""The options that say what labels the photos: a model, names or a vocabulary."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import metaclassify
from metaclassify.cli.checks import VOCABULARY, check_exists
from metaclassify.cli.options import PATH, backbone_option, together
from metaclassify.errors import SettingsError

if TYPE_CHECKING:
    from metaclassify.classifier.annotator import Annotator

answers_option = click.option(
    "--answers",
    type=PATH,
    multiple=True,
    help="A table image,label,answer; repeat it for several.  [default: the source's own answers]",
)
classifier_options = together(
    click.option("--model", type=PATH, help="A model that train saved."),
    click.option("--labels", metavar="A,B,C", help="With no model: score these names."),
    click.option("--vocabulary", type=PATH, help="With no model: score this file's terms."),
    click.option("--exclude", metavar="A,B", help="With no model: leave out these terms."),
    backbone_option,
)


def classifier_for(options: dict[str, Any]) -> Annotator:
    """Takes the values of `classifier_options` out of a command's options."""
    names = ("model", "labels", "vocabulary", "exclude", "backbone")
    model, labels, vocabulary, exclude, backbone = map(options.pop, names)
    if sum(given is not None for given in (model, labels, vocabulary)) > 1:
        raise SettingsError("give one of --model, --labels and --vocabulary")
    if model and (backbone or exclude):
        flag = "--backbone" if backbone else "--exclude"
        raise SettingsError(f"a model brings its own backbone and labels; leave out {flag}")
    if labels and Path(labels).suffix and os.path.isfile(labels):
        raise SettingsError(f"{labels} is a file, and --labels takes names; use --vocabulary")
    check_exists(vocabulary, f"{VOCABULARY}, or the names themselves with --labels")
    if model:
        return metaclassify.load(model)
    terms = vocabulary if labels is None else labels.split(",")
    return metaclassify.from_names(terms, backbone, exclude=(exclude or "").split(","))
