"""A classifier at work on one source, where it learns from keywords and answers as they come."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy.special import expit, logit

from metaclassify.classifier.corrections import CorrectedScores
from metaclassify.classifier.explanations import Explainer
from metaclassify.classifier.prediction import Prediction, Reason
from metaclassify.classifier.source_scores import BATCH_SIZE, SourceScores
from metaclassify.collection import Collection, Photo
from metaclassify.collection.answer_table import questions_csv
from metaclassify.collection.answers import Answer, AnswerStore
from metaclassify.collection.labels import NO, YES, truth_of
from metaclassify.collection.vocabulary import Vocabulary
from metaclassify.encoders import Backbone
from metaclassify.errors import Problem, SettingsError, quoted, some_of
from metaclassify.keywords.spelling import fold
from metaclassify.methods.fusion.active_learning import (
    Estimate,
    estimate,
    most_uncertain,
)
from metaclassify.parallel import slices
from metaclassify.storage import Output, StrPath
from metaclassify.training.calibration import Choice


class Learner:
    """The labels of one source's photos, which improve with each answer.

    Get one from ``classifier.learner(source)``. Answers stay in memory until
    :meth:`save_answers`. A photo is named by its row: its place in :attr:`photos`. Unlike a
    classifier, a learner serves one thread at a time.
    """

    def __init__(self, scores: SourceScores, collection: Collection, store: AnswerStore) -> None:
        self._collection, self._store = collection, store
        self._unsaved: dict[tuple[int, str], bool | None] = {}
        self._scores, self._answers = scores, scores.answers
        self._corrected = CorrectedScores(scores)

    @property
    def photos(self) -> list[Photo]:
        """The photos that could be read, in the source's order."""
        return self._scores.source.photos

    @cached_property
    def ids(self) -> list[str]:
        """Each photo's identity."""
        return [identity.decode() for identity in self._scores.source.photoset.ids]

    @property
    def features(self) -> np.ndarray:
        """The backbone's features, with a row for each photo."""
        return self._scores.source.photoset.features

    @property
    def backbone(self) -> Backbone | None:
        """The network that gave the features, unless they were precomputed."""
        return self._scores.featurizer.backbone

    @property
    def has_words(self) -> bool:
        """Whether any photo has a tag, a caption or another word among the inputs."""
        return bool(self._scores.source.photoset.tags.matrix.nnz)

    @property
    def problems(self) -> list[Problem]:
        """The files that were passed over, and why."""
        return self._scores.source.problems

    @property
    def vocabulary(self) -> Vocabulary:
        """The labels, with their parents and synonyms."""
        return self._scores.vocabulary

    @property
    def labels(self) -> list[str]:
        """The labels' names, in the order of the columns of every array here."""
        return self.vocabulary.names

    @property
    def probabilities(self) -> np.ndarray:
        """(photos, labels) scores. An answer makes its score 0 or 1."""
        return self._probabilities(slice(None), slice(None)).astype(np.float32)

    @property
    def chosen(self) -> np.ndarray:
        """(photos, labels): which labels each photo gets."""
        return self._choose(slice(None), self._probabilities(slice(None), slice(None)), Choice())

    @property
    def answers(self) -> np.ndarray:
        """(photos, labels): 1 for a yes, 0 for a no, and -1 where nobody has answered."""
        self._corrected.refit()
        return self._scores.truth.answers

    @property
    def carried(self) -> np.ndarray:
        """(photos, labels): which labels are among each photo's keywords, ours included."""
        return self._carried(self.photos)

    def scores(self, label: str) -> np.ndarray:
        """One label's column of :attr:`probabilities`."""
        column = self._column(label)
        return self._probabilities(slice(None), slice(column, column + 1))[:, 0]

    def chosen_for(self, label: str) -> np.ndarray:
        """One label's column of :attr:`chosen`."""
        column, values = self._column(label), self._scores.truth.values
        chosen = np.zeros(len(self.photos), bool)
        for narrower in self._scores.lineage[:, [column]].nonzero()[0].tolist():
            scores = self._probabilities(slice(None), slice(narrower, narrower + 1))[:, 0]
            chosen |= (scores >= self._corrected.calibration.thresholds[narrower]) & (
                values[:, narrower] != NO
            )
        return np.asarray((chosen & (values[:, column] != NO)) | (values[:, column] == YES))

    def answer(self, row: int, label: str, is_yes: bool | None) -> None:
        """Take in a person's yes or no. The label's scores have learned from it when next read.

        Args:
            row: The photo's place in :attr:`photos`.
            label: One of :attr:`labels`.
            is_yes: Whether the label applies. ``None`` withdraws an earlier answer.
        """
        name = self.labels[self._column(label)]
        if not (isinstance(row, int | np.integer) and 0 <= row < len(self.photos)):
            raise SettingsError(f"row is {quoted(row)}; give a number below {len(self.photos):,}")
        if is_yes not in (True, False, None):  # The string "no" would count as true.
            raise SettingsError(f"is_yes is {quoted(is_yes)}; give True, False or None")
        self._unsaved[row, name] = None if is_yes is None else bool(is_yes)
        given = {x: y for x, y in self._answers[row].items() if fold(x) != fold(name)}
        self._answers[row] = given if is_yes is None else {**given, name: bool(is_yes)}
        if is_yes and (photo := self.photos[row]).deleted:  # The later decision stands.
            deleted = tuple(x for x in photo.deleted if fold(x) != fold(name))
            self.photos[row] = replace(photo, deleted=deleted)
        self._corrected.changed_rows.add(row)

    def save_answers(self, table: StrPath | None = None) -> Path:
        """Put the answers on disk, where ``train``, ``annotate`` and the commands can read them.

        Args:
            table: A ``.csv`` file, which gets every answer that the learner has, and keeps its
                other rows. By default, the new answers go where the earlier ones were read from:
                the learner's ``answers`` table, or else the source's own store.

        Returns:
            The file that has the answers.
        """
        store, answers = self._store, self._unsaved
        if table is not None:
            store, rows = AnswerStore(self._collection, table), enumerate(self._answers)
            answers = answers | {(row, x): given[x] for row, given in rows for x in given}
        store.prepare()
        store.record(
            Answer(self.photos[row].name, self.ids[row], label, is_yes)
            for (row, label), is_yes in answers.items()
        )
        if table is None:
            self._unsaved = {}
        return store.path

    def write_questions(self, path: StrPath, n: int = 5, *, force: bool = False) -> int:
        """Write the table that ``metaclassify ask`` writes, and return how many rows it has.

        Args:
            path: The ``.csv`` file. Once it is filled in, ``answers=`` takes it back.
            n: The most questions for each label.
            force: Also replace a file that was edited.
        """
        questions = [
            (self.photos[row].name, label)
            for label in self.labels
            for row in self.questions(label, n)
        ]
        Output.at(path, "questions", force).write(questions_csv(questions))
        return len(questions)

    def add_label(self, name: str) -> None:
        """Score one more label, from its name and from any keywords and answers that it has."""
        if fold(name) not in map(fold, self.labels):
            self._corrected.refit()
            self._scores.add_label(name)
            self._corrected.stale_labels.add(len(self.labels) - 1)

    def questions(self, label: str, n: int = 5) -> list[int]:
        """The rows of the ``n`` photos whose answers would teach the label most."""
        column = self._column(label)
        logits, is_open = self._open_logits(column)
        seeds = self._scores.source.photoset.seeds[is_open]
        _, firsts = np.unique(seeds, return_index=True)  # One question serves identical photos.
        margins = logits[firsts] - logit(self._corrected.calibration.thresholds[column])
        best = most_uncertain(margins, seeds[firsts], n, salt=self._corrected.answer_counts[column])
        return np.flatnonzero(is_open)[firsts[best]].tolist()

    def estimate(self, label: str) -> Estimate:
        """The label's expected precision and recall, and whether more answers would help."""
        column = self._column(label)
        logits, _ = self._open_logits(column)
        truth = self._scores.truth[:, column]
        is_yes = truth.values[truth.by_answers] == YES
        return estimate(logits, self._corrected.calibration.thresholds[column], is_yes)

    def predictions(
        self,
        rows: Sequence[int] | None = None,
        *,
        choice: Choice = Choice(),  # noqa: B008
        neighbours: bool = True,
        reasons: bool = False,
    ) -> Iterator[Prediction]:
        """The predictions as they now stand, made as they are asked for.

        Args:
            rows: The photos' places in :attr:`photos`; all of them by default.
            choice: How to choose the labels; by default, each has its own threshold.
            neighbours: List each photo's neighbours in its prediction.
            reasons: Say which tags and neighbours raised each chosen label most.
        """
        wanted = np.arange(len(self.photos)) if rows is None else np.asarray(rows, int)
        for part in slices(len(wanted), BATCH_SIZE):
            yield from self._predictions(wanted[part], choice, neighbours, reasons)

    def warm_up(self) -> None:
        """Do ahead what the first answer would otherwise wait for."""
        self._corrected.warm_up()

    def _predictions(
        self, rows: np.ndarray, choice: Choice, neighbours: bool, reasons: bool
    ) -> Iterator[Prediction]:
        labels, terms = self.labels, self.vocabulary.terms
        probabilities = self._probabilities(rows, slice(None))
        chosen = self._choose(rows, probabilities, choice)
        photos = [self.photos[row] for row in rows]
        carried, explainer = self._carried(photos), Explainer(self._scores, rows)
        near = explainer.neighbours() if neighbours or reasons else [[]] * len(rows)
        why: list[dict[int, Reason]] = [{}] * len(rows)
        if reasons:
            why = explainer.reasons(self._corrected.logits(rows, slice(None)), near, chosen)
        for place, (row, photo) in enumerate(zip(rows.tolist(), photos, strict=True)):
            scores = probabilities[place].tolist()
            best = sorted(np.flatnonzero(chosen[place]).tolist(), key=lambda c: -scores[c])
            yield Prediction(
                image=photo.name,
                path=photo.path,
                id=self._scores.source.photoset.ids[row].decode(),
                tags=list(photo.tags),
                labels=[labels[c] for c in best],
                new=[labels[c] for c in best if not carried[place, c]],
                scores=dict(zip(labels, scores, strict=True)),
                neighbours=list(near[place]),
                reasons={
                    labels[c]: replace(reason, context=self._corrected.context_reason(row, c))
                    for c, reason in why[place].items()
                },
                hierarchy={labels[c]: terms[c].parents for c in best if terms[c].parents},
            )

    def _column(self, label: str) -> int:
        label = str(label)
        for column, name in enumerate(self.labels):
            if fold(name) == fold(label):
                return column
        likely = get_close_matches(fold(label), self.labels) or self.labels
        raise SettingsError(
            f"{quoted(label)} is not one of the labels; use {some_of(map(quoted, likely))}, "
            "or add it with add_label"
        )

    def _carried(self, photos: Iterable[Photo]) -> np.ndarray:
        bare = [Photo("", "", labels=photo.tags + photo.added) for photo in photos]
        return truth_of(bare, self.vocabulary).values == YES

    def _probabilities(self, rows: np.ndarray | slice, columns: slice) -> np.ndarray:
        probabilities = expit(self._corrected.logits(rows, columns), dtype=float)
        truth = self._scores.truth[rows, columns]
        return np.where(truth.by_answers, truth.values, probabilities)

    def _open_logits(self, column: int) -> tuple[np.ndarray, np.ndarray]:
        """Of the photos that have neither the keyword nor an answer, and which those are."""
        logits = self._corrected.logits(slice(None), slice(column, column + 1))[:, 0]
        truth = self._scores.truth[:, column]
        is_open = ~truth.by_answers & (truth.values != YES)
        return logits[is_open], is_open

    def _choose(
        self, rows: np.ndarray | slice, probabilities: np.ndarray, choice: Choice
    ) -> np.ndarray:
        values = self._scores.truth.values[rows]
        chosen = self._corrected.calibration.choose(probabilities, choice) & (values != NO)
        if choice == Choice() and self._scores.lineage.nnz > len(self.labels):
            chosen = (chosen.astype(np.int16) @ self._scores.lineage > 0) & (values != NO)
        return np.asarray(chosen | (values == YES))
