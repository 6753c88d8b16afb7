"""What a method offers. Keras is imported only to fit, so that scoring can do without it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NotRequired, Protocol, TypedDict

import numpy as np

from metaclassify.featurizer import Featurizer
from metaclassify.models.inputs import ModelInputs
from metaclassify.neighbours.bank import Bank
from metaclassify.neighbours.photoset import PhotoSet
from metaclassify.neighbours.pool import Pool
from metaclassify.neighbours.ranking import Matches
from metaclassify.semantics.tagsets import State
from metaclassify.training.calibration import Calibration
from metaclassify.training.data import Needs, TrainingData
from metaclassify.training.recipes import Recipe
from metaclassify.training.settings import Settings

if TYPE_CHECKING:
    from metaclassify.framework import keras


class InputBuilder(Protocol):
    """The one place where photos become a model's inputs, in training and ever after."""

    def __call__(self, photos: PhotoSet, pool: Pool) -> tuple[ModelInputs, Matches]:
        """The inputs, and the neighbours that went into them."""

    def state(self) -> State:
        """What the model file must keep to make these inputs again."""


class LabelSummary(TypedDict):
    """How a label was learned that had no complete table of labels."""

    keywords: int
    coverage: float
    """Of the keyworded photos that show it, the estimated share that carry its keyword."""
    estimate: dict[str, Any] | None
    """Its expected precision and recall, unless its keywords were complete enough to test on."""
    sample: NotRequired[int]
    """How many photos it was learned from, if that is not all of them."""


@dataclass(frozen=True)
class Fitted:
    model: keras.Model
    input_builder: InputBuilder
    calibration: Calibration
    data: TrainingData
    """As the method left it: one that trains a backbone has changed its features."""
    recipe: Recipe
    kept_step: int
    held_out_logits: np.ndarray
    """Of photos that the model did not learn from."""
    held_out_truth: np.ndarray
    scored_by_name: tuple[int, ...] = ()
    """Labels whose logits the network cannot give, so that their names must stand in."""
    summaries: Mapping[int, LabelSummary] = field(default_factory=dict)


class Method(ABC):
    @abstractmethod
    def needs(self, settings: Settings) -> Needs: ...

    @abstractmethod
    def fit(self, data: TrainingData) -> Fitted: ...

    @abstractmethod
    def input_builder(
        self, state: State, settings: Settings, featurizer: Featurizer, bank: Bank
    ) -> InputBuilder:
        """The reverse of `InputBuilder.state`."""

    @abstractmethod
    def resolved(self, settings: Settings) -> Settings:
        """The settings with this method's defaults filled in."""

    def run_name(self, settings: Settings) -> str:
        """As the thesis names its runs, such as ``ltwin-3x6+n:w2v+f:w2v``."""
        return settings.arch + tag_space_suffix(settings, searches=True, is_fed_tags=True)


def tag_space_suffix(settings: Settings, searches: bool, is_fed_tags: bool) -> str:
    suffix = f"+n:{settings.neighbours}" if searches and settings.neighbours != "id" else ""
    return suffix + (
        f"+f:{settings.feed}" if is_fed_tags and settings.feed not in (None, "id") else ""
    )
