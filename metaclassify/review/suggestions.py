"""What each label is to each photo: suggested, answered, or among its keywords already."""

from collections.abc import Iterable
from dataclasses import replace
from enum import IntEnum
from functools import cached_property

import numpy as np

from metaclassify.classifier.learner import Learner
from metaclassify.collection import Photo
from metaclassify.collection.labels import NO, UNKNOWN, YES, implications
from metaclassify.collection.vocabulary import Vocabulary
from metaclassify.errors import InputError
from metaclassify.keywords.spelling import distinct, fold
from metaclassify.methods.fusion.active_learning import Estimate
from metaclassify.review.page import Json

VERDICTS = {YES: True, NO: False, UNKNOWN: None}
VALUES = {verdict: value for value, verdict in VERDICTS.items()}

_ALL = slice(None)
Index = slice | int | list[int] | np.ndarray


class State(IntEnum):
    UNLIKELY = 0
    OPEN = 1
    """Suggested, or written by us, and not answered."""
    CARRIED = 2
    """The owner's own keyword."""
    ACCEPTED = 3
    REJECTED = 4


class Suggestions:
    """A learner's verdicts, and the answers and keywords beside them, as (photos, labels) arrays.

    The page knows a photo by its key, which is its row in the source and so never changes.
    A label that the learner lacks, such as a keyword typed for one photo, only has answers. It gets
    suggestions once somebody chooses to teach it.
    """

    def __init__(self, learner: Learner) -> None:
        self.learner, self.photos = learner, list(learner.photos)
        self.keys = np.array([photo.row for photo in self.photos])
        self.rows = {key: row for row, key in enumerate(self.keys.tolist())}
        self.copies: dict[str, list[int]] = {}
        """The rows that have each identity."""
        for row, identity in enumerate(learner.ids):
            self.copies.setdefault(identity, []).append(row)

        self.vocabulary = learner.vocabulary
        self.answers = np.array(learner.answers, order="F")
        self.probabilities = np.zeros_like(self.answers, np.float32)
        self.chosen = np.zeros_like(self.answers, bool)
        self._stale = set(range(len(learner.labels)))
        self._counts: dict[int, Json] = {}
        self._estimates: dict[int, Estimate] = {}
        self._unlearned: dict[int, set[int]] = {}
        """For each label that the learner lacks, the rows whose answers it has yet to hear."""
        self._index_labels()

    @cached_property
    def texts(self) -> list[str]:
        """Each photo's name and tags, folded."""
        return ["\n".join(map(fold, (photo.name, *photo.tags))) for photo in self.photos]

    def row(self, key: int) -> int:
        if key not in self.rows:
            raise InputError("this photo has been moved or removed; start review again")
        return self.rows[key]

    def column(self, label: str) -> int:
        return self._columns[fold(label)]

    def columns_of(self, words: Iterable[str]) -> list[int]:
        return [self._columns[word] for word in map(fold, words) if word in self._columns]

    def add_labels(self, names: Iterable[str]) -> None:
        """Make room for answers to these labels, if they are new."""
        new = Vocabulary.of(name for name in distinct(names) if not self.columns_of([name])).terms
        if not new:
            return
        self._unlearned |= {len(self.labels) + place: set() for place in range(len(new))}
        self.vocabulary = Vocabulary(self.vocabulary.terms + new)
        more = [(0, 0), (0, len(new))]
        self.answers = np.pad(self.answers, more, constant_values=UNKNOWN)
        self.probabilities = np.pad(self.probabilities, more)
        self.chosen = np.pad(self.chosen, more)
        self._index_labels()

    def learn(self, label: str) -> None:
        """Have the learner suggest a label, if it does not yet."""
        column = self.column(label)
        if column in self._unlearned:
            self.learner.add_label(self.labels[column])
            for row in self._unlearned.pop(column):
                self.learner.answer(row, self.labels[column], VERDICTS[self.answers[row, column]])
            self._stale.add(column)

    def answer(self, key: int, label: str) -> bool | None:
        return VERDICTS[self.answers[self.row(key), self.column(label)]]

    def set_answer(self, row: int, label: str, is_yes: bool | None) -> None:
        column = self.column(label)
        if column in self._unlearned:
            self._unlearned[column].add(row)
        else:
            self.learner.answer(row, self.labels[column], is_yes)
        self.answers[row, column] = VALUES[is_yes]
        self._stale.update(self._families[column])

    def set_keywords(self, photos: list[Photo]) -> None:
        """Take the keywords from a later reading of the photos."""
        latest = {photo.path: photo for photo in photos}
        self.photos = [_with_keywords(x, latest.get(x.path, x)) for x in self.photos]
        self._mark_keywords()

    def update(self) -> None:
        """Score the labels that answers have touched; a large archive has no time for all."""
        for column in sorted(self._stale):
            if column in self._unlearned:
                self.probabilities[:, column] = self.answers[:, column] == YES
            else:
                self.probabilities[:, column] = self.learner.scores(self.labels[column])
                self.chosen[:, column] = self.learner.chosen_for(self.labels[column])
            self._counts.pop(column, None)
            self._estimates.pop(column, None)
        self._stale.clear()

    def states(self, rows: Index = _ALL, columns: Index = _ALL) -> np.ndarray:
        states = (self.chosen[rows, columns] | self.written[rows, columns]).astype(np.int8)
        states[self.carried[rows, columns]] = State.CARRIED
        states[self.answers[rows, columns] == YES] = State.ACCEPTED
        states[self.answers[rows, columns] == NO] = State.REJECTED
        return states

    def counts(self) -> list[Json]:
        """How many photos each label is open, accepted and rejected for."""
        for column, label in enumerate(self.labels):
            if column not in self._counts:
                tally = np.bincount(self.states(columns=column), minlength=len(State)).tolist()
                by_state = {state.name.lower(): tally[state] for state in State}
                is_learned = column not in self._unlearned
                self._counts[column] = {"name": label, "isLearned": is_learned, **by_state}
        return [self._counts[column] for column in range(len(self.labels))]

    def estimate(self, label: str) -> Estimate:
        if (column := self.column(label)) not in self._estimates:
            self._estimates[column] = self.learner.estimate(label)
        return self._estimates[column]

    def _index_labels(self) -> None:
        self.labels = self.vocabulary.names
        self._columns = {fold(label): column for column, label in enumerate(self.labels)}
        # An answer about a label also bears on its broader and narrower terms.
        lineage = implications(self.vocabulary)
        self._families = (lineage + lineage.T).tolil().rows
        self._mark_keywords()

    def _mark_keywords(self) -> None:
        meanings = self.vocabulary.meanings()
        self.carried = np.zeros(self.answers.shape, bool, "F")
        self.written = np.zeros(self.answers.shape, bool, "F")
        for row, photo in enumerate(self.photos):
            for word in (*photo.tags, *(photo.labels or ())):
                for label in meanings.get(fold(word), ()):
                    self.carried[row, self.column(label)] = True
            for column in self.columns_of(photo.added):
                self.written[row, column] = True
        self._counts.clear()


def _with_keywords(photo: Photo, later: Photo) -> Photo:
    """The key stays, although new photos may have moved this one's row in the source."""
    return later if later.row == photo.row else replace(later, row=photo.row)
