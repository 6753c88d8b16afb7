"""What is behind a score: the photo is scored again without each tag, and each neighbour."""

from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.special import expit

from metaclassify.classifier.prediction import Neighbour, Reason
from metaclassify.classifier.source_scores import SourceScores
from metaclassify.collection.identity import whereabouts
from metaclassify.collection.labels import YES
from metaclassify.neighbours.photoset import PhotoSet
from metaclassify.neighbours.ranking import EMPTY
from metaclassify.parallel import slices

REASONS_SHOWN = 3
_LISTED_WITH_NO_MODEL = 6
_LEAST_EFFECT = 0.001
_BATCH_SIZE = 128


class Explainer:
    """For some rows of a source."""

    def __init__(self, scores: SourceScores, rows: np.ndarray) -> None:
        self._scores, self._rows, self._pool = scores, rows, scores.pool

    def neighbours(self) -> list[list[Neighbour]]:
        photos, others = self._photos, self._pool.photos
        matches, similarities = (x[self._rows] for x in self._scores.matches)
        if self._scores.bank is None and len(others) > 1:
            matches, similarities = self._pool.nearest(photos, "id", _LISTED_WITH_NO_MODEL)
        rows = np.unique(matches[matches != EMPTY])
        ids = [id_.decode() for id_ in others.ids[rows]]
        paths, labels = whereabouts(ids), self._labels_of(others.seeds[rows])
        hashes = [set(others.tags.hashes[others.tags.columns(row)].tolist()) for row in rows]
        own_hashes, words = photos.tags.hashes.tolist(), photos.tags.spellings

        def neighbour(columns: list[int], place: int, similarity: float) -> Neighbour:
            shared = tuple(sorted(words[c] for c in columns if own_hashes[c] in hashes[place]))
            return Neighbour(ids[place], similarity, labels[place], shared, paths.get(ids[place]))

        places, counts = np.searchsorted(rows, matches).tolist(), (matches != EMPTY).sum(axis=1)
        return [
            [
                neighbour(photos.tags.columns(row).tolist(), place, similarity)
                for place, similarity in zip(
                    places[row], similarities[row, :count].tolist(), strict=False
                )
            ]
            for row, count in enumerate(counts)
        ]

    def reasons(
        self, logits: np.ndarray, near: list[list[Neighbour]], chosen: np.ndarray
    ) -> list[dict[int, Reason]]:
        """For each photo, a reason by the column of each label that is ``chosen``."""
        reasons: list[dict[int, Reason]] = [{} for _ in self._rows]
        words, wanted = self._photos.tags.spellings, np.flatnonzero(chosen.any(axis=1))
        for part in slices(len(wanted), _BATCH_SIZE):
            places = wanted[part]
            some, used = self._photos.take(places), self._scores.matches.rows[self._rows[places]]
            whole = self._scores.score(some)
            by_tag = self._losses(*self._without_each_tag(some), whole, logits[places])
            by_neighbour = self._losses(*self._without_each(some, used), whole, logits[places])
            for place, of_tags, of_near in zip(places, by_tag, by_neighbour, strict=True):
                tags = [words[column] for column in self._photos.tags.columns(place)]
                for column in np.flatnonzero(chosen[place]).tolist():
                    reasons[place][column] = Reason(
                        _strongest(tags, of_tags[:, column]),
                        _strongest(near[place], of_near[:, column]),
                    )
        return reasons

    @cached_property
    def _photos(self) -> PhotoSet:
        return self._scores.source.photoset.take(self._rows)

    def _labels_of(self, seeds: np.ndarray) -> list[tuple[str, ...]]:
        if self._scores.bank is None:
            return [()] * len(seeds)
        names, truth = self._scores.vocabulary.names, self._scores.bank.truth_of(seeds)
        return [tuple(names[column] for column in np.flatnonzero(row == YES)) for row in truth]

    def _losses(
        self, variants: PhotoSet, owners: np.ndarray, whole: np.ndarray, final: np.ndarray
    ) -> list[np.ndarray]:
        """For each photo, the (variants, labels) probability that its ``final`` logits lose."""
        changes = self._scores.score(variants) - whole[owners] if len(variants) else whole[:0]
        losses = expit(final[owners]) - expit(final[owners] + changes)
        return np.split(losses, np.searchsorted(owners, np.arange(1, len(whole))))

    def _without_each_tag(self, photos: PhotoSet) -> tuple[PhotoSet, np.ndarray]:
        matrix = photos.tags.matrix
        owners = np.repeat(np.arange(len(photos)), photos.tags.sizes)
        lost = sparse.csr_array(
            (matrix.data, matrix.indices, np.arange(matrix.nnz + 1)), (matrix.nnz, matrix.shape[1])
        )
        tags = replace(photos.tags, matrix=matrix[owners] - lost)
        variants = photos.take(owners).retagged(tags)
        return self._scores.featurizer.with_vectors(variants), owners

    def _without_each(self, photos: PhotoSet, matches: np.ndarray) -> tuple[PhotoSet, np.ndarray]:
        owners, places = np.nonzero(matches != EMPTY)
        excluded = self._pool.photos.seeds[matches[owners, places]]
        return replace(photos.take(owners), excluded=excluded), owners


def _strongest[Cause](causes: list[Cause], effects: np.ndarray) -> tuple[tuple[Cause, float], ...]:
    order = np.argsort(-effects, kind="stable")[:REASONS_SHOWN]
    return tuple((causes[i], float(effects[i])) for i in order if effects[i] >= _LEAST_EFFECT)
