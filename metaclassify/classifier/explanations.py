"""What is behind a score: the photo is scored again without each tag, and each neighbour."""

from dataclasses import replace
from typing import NamedTuple, Protocol, TypeVar

import numpy as np
from scipy import sparse

from metaclassify.classifier.prediction import Neighbour, Reason
from metaclassify.collection.identity import whereabouts
from metaclassify.featurizer import Featurizer
from metaclassify.neighbours.photoset import PhotoSet
from metaclassify.neighbours.pool import Pool
from metaclassify.neighbours.ranking import EMPTY, Matches
from metaclassify.parallel import slices

REASONS_SHOWN = 3
_LEAST_EFFECT = 0.001
_BATCH_SIZE = 128

Cause = TypeVar("Cause")


class Scored(NamedTuple):
    probabilities: np.ndarray
    matches: Matches
    """The neighbours that were used, as rows of the pool."""


class Model(Protocol):
    featurizer: Featurizer

    @property
    def labels(self) -> list[str]: ...

    def score(self, photos: PhotoSet, pool: Pool) -> Scored: ...

    def neighbour_labels(self, photos: PhotoSet, rows: np.ndarray) -> list[tuple[str, ...]]: ...


class Explainer:
    def __init__(self, model: Model, pool: Pool) -> None:
        self.model, self.pool = model, pool

    def neighbours(self, photos: PhotoSet, scored: Scored) -> list[list[Neighbour]]:
        others, (matches, similarities) = self.pool.photos, scored.matches
        rows = np.unique(matches[matches != EMPTY])
        ids = [id_.decode() for id_ in others.ids[rows]]
        paths, labels = whereabouts(ids), self.model.neighbour_labels(others, rows)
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
        self, photos: PhotoSet, scored: Scored, near: list[list[Neighbour]], chosen: np.ndarray
    ) -> list[dict[str, Reason]]:
        reasons: list[dict[str, Reason]] = [{} for _ in range(len(photos))]
        labels, words, wanted = (
            self.model.labels,
            photos.tags.spellings,
            np.flatnonzero(chosen.any(axis=1)),
        )
        for part in slices(len(wanted), _BATCH_SIZE):
            rows = wanted[part]
            some = photos.take(rows)
            without_tags = self._scores(*self._without_each_tag(some), len(rows))
            without_near = self._scores(
                *self._without_each(some, scored.matches.rows[rows]), len(rows)
            )
            for row, lacking_tag, lacking_near in zip(
                rows, without_tags, without_near, strict=True
            ):
                tags = [words[column] for column in photos.tags.columns(row)]
                for column in np.flatnonzero(chosen[row]):
                    score = scored.probabilities[row, column]
                    reasons[row][labels[column]] = Reason(
                        _strongest(tags, score - lacking_tag[:, column]),
                        _strongest(near[row], score - lacking_near[:, column]),
                    )
        return reasons

    def _scores(self, variants: PhotoSet, owners: np.ndarray, count: int) -> list[np.ndarray]:
        """The (variants, labels) probabilities of each of ``count`` photos."""
        scores = np.zeros((0, len(self.model.labels)))
        if len(variants):
            scores = self.model.score(variants, self.pool).probabilities
        return np.split(scores, np.searchsorted(owners, np.arange(1, count)))

    def _without_each_tag(self, photos: PhotoSet) -> tuple[PhotoSet, np.ndarray]:
        matrix = photos.tags.matrix
        owners = np.repeat(np.arange(len(photos)), photos.tags.sizes)
        lost = sparse.csr_array(
            (matrix.data, matrix.indices, np.arange(matrix.nnz + 1)), (matrix.nnz, matrix.shape[1])
        )
        tags = replace(photos.tags, matrix=matrix[owners] - lost)
        variants = photos.take(owners).retagged(tags)
        return self.model.featurizer.with_vectors(variants), owners

    def _without_each(self, photos: PhotoSet, matches: np.ndarray) -> tuple[PhotoSet, np.ndarray]:
        owners, places = np.nonzero(matches != EMPTY)
        excluded = self.pool.photos.seeds[matches[owners, places]]
        return replace(photos.take(owners), excluded=excluded), owners


def _strongest(causes: list[Cause], effects: np.ndarray) -> tuple[tuple[Cause, float], ...]:
    order = np.argsort(-effects, kind="stable")[:REASONS_SHOWN]
    return tuple((causes[i], float(effects[i])) for i in order if effects[i] >= _LEAST_EFFECT)
