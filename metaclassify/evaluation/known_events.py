"""Scoring photos of known events as ``annotate`` does, with the help of their events' labels."""

from functools import partial

import numpy as np

from metaclassify.classifier.source_scores import name_scores
from metaclassify.classifier.trained import Classifier
from metaclassify.collection import Collection
from metaclassify.collection.context import without_class_folders
from metaclassify.collection.labels import NO, UNKNOWN, YES
from metaclassify.evaluation.selection import Selection
from metaclassify.neighbours.context import ContextNeighbours
from metaclassify.semantics.tagsets import places_in


def context_shifts(
    classifier: Classifier, selection: Selection, collection: Collection, matrix: np.ndarray | None
) -> np.ndarray | float:
    """What to add to the selected photos' logits. Only labels that the model learned count."""
    if not (classifier.featurizer.reads_context and selection.is_of_known_event.any()):
        return 0.0
    scored = selection.photoset.seeds
    collection = without_class_folders(collection, classifier.vocabulary.words())
    photos, photoset, _ = classifier.featurize(collection, matrix)
    pool, terms = classifier.pool_for(photoset, None), classifier.vocabulary.terms
    logits = classifier.own_logits(photoset, pool)
    known = classifier.bank.truth_of(photoset.seeds)
    known[np.isin(photoset.seeds, scored)] = UNKNOWN
    if classifier.rule.from_keywords:  # A keyword that was left out is not a no.
        known[known == NO] = UNKNOWN

    seeds, firsts = np.unique(photoset.seeds, return_index=True)
    rows, shifts = firsts[places_in(seeds, scored)], []
    context = ContextNeighbours(photos, photoset.features)
    for term, own, truth in zip(terms, logits.T, known.T, strict=True):
        names = partial(name_scores, term, classifier.featurizer.backbone, photoset.features)
        shifts.append(context.effect(truth == YES, truth == NO, own, names).shift[rows])
    return np.column_stack(shifts)
