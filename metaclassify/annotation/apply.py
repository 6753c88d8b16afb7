"""Write labels into a photo library as keywords, and take them out again."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from metaclassify.annotation.decisions import Decisions, KeywordEdit
from metaclassify.annotation.results_reader import read_results
from metaclassify.collection import Photo, ReadOptions, Source, read_collection
from metaclassify.collection.answers import AnswerStore
from metaclassify.collection.identity import identify
from metaclassify.errors import Problem, SettingsError, quoted, some_of
from metaclassify.keywords.applications import ANY_APPLICATION, APPLICATIONS, Application
from metaclassify.keywords.edit import Editor, Outcome
from metaclassify.keywords.embed import find_exiftool
from metaclassify.keywords.fields import leaf
from metaclassify.keywords.ledger import Identities
from metaclassify.keywords.plan import Request
from metaclassify.keywords.spelling import fold
from metaclassify.progress import log
from metaclassify.storage import StrPath

__all__ = ["KeywordEdit", "Outcome", "apply_results", "edit_keywords", "undo"]


def edit_keywords(
    edits: Iterable[KeywordEdit],
    *,
    application: str | None = None,
    embed: bool = False,
    dry_run: bool = False,
) -> Outcome:
    """Make the edits in the photos' XMP sidecars or, with ``embed``, in the photos themselves."""
    target = _application(application, needs_exiftool=embed and not dry_run)
    return _edit(list(edits), {}, Outcome(), target, embed=embed, dry_run=dry_run)


def apply_results(
    results: StrPath,
    source: Source,
    options: ReadOptions | None = None,
    *,
    answers: StrPath | None = None,
    application: str | None = None,
    embed: bool = False,
    dry_run: bool = False,
) -> Outcome:
    """Record the answers in a results file, and write those of its labels that nobody rejected.

    ``answers`` is a table that takes the place of the source's own store.
    """
    target = _application(application, needs_exiftool=embed and not dry_run)
    lines = list(read_results(Path(results)))
    collection = read_collection(source, options or ReadOptions())
    decisions = Decisions(lines, collection)
    store = AnswerStore(collection, answers)
    decisions.settle(store, os.path.getmtime(results), dry_run=dry_run)
    edits = list(decisions.edits())
    outcome = Outcome(problems=decisions.problems)
    return _edit(edits, decisions.identities, outcome, target, embed=embed, dry_run=dry_run)


def undo(source: Source, options: ReadOptions | None = None, *, dry_run: bool = False) -> Outcome:
    """Remove the keywords that were added to the photos of ``source``."""
    photos = read_collection(source, replace(options or ReadOptions(), reads_metadata=False)).photos
    paths = dict.fromkeys(_real_paths(photos))
    outcome = Outcome()
    editor = Editor(Identities(identify, list(paths)), outcome, dry_run=dry_run)
    editor.run([Request(Path(path), undo=True) for path in paths], "Removing keywords")
    _warn_of_copies(outcome)
    return outcome


def _application(name: str | None, *, needs_exiftool: bool) -> Application:
    if name is not None and name not in APPLICATIONS:
        raise SettingsError(f"unknown application {quoted(name)}; use {', '.join(APPLICATIONS)}")
    if needs_exiftool:
        find_exiftool()
    return APPLICATIONS[name] if name else ANY_APPLICATION


def _edit(
    edits: list[KeywordEdit],
    known: Mapping[str, str],
    outcome: Outcome,
    application: Application,
    *,
    embed: bool,
    dry_run: bool,
) -> Outcome:
    """``known`` has the identities that the caller has found, by the photos' paths."""
    by_path = defaultdict(list)
    for path, edit in zip(_real_paths(edit.photo for edit in edits), edits, strict=True):
        by_path[path].append(edit)
    identities = Identities(identify, list(by_path))
    identities.known.update((p, known[x[0].photo.path]) for p, x in by_path.items() if known)
    requests = [_request(path, x, application, outcome.problems) for path, x in by_path.items()]
    Editor(identities, outcome, application, embed, dry_run).run(requests, "Writing keywords")
    _warn_of_copies(outcome)
    if application is not ANY_APPLICATION:
        _warn_of_names(by_path, outcome)
    if application.keeps_edits_in_sidecar and any(x.action == "create" for x in outcome.changes):
        log.warning(
            "darktable clears a photo's edits when it reads a sidecar that it did not write. If "
            "you have edited photos that had no sidecar, run undo, choose 'write sidecar files' "
            "in darktable, and apply again."
        )
    return outcome


def _request(
    path: str, edits: list[KeywordEdit], application: Application, problems: list[Problem]
) -> Request:
    """A table may list one photo several times."""
    add = [keyword for edit in edits for keyword in edit.add]
    if application.splits_at_commas and (cut := [k for k in add if "," in "".join(k)]):
        cause = f"darktable would cut {quoted('|'.join(cut[0]))} at its comma; rename the label"
        problems.append(Problem(path, cause))
        add = [keyword for keyword in add if keyword not in cut]
    remove = {fold(label) for edit in edits for label in edit.remove}
    restore = {fold(label) for edit in edits for label in edit.restore}
    return Request(Path(path), add, remove, restore and restore & set(map(leaf, add)))


def _real_paths(photos: Iterable[Photo]) -> list[str]:
    """A link to a photo keeps its own name and folder, where its sidecar belongs."""
    first_names: dict[object, str] = {}

    @cache
    def real_folder(folder: str) -> str:
        """One name for each folder, or a run would wait for its own lock."""
        real = os.path.realpath(folder)
        with suppress(OSError):
            if (status := os.stat(real)).st_ino:
                return first_names.setdefault((status.st_dev, status.st_ino), real)
        return real

    parts = (os.path.split(photo.path) for photo in photos)
    return [os.path.join(real_folder(folder), name) for folder, name in parts]


def _warn_of_names(photos: Iterable[str], outcome: Outcome) -> None:
    """We find a sidecar under another case or form of accents, and applications may not."""
    exact = {f"{stem}.xmp" for photo in photos for stem in (photo, os.path.splitext(photo)[0])}
    updated = (str(x.file) for x in outcome.changes if x.action == "update" and x.added)
    if misspelled := [file for file in updated if file not in exact]:
        log.warning(
            "Your application may not find these sidecars until their names have the same "
            "capitals and accents as their photos', and end in .xmp: %s",
            some_of(misspelled),
        )


def _warn_of_copies(outcome: Outcome) -> None:
    if outcome.copies:
        log.warning(
            "These words stay, as they may be your own. Where an application copied or moved "
            "them from our keywords, delete them in that application: %s",
            some_of(f"{x.file} ({x.cause})" for x in outcome.copies),
        )
