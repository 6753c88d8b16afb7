"""A trained model, with all that it needs to label a photo."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from metaclassify.classifier.annotator import Annotator
from metaclassify.classifier.choice import Calibration
from metaclassify.classifier.describer import Described, Describer, Matrix, Source, read_source
from metaclassify.classifier.named import NameClassifier
from metaclassify.classifier.network import Network
from metaclassify.classifier.reasons import Scored
from metaclassify.classifier.settings import Settings, check_choice
from metaclassify.classifier.wiring import Wiring
from metaclassify.collection import Collection, ReadOptions
from metaclassify.collection.vocabulary import Vocabulary
from metaclassify.errors import InputError, Problem
from metaclassify.evidence.names import LabelNames
from metaclassify.neighbours.bank import Bank
from metaclassify.neighbours.photoset import PhotoSet
from metaclassify.neighbours.pool import Pool
from metaclassify.storage import StrPath

if TYPE_CHECKING:
    from metaclassify.framework import keras


@dataclass(repr=False, eq=False)
class Classifier(Annotator):
    """Made by :func:`metaclassify.train` and :func:`metaclassify.load`."""

    network: Network
    wiring: Wiring
    vocabulary: Vocabulary
    describer: Describer
    calibration: Calibration
    bank: Bank
    external: Pool | None
    """Under the ``external`` protocol, where neighbours come from in place of the bank."""
    learned: np.ndarray
    """The seeds of the photos whose labels shaped the model."""
    history: Mapping[str, Any]
    problems: list[Problem] = field(default_factory=list)
    """The files that training passed over. These are not saved."""

    def __post_init__(self) -> None:
        self.keeps_carried_terms = bool(self.describer.hidden)

    def __repr__(self) -> str:
        return f"<Classifier {self.settings.run_name}, {len(self.labels)} labels>"

    @property
    def model(self) -> "keras.Model":
        """Named inputs, scaling inside, logits out."""
        return self.network.model

    @property
    def settings(self) -> Settings:
        return self.wiring.settings

    @property
    def by_name(self) -> list[int]:
        """Labels with too few examples, which are scored by their names."""
        return list(self.calibration.unproven)

    def save(self, path: StrPath, *, force: bool = False) -> None:
        """Write the one ``.h5`` file that holds everything.

        Only with ``force`` does it replace a file that is not a model as it was saved.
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
    ) -> "keras.utils.Sequence":
        """The inputs of :attr:`model` for each readable photo of a source, for plain Keras."""
        from metaclassify.models.feed import Feed

        photos = self.describe(*read_source(source, features, read_options)).photoset
        return Feed(self.wiring.inputs(photos, self.pool_for(photos, pool))[0])

    def describe(self, collection: Collection, matrix: np.ndarray | None) -> Described:
        width = self.bank.pool.photos.features.shape[1]
        if self.describer.backbone is None and matrix is not None and matrix.shape[1] != width:
            raise InputError(
                f"the features are {matrix.shape[1]} wide and the model's are {width}; "
                "compute them as for training"
            )
        return super().describe(collection, matrix)

    def pool_for(self, photos: PhotoSet, pool: str | None) -> Pool:
        check_choice("pool", pool or "bank", ("bank", "source", "both"))
        own = self.external or self.bank.pool
        if pool == "both":
            unbanked = np.flatnonzero(~np.isin(photos.seeds, own.photos.seeds))
            return own.like(own.photos.joined(photos.take(unbanked).sample()))
        return own.like(photos.sample().without_details()) if pool == "source" else own

    def score(self, photos: PhotoSet, pool: Pool) -> Scored:
        inputs, matches = self.wiring.inputs(photos, pool)
        probabilities = self.calibration.probabilities(self.network.logits(inputs))
        if self.by_name:
            probabilities[:, self.by_name] = self._names.probabilities(photos, pool, matches)
        return Scored(probabilities, matches)

    def neighbour_labels(self, photos: PhotoSet, rows: np.ndarray) -> list[tuple[str, ...]]:
        banked = (self._bank_rows.get(seed) for seed in photos.seeds[rows].tolist())
        labels = np.array(self.labels, object)
        return [() if row is None else tuple(labels[self.bank.truth[row]]) for row in banked]

    @cached_property
    def _names(self) -> NameClassifier:
        vocabulary = Vocabulary(tuple(self.vocabulary.terms[column] for column in self.by_name))
        space = self.describer.text_space
        names = LabelNames.of(vocabulary, space, self.describer.backbone)
        return NameClassifier(vocabulary, names, space, self.describer)

    @cached_property
    def _bank_rows(self) -> dict[int, int]:
        return {seed: row for row, seed in enumerate(self.bank.pool.photos.seeds.tolist())}
