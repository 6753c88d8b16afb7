"""``metaclassify vectors``."""

from collections import Counter
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from metaclassify.cli.checks import check_outputs, force_option
from metaclassify.cli.output import finish, print_table
from metaclassify.cli.sections import Sectioned
from metaclassify.cli.source import source_options
from metaclassify.collection import Photo, ReadOptions, read_collection
from metaclassify.keywords.spelling import fold

if TYPE_CHECKING:
    from metaclassify.semantics.words import WordVectors

_UNKNOWN_TAGS_SHOWN = 8


@click.command("vectors", cls=Sectioned)
@click.argument("kind", type=click.Choice(["w2v", "wnet", "synthwnet"]))
@click.argument("source", required=False, type=click.Path(path_type=Path))
@click.option(
    "--w2v",
    metavar="FILE|NAME",
    help="A word2vec, GloVe or fastText file, or a name that gensim can download.  "
    "[default: train on SOURCE's tags]",
)
@click.option(
    "--wnet",
    metavar="FILE",
    help="Published WordNet vectors, such as wn2vec.txt.  [default: build from NLTK's WordNet]",
)
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    help="Also write the vectors to this file, as word2vec text.",
)
@force_option
@source_options
def command(
    kind: str,
    source: Path | None,
    w2v: str | None,
    wnet: str | None,
    output: Path | None,
    force: bool,
    read_options: ReadOptions,
) -> None:
    """Prepare word vectors in the cache, and say how many of SOURCE's tags they know.

    w2v is word2vec, wnet comes from WordNet's graph, and synthwnet is wnet with the missing words
    imputed from w2v.

    \b
    Example:
      metaclassify vectors w2v photos.csv
      metaclassify vectors wnet -o wordnet.txt
      metaclassify vectors synthwnet photos.csv --w2v glove-wiki-gigaword-300
    """
    from metaclassify.semantics import words

    _check_usage(kind, source, w2v, wnet)
    [export] = check_outputs({"vectors": output}, [source, w2v, wnet, read_options], force)
    collection = read_collection(source, read_options) if source else None
    photos = collection.photos if collection else []
    vectors = _prepare(kind, w2v, wnet, photos)
    if export:
        words.export(vectors, export)
    print_table([*_description(vectors), *(_coverage(vectors, photos) if source else [])])
    finish(collection.problems if collection else [])


def _check_usage(kind: str, source: Path | None, w2v: str | None, wnet: str | None) -> None:
    if (kind == "wnet" and w2v) or (kind == "w2v" and wnet):
        raise click.UsageError(f"{kind} takes its vectors from --{kind} alone; leave out the other")
    if kind != "wnet" and not (source or w2v):
        raise click.UsageError("give --w2v, or a SOURCE whose tags the vectors can be trained on")


def _prepare(kind: str, w2v: str | None, wnet: str | None, photos: list[Photo]) -> WordVectors:
    from metaclassify.semantics import words

    if kind == "wnet":
        return words.wnet(wnet)
    vectors = words.w2v(w2v, [photo.tags for photo in photos if photo.split not in ("val", "test")])
    return vectors if kind == "w2v" else words.synthwnet(vectors, words.wnet(wnet))


def _description(vectors: WordVectors) -> list[tuple[str, str]]:
    rows = [("Key", vectors.key), ("Width", str(vectors.width))]
    if vectors.validation_error is not None:
        rows.append(("Validation error", f"{vectors.validation_error:.5f}"))
    return rows


def _coverage(vectors: WordVectors, photos: list[Photo]) -> list[tuple[str, str]]:
    uses = Counter(fold(tag) for photo in photos for tag in photo.tags)
    spellings = list({tag for photo in photos for tag in photo.tags})
    known = set(map(fold, compress(spellings, vectors.knows(spellings))))
    unknown = [tag for tag, _ in uses.most_common() if tag not in known]
    reached = sum(not known.isdisjoint(map(fold, photo.tags)) for photo in photos)
    return [
        ("Tags known", _share(len(known), len(uses))),
        ("Uses of tags known", _share(sum(uses[tag] for tag in known), uses.total())),
        ("Photos with a known tag", _share(reached, len(photos))),
        ("Commonest unknown tags", ", ".join(unknown[:_UNKNOWN_TAGS_SHOWN]) or "none"),
    ]


def _share(part: int, whole: int) -> str:
    return f"{part:,} of {whole:,} ({part / max(1, whole):.1%})"
