"""A source's logits before any answer has taught them, beside what is known of its photos."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple, Protocol

import numpy as np

from metaclassify.collection.labels import UNKNOWN, Answers, LabelRule, implications, truth_of
from metaclassify.collection.vocabulary import Term, Vocabulary
from metaclassify.encoders import Backbone
from metaclassify.featurizer import Featurized, Featurizer
from metaclassify.methods.fusion.keyword_learning import learn_keywords
from metaclassify.neighbours.bank import Bank
from metaclassify.neighbours.photoset import PhotoSet
from metaclassify.neighbours.pool import Pool
from metaclassify.neighbours.ranking import Matches
from metaclassify.parallel import as_completed, has_cluster, in_two_threads, slices
from metaclassify.progress import progress
from metaclassify.semantics.tagsets import tag_hashes
from metaclassify.storage.arrays import new_array
from metaclassify.training.calibration import Calibration
from metaclassify.zero_shot import ZeroShot

BATCH_SIZE = 2048


class Scored(NamedTuple):
    logits: np.ndarray
    """Calibrated log-odds."""
    matches: Matches
    """The neighbours that were used, as rows of the pool."""


Scorer = Callable[[PhotoSet, Pool], Scored]


class ContentScores(NamedTuple):
    """What a scorer made of each of a source's photos."""

    scorer: Scorer
    logits: np.ndarray
    matches: Matches


class Model(Protocol):
    vocabulary: Vocabulary
    featurizer: Featurizer
    calibration: Calibration
    rule: LabelRule


class SourceScores:
    def __init__(
        self,
        model: Model,
        bank: Bank | None,
        source: Featurized,
        pool: Pool,
        answers: list[Answers],
        content: ContentScores,
    ) -> None:
        self.vocabulary, self.calibration = model.vocabulary, model.calibration
        self.featurizer, self.bank = model.featurizer, bank
        self.source, self.pool, self.answers = source, pool, answers
        self.logits, self.matches = content.logits, content.matches
        self.lineage = implications(self.vocabulary)
        self._scorers = [content.scorer]
        self._rule = LabelRule(model.rule.from_keywords, from_table=False)
        self.truth = truth_of(source.photos, self.vocabulary, self._rule, answers)

    def score(self, photos: PhotoSet) -> np.ndarray:
        """The logits that other photos would get from their content."""
        return np.hstack([scorer(photos, self.pool).logits for scorer in self._scorers])

    def add_label(self, name: str) -> None:
        one = Vocabulary.of(name)
        zero_shot = ZeroShot.of(one, self.featurizer.backbone)
        content = score_with_no_model(self.source, self.pool, self.featurizer, one, zero_shot)
        self.vocabulary = Vocabulary(self.vocabulary.terms + one.terms)
        self.lineage = implications(self.vocabulary)
        self.calibration = self.calibration.with_one_more()
        self.truth = self.truth.beside(truth_of(self.source.photos, one, self._rule, self.answers))
        self.logits = np.hstack([self.logits, content.logits])
        self._scorers.append(content.scorer)

    def read_answers_again(self, rows: np.ndarray) -> list[int]:
        """Returns the labels that these photos' answers have changed."""
        photos = [self.source.photos[row] for row in rows]
        answers = [self.answers[row] for row in rows]
        before, now = self.truth[rows], truth_of(photos, self.vocabulary, self._rule, answers)
        self.truth[rows] = now
        return np.flatnonzero((now.answers != before.answers).any(axis=0)).tolist()

    def known(self, column: int) -> np.ndarray:
        """The label's truth, and where that is unknown, a table's labels that the model learned."""
        values = self.truth.values[:, column]
        if self.bank is None or self._rule.from_keywords or column >= self.bank.truth.shape[1]:
            return values
        return np.where(values == UNKNOWN, self._learned[:, column], values)

    @cached_property
    def _learned(self) -> np.ndarray:
        assert self.bank is not None
        return self.bank.truth_of(self.source.photoset.seeds)

    def has_new_answers(self, column: int) -> bool:
        """Whether the label has an answer that the model was not trained on."""
        rows = np.flatnonzero(self.truth.by_answers[:, column])
        if self.bank is None or column >= self.bank.truth.shape[1] or not len(rows):
            return bool(len(rows))
        learned = self.bank.truth_of(self.source.photoset.seeds[rows])[:, column]
        return bool((learned != self.truth.values[rows, column]).any())


def score_all(photos: PhotoSet, pool: Pool, scorer: Scorer, labels: int) -> ContentScores:
    """Score a few photos at a time: on the cluster if there is one."""
    parts, score = slices(len(photos), BATCH_SIZE), partial(_score, scorer, pool)

    def batch(part: slice) -> PhotoSet:
        return photos.take(np.arange(part.start, part.stop))

    if has_cluster() and len(parts) > 1:  # One batch is not worth sending a model for.
        results = as_completed(score, map(batch, parts))
    else:
        results = enumerate(in_two_threads(lambda part: score(batch(part)), parts))
    logits, matches = new_array((len(photos), labels), np.float32), {}
    with progress(title="Scoring", unit="photos", total=len(photos)) as bar:
        for place, scored in results:
            logits[parts[place]], matches[place] = scored
            bar.update(len(scored.logits))
    in_order = zip(*(matches[place] for place in range(len(parts))), strict=True)
    return ContentScores(scorer, logits, Matches(*map(np.concatenate, in_order)))


def _score(scorer: Scorer, pool: Pool, photos: PhotoSet) -> Scored:
    return scorer(photos, pool)


def score_with_no_model(
    source: Featurized,
    pool: Pool,
    featurizer: Featurizer,
    vocabulary: Vocabulary,
    zero_shot: ZeroShot,
) -> ContentScores:
    """The labels' names, fitted on the spot to the source's own keywords."""
    photos, photoset, _ = source
    giveaways = tag_hashes(vocabulary.words() - featurizer.hidden)

    def visible(some: PhotoSet) -> PhotoSet:
        return replace(some, tags=some.tags.without(giveaways)) if len(giveaways) else some

    written = truth_of(photos, vocabulary, LabelRule(from_keywords=True, from_table=False)).written
    _, rows = np.unique(photoset.seeds, return_index=True)
    model = learn_keywords(photos, visible(photoset), rows, written, vocabulary, zero_shot)

    def scorer(some: PhotoSet, pool: Pool) -> Scored:
        return Scored(model.logits(visible(some)), Matches.none(len(some), 0))

    no_neighbours = Pool(photoset.take(rows[:0]))
    content = score_all(photoset, no_neighbours, scorer, len(vocabulary.terms))
    logits = content.logits
    logits[model.held_out.coords] = model.held_out.data
    for part in slices(len(photos), BATCH_SIZE):
        logits[part] += model.completeness.discounts(logits[part], photos[part], written[part])
    return content


def name_scores(term: Term, backbone: Backbone | None, features: np.ndarray) -> np.ndarray | None:
    """How well the term fits each photo's pixels, if the backbone has a text tower."""
    if backbone is None or not backbone.text_width:
        return None
    return ZeroShot.of(Vocabulary((term,)), backbone).pixel_logits(features)[:, 0]
