"""A source's logits, corrected by its answers and by what its events share."""

from functools import cached_property, partial

import numpy as np

from metaclassify.classifier.source_scores import BATCH_SIZE, SourceScores, name_scores
from metaclassify.collection.labels import NO, YES
from metaclassify.methods.fusion.active_learning import fit_answers, shifts_of, threshold_after
from metaclassify.methods.fusion.linear import ImageScaler
from metaclassify.neighbours.context import ContextEffect, ContextNeighbours
from metaclassify.parallel import slices

_MAX_CACHED_BYTES = 2**30 + 2**28


class CorrectedScores:
    """Note what has changed in `changed_rows` and `stale_labels`; it is refitted when next read."""

    def __init__(self, scores: SourceScores) -> None:
        self._scores, self._photoset = scores, scores.source.photoset
        self.calibration = scores.calibration
        self.answer_counts: dict[int, int] = {}
        self.changed_rows: set[int] = set()
        self.stale_labels = set(range(len(scores.vocabulary.terms)))
        self._shifts: dict[int, np.ndarray] = {}
        self._context_effects: dict[int, ContextEffect] = {}
        self._image_batches: dict[int, np.ndarray] = {}

    def logits(self, rows: np.ndarray | slice, columns: slice) -> np.ndarray:
        self.refit()
        logits = np.array(self._scores.logits[rows, columns])
        for place, column in enumerate(range(len(self._scores.vocabulary.terms))[columns]):
            if column in self._shifts:
                logits[:, place] += self._shifts[column][rows]
        return logits

    def context_reason(self, row: int, column: int) -> str | None:
        reason = column in self._context_effects and self._context_effects[column].reason(row)
        if not reason:
            return None
        names = (self._scores.source.photos[other].name for other in reason.rows)
        return f"{reason.text}: {', '.join(names)}"

    def warm_up(self) -> None:
        for part in slices(len(self._photoset), BATCH_SIZE):
            self._image(part)
        self.refit()

    def refit(self) -> None:
        """Learn again the labels that are stale, or whose answers have changed."""
        if self.changed_rows:
            rows, self.changed_rows = np.array(sorted(self.changed_rows)), set()
            self.stale_labels.update(self._scores.read_answers_again(rows))
        stale, self.stale_labels = sorted(self.stale_labels), set()
        if not stale:
            return
        for column in stale:
            self._shifts.pop(column, None)
            self.answer_counts[column] = int(self._scores.truth.by_answers[:, column].sum())
        counts = np.array(
            [self.answer_counts[column] for column in range(len(self._scores.vocabulary.terms))]
        )
        self.calibration = self._scores.calibration.with_estimated(threshold_after(counts))
        self._learn_answers([column for column in stale if self._scores.has_new_answers(column)])
        if self._context:
            for column in stale:
                self._learn_context(column)

    def _learn_answers(self, columns: list[int]) -> None:
        if not columns:
            return
        photoset, corrections = self._photoset, []
        for column in columns:
            truth = self._scores.truth[:, column]
            rows = np.flatnonzero(truth.by_answers)
            known = self._scores.logits[rows, column], truth.values[rows] == YES
            image = self._scaler(photoset, rows)
            corrections.append(
                fit_answers(*known, photoset.seeds[rows], image, np.arange(len(rows)))
            )
        shifts = np.concatenate(
            [
                shifts_of(corrections, self._scores.logits[part, columns], self._image(part))
                for part in slices(len(photoset), BATCH_SIZE)
            ]
        )
        self._shifts.update(zip(columns, shifts.T, strict=True))

    def _learn_context(self, column: int) -> None:
        truth, known = self._scores.truth[:, column], self._scores.known(column)
        if (is_yes := known == YES).any():
            # An answered photo's own shift has seen its answer, so context is judged without it.
            shift = self._shifts.get(column, 0)
            logits = self._scores.logits[:, column] + shift * ~truth.by_answers
            term, backbone = self._scores.vocabulary.terms[column], self._scores.featurizer.backbone
            names = partial(name_scores, term, backbone, self._photoset.features)
            effect = self._context.effect(is_yes, known == NO, logits, names)
            if effect.shift.any():
                self._shifts[column], self._context_effects[column] = shift + effect.shift, effect
                return
        self._context_effects.pop(column, None)

    def _image(self, part: slice) -> np.ndarray:
        """Standardising the features takes ten times as long as a correction does."""
        if (image := self._image_batches.get(part.start)) is None:
            image = self._scaler(self._photoset, part)
            if 4 * part.stop * image.shape[1] <= _MAX_CACHED_BYTES:
                self._image_batches[part.start] = image
        return image

    @cached_property
    def _scaler(self) -> ImageScaler:
        return ImageScaler.of(self._photoset, np.argsort(self._photoset.seeds, kind="stable"))

    @cached_property
    def _context(self) -> ContextNeighbours:
        photos = self._scores.source.photos if self._scores.featurizer.reads_context else []
        return ContextNeighbours(photos, self._photoset.features)
