"""A vocabulary's labels among the everyday subjects: which imply each label, and which rival it."""

from dataclasses import dataclass, fields
from functools import cached_property
from itertools import compress

import numpy as np
from scipy import sparse

from metaclassify.collection.vocabulary import Vocabulary
from metaclassify.encoders import Backbone
from metaclassify.errors import some_of
from metaclassify.features.geometry import unit
from metaclassify.keywords.spelling import fold
from metaclassify.parallel import slices
from metaclassify.progress import log
from metaclassify.semantics.language import ENGLISH
from metaclassify.semantics.subjects import everyday_subjects, general_vocabulary
from metaclassify.semantics.tagsets import State
from metaclassify.semantics.text import name_vectors

# Cosines between centred text vectors.
_UNRELATED = 0.25
_RIVALRY = (0.3, 0.5)  # From hardly to fully, as "rose" and "lily" are to "tulip".
_SAME_MEANING = 0.8  # As "flowers" is to "flower".
_TRANSLATION = 0.68  # The same across two towers, whose vectors agree less.
_PREFERENCE_FOR_TERMS = 0.05

_UNKNOWN = 0.45  # The clarity below which the tower does not know a word.
_NONE = -1
_MAX_RIVALS = 32


@dataclass(frozen=True)
class Concepts:
    """The everyday subjects, followed by the labels."""

    vectors: np.ndarray
    """(concepts, width), less what all subjects share; of unit length, but for unknown names."""
    vagueness: np.ndarray
    """How near each concept is to the average subject, as a standard score among the subjects."""
    is_setting: np.ndarray
    """From 0 to 1, how far each label names a photo's setting and not its subject."""
    implies: sparse.csr_array
    """(concepts, labels): 1 where a photo of the concept shows the label."""
    rivals: sparse.csr_array
    """(labels, labels): from 0 to 1, how easily the row's label is mistaken for the column's."""

    @classmethod
    def of(cls, vocabulary: Vocabulary, encoder: Backbone, language: str) -> Concepts:
        everyday = everyday_subjects()
        words, first = name_vectors(list(everyday.rows), encoder), len(everyday.names)
        subjects = words[:first]
        centre = subjects.mean(axis=0)
        vectors = np.vstack([subjects, _term_vectors(vocabulary, encoder, language, subjects)])
        closeness = vectors @ centre
        vagueness = (closeness - closeness[:first].mean()) / closeness[:first].std()
        clarity = _clarity(vectors[first:], subjects)
        vectors = unit(vectors - centre)

        cosines = vectors[first:] @ unit(words - centre).T
        meanings = _meanings(vocabulary, cosines, language)
        is_setting = np.where(
            meanings == _NONE,
            np.interp(cosines[:, everyday.settings].max(axis=1), (_UNRELATED, 1), (0, 1)),
            np.isin(meanings, everyday.settings),
        )
        clarity[meanings != _NONE] = 1
        vectors[first:] *= clarity[:, None]
        _warn_of_unknown(list(compress(vocabulary.names, clarity < _UNKNOWN)))

        implies = _implications(vocabulary, meanings)
        rivals = _rivals(vectors[first:], implies[first:], is_setting)
        return cls(vectors.astype(np.float16), vagueness, is_setting, implies, rivals)

    @property
    def subjects(self) -> slice:
        return slice(0, len(self.vectors) - len(self.is_setting))

    @property
    def labels(self) -> slice:
        return slice(self.subjects.stop, len(self.vectors))

    @cached_property
    def directions(self) -> np.ndarray:
        return self.vectors.astype(np.float32)

    def matches(self, features: np.ndarray) -> np.ndarray:
        """(photos, concepts) cosines, as standard scores among each photo's own to the subjects.

        Some photos match every text fairly well, and each backbone has its own scale.
        """
        cosines = unit(features) @ self.directions.T
        usual = cosines[:, self.subjects]
        spread = usual.std(axis=1, keepdims=True) + 1e-9
        return np.asarray((cosines - usual.mean(axis=1, keepdims=True)) / spread)

    def state(self) -> State:
        return {field.name: _stored(getattr(self, field.name)) for field in fields(self)}

    @classmethod
    def from_state(cls, state: State) -> Concepts:
        return cls(**{name: _restored(value) for name, value in state.items()})


def _term_vectors(
    vocabulary: Vocabulary, encoder: Backbone, language: str, subjects: np.ndarray
) -> np.ndarray:
    """Each term's mean vector over its name and synonyms, or over those that the tower knows."""
    terms = vocabulary.terms
    words = [word for term in terms for word in (term.name, *term.synonyms)]
    vectors = name_vectors(words, encoder, language)
    vectors[_clarity(vectors, subjects) < _UNKNOWN] *= 1e-3
    firsts = np.cumsum([0, *(1 + len(term.synonyms) for term in terms[:-1])])
    return unit(np.add.reduceat(vectors, firsts))


def _clarity(vectors: np.ndarray, subjects: np.ndarray) -> np.ndarray:
    """From 0 to 1. An unknown word lies amid all words, where its direction means nothing."""
    own, usual = (np.linalg.norm(x - subjects.mean(axis=0), axis=1) for x in (vectors, subjects))
    return np.asarray(np.minimum(own / np.quantile(usual, 0.1), 1) ** 2)


def _warn_of_unknown(names: list[str]) -> None:
    if names:
        some = some_of(names, shown=3)
        log.warning(f"The text model does not know {some}; add an English synonym or examples.")


def _meanings(vocabulary: Vocabulary, cosines: np.ndarray, language: str) -> np.ndarray:
    """For each label, the subject that it is a word for, if there is one.

    ``cosines`` compares the labels with each name and synonym of a subject.
    """
    rows = everyday_subjects().rows
    subjects, best = np.array(list(rows.values())), cosines.max(axis=1)
    if language == ENGLISH:
        nearest = np.where(best >= _SAME_MEANING, subjects[cosines.argmax(axis=1)], _NONE)
        pairs = zip(vocabulary.names, nearest, strict=True)
        return np.array([rows.get(fold(name), subject) for name, subject in pairs])
    # A translation falls between such near words as "sunset" and "sunrise". Users mean the term.
    preferred = cosines + _PREFERENCE_FOR_TERMS * (subjects < len(general_vocabulary().terms))
    nearest = subjects[preferred.argmax(axis=1)]
    # The tower reads many kinds of bird as just "bird". Only the closest name can mean that.
    closest = np.full(len(subjects), _TRANSLATION, best.dtype)
    np.maximum.at(closest, nearest, best)
    return np.where(best >= closest[nearest], nearest, _NONE)


def _implications(vocabulary: Vocabulary, meanings: np.ndarray) -> sparse.csr_array:
    """Join the vocabulary's hierarchy to the subjects', and follow both all the way up."""
    everyday = everyday_subjects()
    first = len(everyday.names)
    places = {fold(name): place for place, name in enumerate(vocabulary.names, first)}
    pairs = [*everyday.implications, *((x, x) for x in range(first + len(places)))]
    for place, (term, subject) in enumerate(zip(vocabulary.terms, meanings, strict=True), first):
        pairs += [(place, places[x]) for x in map(fold, term.parents) if x in places]
        if subject != _NONE:
            pairs += [(place, subject), (subject, place)]
    graph = sparse.csr_array((np.ones(len(pairs), bool), tuple(np.transpose(pairs))))
    while (further := graph @ graph).nnz > graph.nnz:
        graph = further
    return graph[:, first:].astype(np.float32)


def _rivals(
    labels: np.ndarray, implies: sparse.csr_array, is_setting: np.ndarray
) -> sparse.csr_array:
    """Each label's closest others, but for those that it implies or that imply it.

    Settings hardly compete, since a photo has room for several.
    """
    related, blocks = (implies + implies.T).tocsr(), []
    for part in slices(len(labels), 512):
        cosines = labels[part] @ labels.T
        cosines[related[part].nonzero()] = 0
        if len(labels) > _MAX_RIVALS:
            cosines[cosines < np.partition(cosines, -_MAX_RIVALS)[:, -_MAX_RIVALS, None]] = 0
        weights = np.interp(cosines, _RIVALRY, (0, 1)) * np.outer(
            1 - is_setting[part], 1 - is_setting
        )
        blocks.append(sparse.csr_array(weights, dtype=np.float32))
    return sparse.vstack(blocks).T.tocsr()


def _stored(array: np.ndarray | sparse.csr_array) -> np.ndarray | State:
    if isinstance(array, np.ndarray):
        return array
    parts = {"values": array.data, "columns": array.indices, "starts": array.indptr}
    return parts | {"shape": list(array.shape)}


def _restored(state: np.ndarray | State) -> np.ndarray | sparse.csr_array:
    if isinstance(state, np.ndarray):
        return state
    parts = state["values"], state["columns"], state["starts"]
    return sparse.csr_array(parts, tuple(state["shape"]))
