"""Writing keywords from the page: a plan is previewed, and exactly that plan is carried out."""

import os
import threading
from collections import Counter
from dataclasses import dataclass

import numpy as np

from metaclassify.annotation.apply import KeywordEdit, Outcome, edit_keywords
from metaclassify.collection import Photo
from metaclassify.collection.identity import identify
from metaclassify.errors import Problem, SettingsError
from metaclassify.keywords.fields import split_levels
from metaclassify.keywords.record import Keyword
from metaclassify.keywords.spelling import fold
from metaclassify.progress import recording_warnings
from metaclassify.review.page import Json
from metaclassify.review.session import Session
from metaclassify.review.suggestions import State, Suggestions

MAX_LISTED = 200


@dataclass(frozen=True)
class _Plan:
    edits: list[KeywordEdit]
    application: str | None = None
    embed: bool = False


class KeywordWriter:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._lock = threading.Lock()
        self._previews = 0
        self._plan = self._undoing = _Plan([])
        self._answers_version = 0

    def preview(self, what: str, application: str | None, embed: bool) -> Json:
        """``what`` is to ``keep`` or ``drop`` unreviewed suggestions, ``undo`` or ``clear``."""
        with self._lock:
            self._session.read_keywords()
            with self._session.current() as suggestions:
                if what == "undo":
                    self._plan = self._undoing
                elif what == "clear":
                    ours = [KeywordEdit(x, remove=x.added) for x in suggestions.photos if x.added]
                    self._plan = _Plan(ours)
                else:
                    edits = _edits(suggestions, keeps_unreviewed=what == "keep")
                    self._plan = _Plan(edits, application, embed)
                self._answers_version = self._session.answers_version
            self._previews += 1
            return {"plan": self._previews} | self._run(dry_run=True)

    def write(self, plan: int) -> Json:
        with self._lock:
            with self._session.current() as suggestions:
                if plan != self._previews or self._answers_version != self._session.answers_version:
                    raise SettingsError("something has changed since this preview; open it again")
                reversed_edits = [_reversed(edit, suggestions) for edit in self._plan.edits]
            self._previews += 1
            summary = self._run(dry_run=False)
            was_undoing = self._plan is self._undoing
            self._undoing = _Plan(
                [] if was_undoing else reversed_edits, self._plan.application, self._plan.embed
            )
            self._session.read_keywords()
            return {"canUndo": not was_undoing} | summary

    def _run(self, *, dry_run: bool) -> Json:
        """Photos that were moved or replaced since they were looked at are passed over."""
        plan, edits, problems = self._plan, [], []
        identities = identify([edit.photo.path for edit in plan.edits])
        for edit, identity in zip(plan.edits, identities, strict=True):
            if self._session.file_of(edit.photo.row) == (edit.photo.path, identity):
                edits.append(edit)
            else:
                problems.append(
                    Problem(edit.photo.name, "was moved or replaced; start review again")
                )
        with recording_warnings() as warnings:
            outcome = edit_keywords(
                edits, application=plan.application, embed=plan.embed, dry_run=dry_run
            )
        warnings += [f"Skipped {problem}" for problem in problems + outcome.problems]
        return self._summary(outcome) | {"warnings": warnings}

    def _summary(self, outcome: Outcome) -> Json:
        source = self._session.collection.source
        home = os.path.realpath(source if source.is_dir() else source.parent)
        added = Counter(keyword[-1] for change in outcome.changes for keyword in change.added)
        removed = Counter(keyword[-1] for change in outcome.changes for keyword in change.removed)
        return {
            "files": len(outcome.changes),
            "added": added.total(),
            "removed": removed.total(),
            "keywords": [(name, -count) for name, count in removed.most_common()]
            + added.most_common(),
            "examples": [
                {
                    "file": os.fspath(change.file).removeprefix(home + os.sep),
                    "added": [keyword[-1] for keyword in change.added],
                    "removed": [keyword[-1] for keyword in change.removed],
                }
                for change in outcome.changes[:MAX_LISTED]
            ],
        }


def _edits(suggestions: Suggestions, *, keeps_unreviewed: bool) -> list[KeywordEdit]:
    states = suggestions.states()
    is_wanted = (states == State.ACCEPTED) & ~suggestions.carried
    if keeps_unreviewed:
        is_wanted |= (states == State.OPEN) & suggestions.chosen
    is_unwanted = (states == State.REJECTED) & suggestions.written
    edits = []
    for row in np.flatnonzero((is_wanted | is_unwanted).any(axis=1)):
        wanted, unwanted = (
            [suggestions.labels[column] for column in np.flatnonzero(cells[row])]
            for cells in (is_wanted, is_unwanted)
        )
        edits.append(_edit(suggestions.photos[row], wanted, unwanted, suggestions))
    return edits


def _reversed(edit: KeywordEdit, suggestions: Suggestions) -> KeywordEdit:
    """The edit that takes this one back, and leaves what earlier ones wrote."""
    earlier = set(map(fold, edit.photo.added))
    new = [keyword[-1] for keyword in edit.add if fold(keyword[-1]) not in earlier]
    return _edit(edit.photo, list(edit.remove), new, suggestions)


def _edit(photo: Photo, add: list[str], remove: list[str], suggestions: Suggestions) -> KeywordEdit:
    def keyword(label: str) -> Keyword:
        terms = [suggestions.vocabulary.terms[x] for x in suggestions.columns_of([label])]
        return (*(terms[0].parents if terms else ()), *split_levels(label))

    # A keyword that its owner deleted counts as rejected, so it is here only after a new yes.
    return KeywordEdit(photo, add=list(map(keyword, add)), remove=remove, restore=add)
