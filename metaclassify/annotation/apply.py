"""Write a results file's labels into a photo library as keywords, and take them out again."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from metaclassify.annotation.results import Result, read_results
from metaclassify.collection import Photo, ReadOptions, read_collection
from metaclassify.collection.identity import identify
from metaclassify.errors import InputError, Problem, SettingsError
from metaclassify.keywords.edit import APPLICATIONS, Change, FolderEditor
from metaclassify.keywords.embed import find_exiftool
from metaclassify.keywords.limits import noting
from metaclassify.keywords.record import Keyword
from metaclassify.keywords.spelling import fold
from metaclassify.keywords.xmp import check_storable
from metaclassify.progress import log, progress
from metaclassify.storage import StrPath, cache_folder
from metaclassify.storage.folders import locked


@dataclass(frozen=True)
class Outcome:
    """The files that were changed, or would be, and those that were passed over."""

    changes: list[Change] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)


def apply_results(
    results: StrPath,
    source: StrPath,
    options: ReadOptions | None = None,
    *,
    application: str | None = None,
    embed: bool = False,
    dry_run: bool = False,
) -> Outcome:
    """Add each photo's labels to its XMP sidecar or, with ``embed``, to the photo itself."""
    if application is not None and application not in APPLICATIONS:
        raise SettingsError(f"unknown application {application!r}; use {', '.join(APPLICATIONS)}")
    if embed and not dry_run:
        find_exiftool()
    lines = list(read_results(Path(results)))
    outcome = Outcome()
    photos = read_collection(source, options or ReadOptions()).photos
    keywords = _keywords_by_path(
        _matched(lines, photos, source, outcome.problems), outcome.problems
    )
    target = APPLICATIONS[application] if application else None

    def add(editor: FolderEditor, photo: Path) -> Iterator[Change]:
        return editor.add(photo, list(keywords[photo].values()), target, inside=embed)

    _edit(keywords, add, outcome, title="Writing keywords", dry_run=dry_run)
    return outcome


def undo(source: StrPath, options: ReadOptions | None = None, *, dry_run: bool = False) -> Outcome:
    """Remove the keywords that ``apply_results`` added to the photos of ``source``."""
    photos = read_collection(source, options or ReadOptions()).photos
    paths = dict.fromkeys(_absolute(photo) for photo in photos)
    outcome = Outcome()
    _edit(paths, FolderEditor.undo, outcome, title="Removing keywords", dry_run=dry_run)
    return outcome


def _matched(
    results: list[Result], photos: list[Photo], source: StrPath, problems: list[Problem]
) -> list[tuple[Result, Photo]]:
    """A result's name is only ever looked up among the source's photos, never opened as a path."""
    by_name = {_portable(photo.name): photo for photo in photos}
    by_name.update((photo.name, photo) for photo in photos)
    pairs = []
    for result in results:
        if photo := by_name.get(result.image) or by_name.get(_portable(result.image.strip())):
            pairs.append((result, photo))
        elif result.keywords:
            cause = f"not among the photos of {source}; give the source that was annotated"
            problems.append(Problem(result.image, cause))
    return [(result, photo) for result, photo in pairs if result.keywords]


def _portable(name: str) -> str:
    """A name as it may come back from another system, or through a CSV file."""
    valid = name.encode(errors="backslashreplace").decode()
    return unicodedata.normalize("NFC", valid).replace("\\", "/").removeprefix("./")


def _keywords_by_path(
    pairs: list[tuple[Result, Photo]], problems: list[Problem]
) -> dict[Path, dict[str, Keyword]]:
    """For each photo that is still the one that was annotated, the labels that are not its tags."""
    keywords: dict[Path, dict[str, Keyword]] = defaultdict(dict)
    identities = identify([photo.path for _, photo in pairs])
    for (result, photo), identity in zip(pairs, identities, strict=True):
        if isinstance(identity, Problem):
            problems.append(identity)
            continue
        with noting(Path(photo.path), problems):
            _check(result, identity)
            keywords[_absolute(photo)].update(_wanted(result, photo))
    left_out = [(x, photo.name) for result, photo in pairs for x in _left_out(result, photo)]
    if left_out:
        log.info(
            "Leaving out %d that are in labels but not in new, such as %r of %r: "
            "they were struck out, or the photo has a synonym or a narrower term.",
            len(left_out),
            *left_out[0],
        )
    return keywords


def _left_out(result: Result, photo: Photo) -> list[str]:
    carried = set(map(fold, photo.tags + photo.added))
    return [label for label in result.not_new if fold(label) not in carried]


def _wanted(result: Result, photo: Photo) -> dict[str, Keyword]:
    """Our earlier keywords count too, since this run may write them to another place."""
    left_out = _left_out(result, photo)
    unwanted = {fold(label.rpartition("|")[2]) for label in left_out} | set(map(fold, photo.tags))
    return {fold(k[-1]): k for k in result.keywords if fold(k[-1]) not in unwanted}


def _check(result: Result, identity: str) -> None:
    if result.id and result.id != identity:
        raise InputError("is not the picture that was annotated under this name; annotate it again")
    for keyword in result.keywords:
        for level in keyword:
            check_storable(level)


def _absolute(photo: Photo) -> Path:
    folder, name = os.path.split(photo.path)
    return Path(os.path.realpath(folder), name)


def _edit(
    photos: Iterable[Path],
    edit: Callable[[FolderEditor, Path], Iterator[Change]],
    outcome: Outcome,
    *,
    title: str,
    dry_run: bool,
) -> None:
    folders = defaultdict(list)
    for photo in photos:
        folders[photo.parent].append(photo)
    total = sum(map(len, folders.values()))
    # Two runs at once would each save a ledger without the other's entries.
    with (
        locked(cache_folder() / "apply"),
        progress(title=title, unit="photos", total=total) as bar,
    ):
        for folder, group in folders.items():
            editor = FolderEditor(folder, dry_run=dry_run)
            try:
                for photo in group:
                    with noting(photo, outcome.problems):
                        outcome.changes.extend(edit(editor, photo))
                    bar.update()
            finally:
                with noting(folder, outcome.problems):
                    editor.finish()
