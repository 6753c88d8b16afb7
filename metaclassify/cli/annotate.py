"""``metaclassify annotate``."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click

import metaclassify
from metaclassify.annotation.results import check_results_path, write_results
from metaclassify.cli.options import (
    PATH,
    backbone_option,
    choice_options,
    encoder_options,
    features_option,
    pool_option,
    scheduler_option,
)
from metaclassify.cli.output import check_outputs, finish
from metaclassify.cli.source import source_options
from metaclassify.errors import SettingsError


@click.command("annotate")
@click.argument("source", type=PATH)
@click.option("--model", type=PATH, help="A model that train saved.")
@click.option("--labels", metavar="A,B,C", help="With no model: score these names.")
@click.option("--vocabulary", type=PATH, help="With no model: score this file's terms.")
@click.option("-o", "--output", type=PATH, help="A .csv or .jsonl file.  [default: CSV, printed]")
@click.option("--html", type=PATH, help="Write a page for reviewing the suggestions.")
@choice_options
@click.option("--max-scores", type=click.IntRange(0), help="Write only each photo's best scores.")
@click.option("--reasons", is_flag=True, help="Name the tags and neighbours behind each label.")
@pool_option
@backbone_option
@features_option
@scheduler_option
@encoder_options
@source_options
def command(
    source: Path,
    model: Path | None,
    labels: str | None,
    vocabulary: Path | None,
    output: Path | None,
    html: Path | None,
    max_scores: int | None,
    reasons: bool,
    backbone: str | None,
    **options: Any,
) -> None:
    """Suggest labels for SOURCE: a folder, a table or one photo. Nothing in it is changed.

    With no model and no names, a built-in general vocabulary is used.

    \b
    Example:
      metaclassify annotate Photos/ --model model.h5 -o results.csv --html review.html
      metaclassify annotate Photos/ --labels beach,dog,wedding
    """
    if sum(given is not None for given in (model, labels, vocabulary)) > 1:
        raise SettingsError("give one of --model, --labels and --vocabulary")
    if model and backbone:
        raise SettingsError("a model brings its own backbone; leave out --backbone")
    check_outputs([output, html], [source, model, vocabulary, *options.values()])
    if output:
        check_results_path(output)
    names = vocabulary if labels is None else labels.split(",")
    annotator = metaclassify.load(model) if model else metaclassify.from_names(names, backbone)

    annotations = annotator.annotate(
        source, neighbours=False, reasons=reasons or bool(html), **options
    )
    predictions: Iterable[metaclassify.Prediction] = list(annotations) if html else annotations
    if output or not html:
        count = write_results(predictions, output, max_scores)
        if output:
            click.echo(f"Wrote {output}: {count:,} photos", err=True)
    if html:
        from metaclassify.annotation.review import write_review

        write_review(predictions, html)
        click.echo(f"Wrote {html}; open it in a browser", err=True)
    finish(annotations.problems)
