"""The truth as a matrix, and the labels that have too little of it."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from metaclassify.collection import Photo
from metaclassify.collection.vocabulary import Vocabulary
from metaclassify.keywords.spelling import fold
from metaclassify.progress import log

LEAST_EXAMPLES = 3


def truth_of(photos: Sequence[Photo], labels: Sequence[str]) -> np.ndarray:
    """(photos, labels) booleans; a label that is not listed is passed over."""
    columns = {fold(label): column for column, label in enumerate(labels)}
    truth = np.zeros((len(photos), len(labels) + 1), bool)
    for row, photo in enumerate(photos):
        for label in photo.labels or ():
            truth[row, columns.get(fold(label), -1)] = True
    return truth[:, :-1]


def without_test_only(
    vocabulary: Vocabulary, truth: np.ndarray, splits: np.ndarray
) -> tuple[Vocabulary, np.ndarray]:
    """Not even the list of labels may depend on the test photos."""
    kept = truth[splits != "test"].any(axis=0)
    if not kept.all():
        names = np.array(vocabulary.names, object)
        log.warning("Left out, as only test photos have them: %s", ", ".join(names[~kept]))
    return Vocabulary(tuple(compress(vocabulary.terms, kept))), truth[:, kept]


def too_rare(vocabulary: Vocabulary, truth: np.ndarray, falls_back: bool) -> list[int]:
    counts = truth.sum(axis=0)
    rare = np.flatnonzero(counts < LEAST_EXAMPLES).tolist()
    if rare:
        fate = "are scored by their names" if falls_back else "will be learned badly"
        listed = ", ".join(f"{vocabulary.terms[label].name} ({counts[label]})" for label in rare)
        log.warning("Labels with under %d training examples %s: %s", LEAST_EXAMPLES, fate, listed)
    return rare if falls_back else []
