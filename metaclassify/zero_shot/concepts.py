"""A vocabulary's labels among the everyday subjects: which imply each label, and which rival it."""

from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np
from scipy import sparse

from metaclassify.collection.vocabulary import Vocabulary
from metaclassify.encoders import Backbone
from metaclassify.features.geometry import unit
from metaclassify.keywords.spelling import fold
from metaclassify.parallel import slices
from metaclassify.semantics.language import ENGLISH
from metaclassify.semantics.subjects import everyday_subjects
from metaclassify.semantics.tagsets import State
from metaclassify.semantics.text import name_vectors

# Cosines between centred text vectors.
_UNRELATED = 0.25
_RIVALRY = (0.3, 0.5)  # From hardly to fully, as "rose" and "lily" are to "tulip".
_SAME_MEANING = 0.8  # As "flowers" is to "flower".

_MAX_RIVALS = 32


@dataclass(frozen=True)
class Concepts:
    """The everyday subjects, followed by the labels."""

    vectors: np.ndarray
    """(concepts, width), less what all subjects share, and of unit length."""
    vagueness: np.ndarray
    """How near each concept is to the average subject, as a standard score among the subjects."""
    is_setting: np.ndarray
    """From 0 to 1, how far each label names a photo's setting and not its subject."""
    implies: sparse.csr_array
    """(concepts, labels): 1 where a photo of the concept shows the label."""
    rivals: sparse.csr_array
    """(labels, labels): from 0 to 1, how easily the row's label is mistaken for the column's."""

    @classmethod
    def of(cls, vocabulary: Vocabulary, encoder: Backbone, language: str) -> "Concepts":
        everyday = everyday_subjects()
        subjects = name_vectors(everyday.names, encoder)
        centre, first = subjects.mean(axis=0), len(subjects)
        vectors = np.vstack([subjects, _term_vectors(vocabulary, encoder, language)])
        closeness = vectors @ centre
        vagueness = (closeness - closeness[:first].mean()) / closeness[:first].std()
        vectors = unit(vectors - centre)

        cosines = vectors[first:] @ vectors[:first].T
        is_synonym = cosines >= _SAME_MEANING
        nearest_setting = np.where(is_synonym, 1, cosines)[:, everyday.settings].max(axis=1)
        is_setting = np.interp(nearest_setting, (_UNRELATED, 1), (0, 1))
        for label, name in enumerate(vocabulary.names if language == ENGLISH else ()):
            if (subject := everyday.rows.get(fold(name))) is not None:
                is_setting[label] = subject in everyday.settings
                is_synonym[label] = np.arange(first) == subject
        implies = _implications(vocabulary, is_synonym)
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
    def from_state(cls, state: State) -> "Concepts":
        return cls(**{name: _restored(value) for name, value in state.items()})


def _term_vectors(vocabulary: Vocabulary, encoder: Backbone, language: str) -> np.ndarray:
    """Each term's mean vector over its name and synonyms."""
    terms = vocabulary.terms
    words = [word for term in terms for word in (term.name, *term.synonyms)]
    vectors = name_vectors(words, encoder, language)
    firsts = np.cumsum([0, *(1 + len(term.synonyms) for term in terms[:-1])])
    return unit(np.add.reduceat(vectors, firsts))


def _implications(vocabulary: Vocabulary, is_synonym: np.ndarray) -> sparse.csr_array:
    """Join the vocabulary's hierarchy to the subjects', and follow both all the way up.

    ``is_synonym`` (labels, subjects) says where the two meet.
    """
    first = is_synonym.shape[1]
    places = {fold(name): place for place, name in enumerate(vocabulary.names, first)}
    pairs = [*everyday_subjects().implications, *((x, x) for x in range(first + len(places)))]
    for term in vocabulary.terms:
        pairs += [
            (places[fold(term.name)], places[x]) for x in map(fold, term.parents) if x in places
        ]
    for label, subject in np.argwhere(is_synonym):
        pairs += [(first + label, subject), (subject, first + label)]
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
