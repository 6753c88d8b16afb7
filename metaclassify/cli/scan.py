"""``metaclassify scan``: what was read from a source."""

import json
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path

import click

from metaclassify.cli.checks import VOCABULARY, check_exists, check_outputs, force_option
from metaclassify.cli.output import finish, print_table
from metaclassify.cli.sections import Sectioned
from metaclassify.cli.source import source_options
from metaclassify.collection import SPLITS, Collection, ReadOptions, read_collection
from metaclassify.collection.candidates import candidate_keywords
from metaclassify.collection.context.values import format_time
from metaclassify.collection.identity import identify
from metaclassify.collection.photos import Context
from metaclassify.collection.summary import Summary, summarise
from metaclassify.collection.vocabulary import Vocabulary, read_vocabulary
from metaclassify.errors import SettingsError
from metaclassify.storage import Output, cache_folder

COMMONEST_TAGS = 15
PROPOSALS_SHOWN = 40
_ENOUGH_EXAMPLES = 20


@click.command("scan", cls=Sectioned)
@click.argument("sources", metavar="SOURCE...", type=Path, nargs=-1, required=True)
@click.option(
    "-o", "--output", type=Path, metavar="OUT.jsonl", help="Write what was read of each photo."
)
@click.option(
    "--vocabulary", type=Path, metavar="FILE", help="Count its terms among the keywords as labels."
)
@click.option("--measure", is_flag=True, help="Read the pixels, to see which keywords they show.")
@force_option
@source_options
def command(
    sources: tuple[Path, ...],
    output: Path | None,
    vocabulary: Path | None,
    measure: bool,
    force: bool,
    read_options: ReadOptions,
) -> None:
    """Show what was read from SOURCE: tags, labels, times, places, captions and problems.

    SOURCE is a table, a folder, a photo, or the root of NUS-WIDE or MIRFLICKR.

    \b
    Example:
      metaclassify scan Photos/ -o tags.jsonl
    """
    if output and output.suffix.lower() in {".csv", ".tsv", ".xlsx"}:
        raise SettingsError(f"{output}: scan writes JSON Lines; end the name in .jsonl")
    [lines] = check_outputs({"scan": output}, [sources, vocabulary, read_options], force)
    check_exists(vocabulary, VOCABULARY)
    collection = read_collection(sources, read_options)
    if vocabulary:
        collection = _with_terms_as_labels(collection, read_vocabulary(vocabulary))
    summary = summarise(collection, identify([photo.path for photo in collection.photos]))
    if lines:
        _write_lines(collection, lines)
    _print_summary(collection, summary)
    if not summary.labels:
        _print_proposals(collection, summary, measure)
    finish(summary.problems)


def _with_terms_as_labels(collection: Collection, vocabulary: Vocabulary) -> Collection:
    from metaclassify.collection.labels import UNKNOWN, YES, LabelRule, truth_of

    truth = truth_of(collection.photos, vocabulary, LabelRule(from_keywords=True)).closed_world()
    names = vocabulary.names
    return collection.with_photos(
        replace(photo, labels=None if (row == UNKNOWN).all() else (*compress(names, row == YES),))
        for photo, row in zip(collection.photos, truth, strict=True)
    )


def _write_lines(collection: Collection, output: Output) -> None:
    # Beside labelled photos, an empty list alone would say that no label applies.
    unknown = "unlabelled" if collection.labels else None
    with (
        output.draft() as draft,
        draft.open("w", encoding="utf-8", errors="backslashreplace", newline="\n") as file,
    ):
        for photo in collection.photos:
            line: dict[str, object] = {
                "image": photo.name,
                "tags": photo.tags,
                "labels": photo.labels or (),
            }
            if split := unknown if photo.labels is None and unknown else photo.split:
                line["split"] = split
            if photo.absent is not None:
                line["absent_labels"] = photo.absent
            line = {
                **(photo.metadata or {}),
                **line,
                **_context_columns(photo.context or Context()),
            }
            file.write(json.dumps(line, ensure_ascii=False) + "\n")


def _context_columns(context: Context) -> dict[str, object]:
    """Under names that are read back as the same context."""
    columns = {
        "taken": context.time and format_time(context.time),
        "gps": context.position,
        "albums": context.albums,
        "title": context.titles,
        "caption": context.captions,
        "places": context.places,
        "people": context.people,
    }
    return {name: value for name, value in columns.items() if value}


def _print_summary(collection: Collection, summary: Summary) -> None:
    splits = [split for split in SPLITS if summary.splits[split]]
    print_table([
        ("Photos", summary.photos),
        *((f"  {split}", summary.splits[split]) for split in splits),
        ("With tags", summary.tagged),
        *((f"  from {place}", count) for place, count in collection.tag_sources.items()),
        ("Different tags", len(summary.tags)),
        *((f"With {kind}", count) for kind, count in summary.context.items() if count),
        ("Labelled", summary.labelled),
        ("Different labels", len(summary.labels)),
        ("Duplicates", sum(len(group) - 1 for group in summary.copies)),
        ("Files with problems", len({problem.file for problem in summary.problems})),
        *((f"Not read ({suffix})", count) for suffix, count in collection.passed_over.items()),
    ])  # fmt: skip
    _print_section(("Commonest tags", "photos"), summary.tags.most_common(COMMONEST_TAGS))
    splits = [split for split in splits if split != "unlabelled"]
    _print_section(
        ("Label", "photos", *splits),
        [(name, n.total(), *(n[split] for split in splits)) for name, n in summary.labels.items()],
    )
    _print_section(
        ("Duplicates across splits",),
        [(" = ".join(f"{p.name} ({p.split})" for p in group),) for group in summary.leaks],
    )


def _print_proposals(collection: Collection, summary: Summary, measure: bool) -> None:
    if not (counts := candidate_keywords(summary.tags, summary.photos)):
        return
    if measure or _has_features(collection):
        from metaclassify.classifier.backbones import named_backbone
        from metaclassify.classifier.proposals import propose_keywords

        proposals = propose_keywords(collection, named_backbone(None))
        rows = [(x.keyword, x.photos, x.verdict, x.auc) for x in proposals]
        _print_section(
            ("Keywords worth learning", "photos", "can be learned", "AUC"), rows[:PROPOSALS_SHOWN]
        )
    else:
        outlook = [(x, n, "enough" if n >= _ENOUGH_EXAMPLES else "few") for x, n in counts.items()]
        _print_section(
            ("Keywords that may be worth learning", "photos", "examples"), outlook[:PROPOSALS_SHOWN]
        )
        click.echo("With --measure, the pixels are read to see how well each can be learned.")


def _has_features(collection: Collection) -> bool:
    """Whether measuring would read next to no pixels."""
    if not any(cache_folder().glob("photo-vectors-*")):
        return False
    from metaclassify.classifier.backbones import named_backbone
    from metaclassify.features.extract import cached_share

    return cached_share(collection.photos, named_backbone(None)) > 0.99


def _print_section(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    if rows:
        click.echo()
        print_table([header, *rows])
