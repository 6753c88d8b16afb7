"""``metaclassify scan``: what was read from a source."""

import json
from collections.abc import Sequence
from pathlib import Path

import click

from metaclassify.cli.checks import VOCABULARY, check_exists, check_outputs, force_option
from metaclassify.cli.output import finish, print_table
from metaclassify.cli.sections import Sectioned
from metaclassify.cli.source import source_options
from metaclassify.collection import SPLITS, Collection, ReadOptions, read_collection
from metaclassify.collection.identity import identify
from metaclassify.collection.summary import Summary, summarise
from metaclassify.collection.vocabulary import label_by_keywords, read_vocabulary
from metaclassify.errors import SettingsError
from metaclassify.storage import Output

COMMONEST_TAGS = 15


@click.command("scan", cls=Sectioned)
@click.argument("source", type=Path)
@click.option(
    "-o", "--output", type=Path, metavar="OUT.jsonl", help="Write each photo's tags and labels."
)
@click.option(
    "--vocabulary", type=Path, metavar="FILE", help="Count its terms among the keywords as labels."
)
@force_option
@source_options
def command(
    source: Path,
    output: Path | None,
    vocabulary: Path | None,
    force: bool,
    read_options: ReadOptions,
) -> None:
    """Show what was read from SOURCE: counts, where the tags came from, and problems.

    SOURCE is a table, a folder, a photo, or the root of NUS-WIDE or MIRFLICKR.

    \b
    Example:
      metaclassify scan Photos/ -o tags.jsonl
    """
    if output and output.suffix.lower() in {".csv", ".tsv", ".xlsx"}:
        raise SettingsError(f"{output}: scan writes JSON Lines; end the name in .jsonl")
    [lines] = check_outputs({"scan": output}, [source, vocabulary, read_options], force)
    check_exists(vocabulary, VOCABULARY)
    collection = read_collection(source, read_options)
    if vocabulary:
        collection = label_by_keywords(collection, read_vocabulary(vocabulary))
    summary = summarise(collection, identify([photo.path for photo in collection.photos]))
    if lines:
        _write_lines(collection, lines)
    _print_summary(collection, summary)
    finish(summary.problems)


def _write_lines(collection: Collection, output: Output) -> None:
    # Beside labelled photos, an empty list alone would say that no label applies.
    unknown = "unlabelled" if collection.labels else None
    with (
        output.draft() as draft,
        draft.open("w", encoding="utf-8", errors="backslashreplace", newline="\n") as file,
    ):
        for photo in collection.photos:
            line = {"image": photo.name, "tags": photo.tags, "labels": photo.labels or ()}
            if split := unknown if photo.labels is None and unknown else photo.split:
                line["split"] = split
            file.write(json.dumps({**(photo.metadata or {}), **line}, ensure_ascii=False) + "\n")


def _print_summary(collection: Collection, summary: Summary) -> None:
    splits = [split for split in SPLITS if summary.splits[split]]
    print_table([
        ("Photos", summary.photos),
        *((f"  {split}", summary.splits[split]) for split in splits),
        ("With tags", summary.tagged),
        *((f"  from {place}", count) for place, count in collection.tag_sources.items()),
        ("Different tags", len(summary.tags)),
        ("Labelled", summary.labelled),
        ("Different labels", len(summary.labels)),
        ("Duplicates", sum(len(group) - 1 for group in summary.copies)),
        ("Files with problems", len({problem.file for problem in summary.problems})),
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


def _print_section(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    if rows:
        click.echo()
        print_table([header, *rows])
