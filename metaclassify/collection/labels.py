"""The truth: for each photo and label, yes, no or unknown. Training and evaluation share it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from metaclassify.collection.photos import Photo
from metaclassify.collection.vocabulary import Vocabulary
from metaclassify.keywords.spelling import fold

YES, NO, UNKNOWN = 1, 0, -1

Answers = Mapping[str, bool]
"""One photo's answers, by label."""


@dataclass(frozen=True)
class LabelRule:
    """What counts as an example. A model saves its rule, so that evaluation follows it too."""

    from_keywords: bool = False
    """Whether a label among a photo's own keywords is a yes."""
    only_with_term: bool = False
    """Whether a photo with one term has been reviewed for all, and one with none not at all."""
    train_on_added: bool = False
    """Whether the keywords that ``apply`` wrote count as the photo's own."""
    empty_is_unknown: bool = False
    """Whether an empty labels cell says nothing, rather than that no label applies."""


@dataclass(frozen=True)
class Truth:
    values: np.ndarray
    """(photos, labels) of `YES`, `NO` and `UNKNOWN`."""
    by_keywords: np.ndarray
    """Where only a photo's keywords speak: a term that is among them, or is missing from them."""

    def __getitem__(self, index: slice | np.ndarray | tuple) -> "Truth":
        return Truth(self.values[index], self.by_keywords[index])

    @property
    def unwritten(self) -> np.ndarray:
        """Where a photo has keywords, but not this one. That may be a no, or an omission."""
        return np.asarray(self.by_keywords & (self.values == UNKNOWN))

    def closed_world(self) -> np.ndarray:
        """The values if keywording were complete, so that every unwritten keyword were a no."""
        return np.where(self.unwritten, np.int8(NO), self.values)


def truth_of(
    photos: Sequence[Photo],
    vocabulary: Vocabulary,
    rule: LabelRule = LabelRule(),
    answers: Sequence[Answers] | None = None,
) -> Truth:
    """What the source says of each photo and term; ``answers`` has an entry for each photo.

    An answer outranks a keyword or a labels cell, which outrank a keyword that was deleted.
    """
    terms = _Terms(vocabulary)
    values = np.full((len(photos), len(vocabulary.terms)), UNKNOWN, np.int8)
    by_keywords = np.zeros(values.shape, bool)
    # A labels column says nothing against a term that only the keywords use.
    listed: slice | list[int] = slice(None)
    if rule.from_keywords:
        listed = terms.with_parents({label for photo in photos for label in photo.labels or ()})

    for row, photo in enumerate(photos):
        if photo.split == "unlabelled":
            continue
        line = values[row]
        if photo.deleted:
            line[terms.exactly(photo.deleted)] = NO
        if photo.absent is not None:
            line[terms.exactly(photo.absent)] = NO
        elif photo.labels or (photo.labels is not None and not rule.empty_is_unknown):
            line[listed] = NO
        if photo.labels:
            line[terms.with_parents(photo.labels)] = YES
        if rule.from_keywords:
            _read_keywords(photo, terms, rule, line, by_keywords[row])

    for row, given in enumerate(answers or ()):
        if given:
            yeses, noes = ([x for x in given if given[x] == is_yes] for is_yes in (True, False))
            for columns, value in (
                (terms.with_children(noes), NO),
                (terms.with_parents(yeses), YES),
                (terms.exactly(noes), NO),
            ):
                values[row, columns], by_keywords[row, columns] = value, False
    return Truth(values, by_keywords)


def _read_keywords(
    photo: Photo, terms: "_Terms", rule: LabelRule, values: np.ndarray, by_keywords: np.ndarray
) -> None:
    keywords = photo.tags + photo.added if rule.train_on_added else photo.tags
    written = terms.with_parents(keywords)
    if not (written if rule.only_with_term else keywords):
        return
    unsaid = values == UNKNOWN
    # A suggestion of ours that nobody looked at is neither a yes nor an omission.
    unsaid[list({*terms.with_parents(photo.added)} - {*written})] = False
    if rule.only_with_term:
        values[unsaid] = NO
    else:
        by_keywords[:] = unsaid
    values[written] = YES


class _Terms:
    """From words, in any spelling or as synonyms, to the vocabulary's columns."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        columns = {name: column for column, name in enumerate(vocabulary.names)}
        self._fold = cache(fold)
        self._upward = {
            word: [columns[name] for name in names] for word, names in vocabulary.meanings().items()
        }
        self._exact: dict[str, list[int]] = {}
        self._downward: dict[str, list[int]] = {}
        for column, term in enumerate(vocabulary.terms):
            for word in (term.name, *term.synonyms):
                self._exact.setdefault(fold(word), []).append(column)
            for word in (term.name, *term.synonyms, *term.parents):
                self._downward.setdefault(fold(word), []).append(column)

    def exactly(self, words: Iterable[str]) -> list[int]:
        return self._columns(words, self._exact)

    def with_parents(self, words: Iterable[str]) -> list[int]:
        return self._columns(words, self._upward)

    def with_children(self, words: Iterable[str]) -> list[int]:
        return self._columns(words, self._downward)

    def _columns(self, words: Iterable[str], table: Mapping[str, list[int]]) -> list[int]:
        return [column for word in words for column in table.get(self._fold(word), ())]
