"""The truth: for each photo and label, yes, no or unknown. Training and evaluation share it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import sparse

from metaclassify.collection.answers import AnswerStore
from metaclassify.collection.identity import identify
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
    from_table: bool = True
    """Whether a table's labels and splits count. Annotating never looks at them."""


@dataclass(frozen=True)
class Truth:
    values: np.ndarray
    """(photos, labels) of `YES`, `NO` and `UNKNOWN`."""
    by_keywords: np.ndarray
    """Where only a photo's keywords speak: a term that is among them, or is missing from them."""
    by_answers: np.ndarray
    """Where a person has answered, or has deleted a keyword of ours."""

    def __getitem__(self, index: int | slice | np.ndarray | tuple) -> Truth:
        return Truth(self.values[index], self.by_keywords[index], self.by_answers[index])

    def __setitem__(self, index: np.ndarray, other: Truth) -> None:
        for name, matrix in vars(self).items():
            matrix[index] = getattr(other, name)

    def beside(self, other: Truth) -> Truth:
        """With the labels of ``other`` too."""
        return Truth(*(np.hstack([x, getattr(other, name)]) for name, x in vars(self).items()))

    @property
    def answers(self) -> np.ndarray:
        """The values that answers gave, and `UNKNOWN` elsewhere."""
        return np.where(self.by_answers, self.values, np.int8(UNKNOWN))

    @property
    def written(self) -> np.ndarray:
        """Where a term is among a photo's own keywords."""
        return np.asarray(self.by_keywords & (self.values == YES))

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

    An answer outranks a keyword, which outranks a labels cell. But a keyword of ours that the
    person accepted and later deleted is a no.
    """
    terms, shape = _Terms(vocabulary), (len(photos), len(vocabulary.terms))
    truth = Truth(np.full(shape, UNKNOWN, np.int8), np.zeros(shape, bool), np.zeros(shape, bool))
    if rule.from_table:
        _read_table(photos, terms, rule, answers or (), truth.values)
    for row, photo in enumerate(photos):
        if rule.from_keywords and not (rule.from_table and photo.split == "unlabelled"):
            _read_keywords(photo, terms, rule, truth.values[row], truth.by_keywords[row])
        if photo.deleted or (answers and answers[row]):
            _read_answers(photo, answers[row] if answers else {}, terms, truth[row])
    return truth


def read_answers(
    store: AnswerStore, photos: Sequence[Photo], ids: Iterable[str] | None = None
) -> list[Answers]:
    """Each photo's answers. The photos are identified unless their ``ids`` are given."""
    found: list[Answers] = [{}] * len(photos)
    if store.labels():
        identities = identify([photo.path for photo in photos]) if ids is None else ids
        for (row, label), is_yes in store.read(photos, list(map(str, identities))).items():
            found[row] = {**found[row], label: is_yes}
    return found


def implications(vocabulary: Vocabulary) -> sparse.csr_array:
    """(labels, labels): 1 where the row's label implies the column's, which includes itself."""
    terms = _Terms(vocabulary)
    pairs = {
        (row, x) for row, name in enumerate(vocabulary.names) for x in terms.with_parents([name])
    }
    return sparse.csr_array((np.ones(len(pairs), np.int16), tuple(zip(*pairs, strict=True))))


def _read_table(
    photos: Sequence[Photo],
    terms: _Terms,
    rule: LabelRule,
    answers: Sequence[Answers],
    values: np.ndarray,
) -> None:
    # A labels column says nothing against a label that only keywords or answers speak of.
    is_listed = np.full(values.shape[1], not rule.from_keywords)
    is_listed[terms.exactly({label for given in answers for label in given})] = False
    is_listed[terms.with_parents({label for x in photos for label in x.labels or ()})] = True
    noes = np.where(is_listed, np.int8(NO), np.int8(UNKNOWN))
    for photo, line in zip(photos, values, strict=True):
        if photo.split == "unlabelled":
            continue
        if photo.absent is not None:
            line[terms.exactly(photo.absent)] = NO
        elif photo.labels or (photo.labels is not None and not rule.empty_is_unknown):
            line[:] = noes
        if photo.labels:
            line[terms.with_parents(photo.labels)] = YES


def _read_answers(photo: Photo, given: Answers, terms: _Terms, truth: Truth) -> None:
    yeses, noes = ([x for x in given if given[x] == is_yes] for is_yes in (True, False))
    deleted = set(terms.exactly(photo.deleted)).difference(terms.exactly(photo.tags))
    for columns, value in (
        (terms.with_children(noes), NO),
        (terms.with_parents(yeses), YES),
        ([*terms.exactly(noes), *deleted], NO),
    ):
        truth.values[columns] = value
        truth.by_keywords[columns], truth.by_answers[columns] = False, True


def _read_keywords(
    photo: Photo, terms: _Terms, rule: LabelRule, values: np.ndarray, by_keywords: np.ndarray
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
