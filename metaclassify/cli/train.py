"""``metaclassify train``."""

from pathlib import Path
from typing import Any

import click

import metaclassify
from metaclassify.classifier.container import check_name
from metaclassify.cli.checks import VOCABULARY, check_exists, check_outputs, force_option
from metaclassify.cli.classifiers import answers_option
from metaclassify.cli.options import PATH, backbone_option, encoder_options, features_option
from metaclassify.cli.output import counted, finish
from metaclassify.cli.quality import print_summaries
from metaclassify.cli.sections import Sectioned
from metaclassify.cli.source import source_options
from metaclassify.methods import METHODS
from metaclassify.neighbours.protocols import PROTOCOLS
from metaclassify.semantics.registry import SPACES
from metaclassify.training.settings import EVENTS, LOSSES, RECIPES, Settings


def _setting(flag: str, kind: Any, text: str, default: object = None) -> Any:
    """An option whose default is the library's; a collection as ``kind`` lists its choices."""
    name = flag.lstrip("-").replace("-", "_")
    default = default or getattr(Settings, name, None)
    kind = kind if callable(kind) else click.Choice(list(kind))
    return click.option(
        flag, name, type=kind, help=text + f"  [default: {default}]" * (default is not None)
    )


@click.command("train", cls=Sectioned)
@click.argument("sources", metavar="SOURCE...", type=PATH, nargs=-1, required=True)
@click.option("-o", "--output", type=PATH, required=True, help="The .h5 file to write.")
@force_option
@_setting("--arch", METHODS, "The method.")
@backbone_option
@features_option
@_setting("--vocabulary", PATH, "The keywords to learn: one a line, or Lightroom's list.")
@answers_option
@click.option(
    "--only-with-term",
    is_flag=True,
    help="Take a photo with one term as reviewed for all, and one with none as unlabelled.",
)
@click.option(
    "--train-on-added", is_flag=True, help="Learn from the keywords that apply wrote, too."
)
@_setting("--empty-labels", ["none", "unknown"], "What an empty labels cell means.")
@_setting("--neighbours", SPACES, "The tag space that finds neighbours.")
@_setting("--feed", SPACES, "The tag space that the network is fed.", "text for fusion, else id")
@_setting("--neighbours-from", str, "Any of time,place,folder,album,tags, or a column.")
@_setting("--events", EVENTS, "Test on new events, or on new photos of known ones.")
@_setting("-m", int, "Neighbours in a neighbourhood.")
@_setting("-M", int, "The nearest photos that those are drawn from.", "twice m")
@_setting("--loss", LOSSES, "The loss.")
@_setting("--protocol", PROTOCOLS, "Where neighbours come from in training and evaluation.")
@_setting("--external", PATH, "The other collection, for the external protocol.")
@_setting("--external-features", PATH, "Its precomputed features.")
@_setting("--recipe", RECIPES, "How to optimise.")
@_setting("--epochs", int, "Passes over the photos, in place of the recipe's budget.")
@_setting("--seed", int, "Another seed gives other splits and starting weights.")
@_setting("--tau", int, "How many of the commonest tags the id space keeps.")
@_setting("--bank-size", int, "The most photos that the model file carries.")
@_setting("--narrow", int, "Divide alexnet's widths by this.")
@_setting("--text-encoder", str, "Whose text tower reads tags.", "the backbone's, else clip-b32")
@_setting("--w2v", str, "A vector file or gensim name.", "trained on the source's tags")
@_setting("--wnet", str, "The published wn2vec.txt.", "built from WordNet")
@encoder_options
@source_options
def command(sources: tuple[Path, ...], output: Path, force: bool, **options: Any) -> None:
    """Learn the labels of SOURCE, and save the model.

    SOURCE is a table with the columns image,tags,labels,split. With --vocabulary it can be a
    folder, whose photos' own keywords are then the examples.

    \b
    Example:
      metaclassify train photos.csv -o model.h5
      metaclassify train Photos/ --vocabulary terms.txt -o model.h5
    """
    check_name(output)
    [model] = check_outputs({"model": output}, [sources, *options.values()], force)
    assert model
    check_exists(options["vocabulary"], VOCABULARY)
    classifier = metaclassify.train(sources, **{k: x for k, x in options.items() if x is not None})
    classifier.save(model)
    score = classifier.history["validation_map_label"]
    click.echo(
        f"Saved {output}: {classifier.run_name}, "
        f"{counted(len(classifier.labels), 'label')}, "
        f"{classifier.history['photos']['train']:,} training photos"
        + ("" if score is None else f", validation map_label {score:.2f}")
    )
    print_summaries(classifier.history["labels"])
    finish(classifier.problems)
