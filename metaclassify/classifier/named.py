"""Labels with no training: the default method, fitted on the spot to the source at hand."""

import os
from collections.abc import Iterable
from functools import cached_property

import numpy as np

from metaclassify.classifier.annotator import Annotator, texts_of
from metaclassify.classifier.backbones import named_backbone
from metaclassify.classifier.source_scores import SourceScores, score_with_no_model
from metaclassify.collection.labels import Answers, LabelRule
from metaclassify.collection.vocabulary import Vocabulary, read_vocabulary
from metaclassify.encoders import Backbone
from metaclassify.errors import SettingsError
from metaclassify.featurizer import Featurized, Featurizer
from metaclassify.keywords.spelling import fold
from metaclassify.neighbours.pool import Pool
from metaclassify.storage import StrPath
from metaclassify.training.calibration import Calibration
from metaclassify.zero_shot import ZeroShot, general_vocabulary, without_terms


def from_names(
    labels: Iterable[str] | StrPath | None = None,
    backbone: StrPath | None = None,
    *,
    exclude: Iterable[str] = (),
) -> NameClassifier:
    """A classifier that needs no training. It learns from each source's keywords and answers.

    ::

        metaclassify.from_names(["beach", "dog"]).predict("pier.jpg").labels

    Args:
        labels: Names, or a vocabulary file: a ``pathlib.Path``, or a name that ends in ``.txt``.
            By default, the built-in vocabulary and any label that the source has answers to.
        backbone: A network with a text tower; ``clip-b32`` by default.
        exclude: Terms to leave out, each with the terms beneath it.

    Returns:
        A classifier with ``predict``, ``annotate`` and ``learner``.
    """
    if labels is None:
        vocabulary = general_vocabulary()
    elif isinstance(labels, os.PathLike) or (isinstance(labels, str) and labels.endswith(".txt")):
        vocabulary = read_vocabulary(labels)
    else:
        vocabulary = Vocabulary.of(texts_of(labels, "labels"))
    if not vocabulary.terms:
        raise SettingsError("there are no labels to score; name some, as in beach,dog")
    vocabulary = without_terms(vocabulary, Vocabulary.of(texts_of(exclude, "exclude")).names)
    encoder = named_backbone(backbone)
    if not encoder.text_width:
        raise SettingsError(f"{encoder.name} cannot compare pixels with names; use clip-b32")
    return NameClassifier(vocabulary, encoder, general_vocabulary() if labels is None else None)


class NameClassifier(Annotator):
    """A classifier that needs no training, from :func:`metaclassify.from_names`.

    It can be pickled, and threads can share it.
    """

    rule = LabelRule(from_keywords=True)

    def __init__(
        self, vocabulary: Vocabulary, backbone: Backbone, built_in: Vocabulary | None = None
    ) -> None:
        """With ``built_in``, an answered label that it lacks joins the vocabulary."""
        self.vocabulary, self._backbone, self._built_in = vocabulary, backbone, built_in
        self.featurizer = Featurizer(backbone, hidden=frozenset(vocabulary.words()))
        ones = np.ones(len(vocabulary.terms))
        self.calibration = Calibration(ones, 0 * ones, ones / 2, estimated=range(len(ones)))

    def __repr__(self) -> str:
        return f"<NameClassifier, {len(self.labels)} labels>"

    @cached_property
    def _zero_shot(self) -> ZeroShot:
        return ZeroShot.of(self.vocabulary, self._backbone)

    def _for_answers(self, labels: list[str]) -> Annotator:
        if self._built_in is None or not labels:
            return self
        known = self._built_in.meanings()
        more = Vocabulary.of(label for label in labels if fold(label) not in known)
        if not more.terms:
            return self
        return NameClassifier(Vocabulary(self.vocabulary.terms + more.terms), self._backbone)

    def _scores(self, source: Featurized, pool: str | None, answers: list[Answers]) -> SourceScores:
        if pool not in (None, "source"):
            raise SettingsError("with no model there is no bank; leave out --pool")
        photos = Pool(source.photoset.without_blocks().sample())
        content = score_with_no_model(
            source, photos, self.featurizer, self.vocabulary, self._zero_shot
        )
        return SourceScores(self, None, source, photos, answers, content)
