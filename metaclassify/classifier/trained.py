"""A trained model, with all that it needs to label a photo."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NotRequired, TypedDict

import numpy as np

from metaclassify.classifier.annotator import Annotator
from metaclassify.classifier.fallback import Fallback
from metaclassify.classifier.network import Network
from metaclassify.classifier.source_scores import Scored, SourceScores, score_all
from metaclassify.collection import Collection, ReadOptions
from metaclassify.collection.labels import Answers, LabelRule
from metaclassify.collection.vocabulary import Vocabulary
from metaclassify.errors import InputError, Problem
from metaclassify.featurizer import Featurized, Featurizer, Matrix, Source, read_source
from metaclassify.methods import find_method
from metaclassify.methods.interface import InputBuilder, LabelSummary
from metaclassify.neighbours.bank import Bank
from metaclassify.neighbours.photoset import PhotoSet
from metaclassify.neighbours.pool import Pool
from metaclassify.storage import StrPath
from metaclassify.training.calibration import Calibration
from metaclassify.training.settings import Settings, check_choice

if TYPE_CHECKING:
    from metaclassify.framework import keras


class History(TypedDict):
    """How training went."""

    recipe: dict[str, Any]
    kept_step: int
    parameters: int
    dtype: str | None
    photos: dict[str, int]
    """How many there were in each split."""
    examples: NotRequired[list[int]]
    """How many training photos had each label."""
    validation_map_label: float | None
    labels: dict[str, LabelSummary]
    """By name, those that no complete table of labels taught."""


@dataclass(repr=False, eq=False)
class Classifier(Annotator):
    """A trained model, from :func:`metaclassify.train` or :func:`metaclassify.load`.

    It can be pickled, and threads can share it.
    """

    network: Network
    input_builder: InputBuilder
    settings: Settings
    """The options that it was trained with."""
    vocabulary: Vocabulary
    """The labels, with their parents and synonyms."""
    rule: LabelRule
    featurizer: Featurizer
    calibration: Calibration
    bank: Bank
    external: Pool | None
    """Under the ``external`` protocol, where neighbours come from in place of the bank."""
    learned: np.ndarray
    """The seeds of the photos whose labels shaped the model."""
    history: History
    """How training went: the recipe, the numbers of photos and the validation score."""
    fallback: Fallback | None = None
    """Scores the labels that the network cannot, by their names."""
    problems: list[Problem] = field(default_factory=list)
    """The files that training passed over. These are not saved."""

    def __repr__(self) -> str:
        return f"<Classifier {self.run_name}, {len(self.labels)} labels>"

    @property
    def model(self) -> keras.Model:
        """The Keras model. It takes the named arrays of :meth:`inputs`, and returns logits."""
        return self.network.model

    @property
    def run_name(self) -> str:
        """The architecture with its main settings, as tables of results name it."""
        return find_method(self.settings.arch).run_name(self.settings)

    @property
    def by_name(self) -> list[int]:
        """The places in :attr:`labels` of those with too few examples, which their names score."""
        return list(self.calibration.zero_shot)

    def save(self, path: StrPath, *, force: bool = False) -> None:
        """Write the one ``.h5`` file that holds everything.

        Args:
            path: The file's name, which ends in ``.h5``.
            force: Also replace a file that is not a model as it was saved.
        """
        from metaclassify.classifier.saving import save

        save(self, path, force)

    def inputs(
        self,
        source: Source,
        *,
        pool: str | None = None,
        features: Matrix | None = None,
        read_options: ReadOptions | None = None,
    ) -> keras.utils.Sequence:
        """The inputs of :attr:`model` for each readable photo of a source, for plain Keras.

        The arguments are those of :meth:`annotate`.
        """
        from metaclassify.models.feed import Feed

        photos = self.featurize(*read_source(source, features, read_options)).photoset
        return Feed(self.input_builder(photos, self.pool_for(photos, pool))[0])

    def featurize(self, collection: Collection, matrix: np.ndarray | None) -> Featurized:
        width = self.bank.pool.photos.features.shape[1]
        if self.featurizer.backbone is None and matrix is not None and matrix.shape[1] != width:
            raise InputError(
                f"the features are {matrix.shape[1]} wide and the model's are {width}; "
                "compute them as for training"
            )
        return super().featurize(collection, matrix)

    def pool_for(self, photos: PhotoSet, pool: str | None) -> Pool:
        check_choice("pool", pool or "bank", ("bank", "source", "both"))
        own = self.external or self.bank.pool
        if pool is None and self.featurizer.needs_source_pool:
            pool = "source"
        if pool == "both":
            unbanked = np.flatnonzero(~np.isin(photos.seeds, own.photos.seeds))
            return own.like(own.photos.joined(photos.take(unbanked).sample()))
        return own.like(photos.sample().without_blocks()) if pool == "source" else own

    def score(self, photos: PhotoSet, pool: Pool) -> Scored:
        inputs, matches = self.input_builder(photos, pool)
        logits = self.calibration.log_odds(self.network.logits(inputs))
        if self.fallback is not None:
            logits[:, self.by_name] = self.fallback(photos, pool, matches)
        return Scored(logits, matches)

    def own_logits(self, photos: PhotoSet, pool: Pool) -> np.ndarray:
        """Calibrated log-odds, which no answer or keyword of these photos has changed."""
        return score_all(photos, pool, self.score, len(self.labels)).logits

    def _scores(self, source: Featurized, pool: str | None, answers: list[Answers]) -> SourceScores:
        others = self.pool_for(source.photoset, pool)
        content = score_all(source.photoset, others, self.score, len(self.labels))
        return SourceScores(self, self.bank, source, others, answers, content)
