"""``metaclassify annotate``."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click

import metaclassify
from metaclassify.annotation.results import check_results_path, write_results
from metaclassify.cli.checks import SOURCE, check_exists, check_outputs, force_option
from metaclassify.cli.classifiers import answers_option, classifier_for, classifier_options
from metaclassify.cli.options import (
    PATH,
    choice_options,
    encoder_options,
    features_option,
    pool_option,
    scheduler_option,
)
from metaclassify.cli.output import counted, finish, print_table
from metaclassify.cli.sections import Sectioned
from metaclassify.cli.source import source_options
from metaclassify.progress import log


@click.command("annotate", cls=Sectioned)
@click.argument("sources", metavar="SOURCE...", type=PATH, nargs=-1, required=True)
@classifier_options
@answers_option
@click.option(
    "-o",
    "--output",
    type=PATH,
    help="A .csv or .jsonl file.  [default: a list on a terminal, CSV in a pipe]",
)
@click.option("--html", type=PATH, help="Write a page for reviewing the suggestions.")
@force_option
@choice_options
@click.option(
    "--max-scores", type=click.IntRange(0), metavar="N", help="Write only a photo's N best scores."
)
@click.option(
    "--reasons",
    is_flag=True,
    help="Add the tags and neighbours behind each label to a .jsonl file.",
)
@pool_option
@features_option
@scheduler_option
@encoder_options
@source_options
def command(
    sources: tuple[Path, ...],
    output: Path | None,
    html: Path | None,
    force: bool,
    max_scores: int | None,
    reasons: bool,
    **options: Any,
) -> None:
    """Suggest labels for SOURCE: folders, tables or photos. Nothing in it is changed.

    With no model, it learns on the spot from the photos' own keywords and from your answers. With
    no names either, it uses a built-in vocabulary.

    \b
    Example:
      metaclassify annotate Photos/ --labels beach,dog,wedding
      metaclassify annotate Photos/ --model model.h5 -o results.csv
      metaclassify annotate Photos/ --model model.h5 --html review.html
    """
    results, page = check_outputs(
        {"results": output, "review page": html},
        [sources, *options.values()],
        force,
    )
    if output:
        check_results_path(output)
    for source in sources:
        check_exists(source, SOURCE)
    if reasons and not html and not (output and output.suffix.lower() == ".jsonl"):
        log.warning("CSV has no place for reasons; to see them, use -o FILE.jsonl or --html.")
        reasons = False
    annotations = classifier_for(options).annotate(
        sources, neighbours=False, reasons=reasons or bool(html), **options
    )
    predictions: Iterable[metaclassify.Prediction] = list(annotations) if html else annotations
    if results:
        count = write_results(predictions, results, max_scores)
        click.echo(f"Wrote {output}: {counted(count, 'photo')}", err=True)
    elif not html:
        _print(predictions, max_scores)
    if page:
        from metaclassify.review.standalone import write_review

        write_review(predictions, page)
        click.echo(
            f"Wrote {html}; open it in a browser, and apply the file that it saves", err=True
        )
    finish(annotations.problems)


def _print(predictions: Iterable[metaclassify.Prediction], max_scores: int | None) -> None:
    """CSV is for programs: with a column for every label, nobody can read it on a terminal."""
    if not sys.stdout.isatty():
        write_results(predictions, None, max_scores)
        return
    print_table(
        (x.image, ", ".join(f"{label} {x.scores[label]:.0%}" for label in x.labels) or "-")
        for x in predictions
    )
