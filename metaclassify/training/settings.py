"""Training's options: those that a model file keeps, and those that name the user's data."""

from collections.abc import Collection
from dataclasses import dataclass

from metaclassify.collection import ReadOptions
from metaclassify.collection.answers import AnswerTables
from metaclassify.collection.labels import LabelRule
from metaclassify.collection.vocabulary import Vocabulary
from metaclassify.encoders import DEFAULT_BACKBONE, Backbone
from metaclassify.errors import SettingsError
from metaclassify.featurizer import Matrix, Source
from metaclassify.neighbours.protocols import PROTOCOLS
from metaclassify.semantics.registry import SPACES
from metaclassify.semantics.space import SpaceSettings
from metaclassify.storage import StrPath

MAX_NEIGHBOURS = 256
LOSSES = ("bce", "softmax", "pairwise", "warp")
EVENTS = ("new", "known")
RECIPES = ("default", "thesis")


@dataclass(frozen=True)
class Settings:
    """How a model is made. These travel in its file, so they name no paths."""

    arch: str = "fusion"
    neighbours: str = "id"
    """π for finding neighbours."""
    feed: str | None = None
    """π for feeding the network; each method has its default."""
    neighbours_from: str | None = None
    """Columns, or time, place, folder and album, that make neighbours in place of the tags."""
    events: str = "new"
    """Whether held-out photos are of ``new`` events, or are new photos of ``known`` ones."""
    m: int = 3
    M: int = 6
    loss: str = "bce"
    protocol: str = "bank"
    recipe: str = "default"
    seed: int = 0
    tau: int = 5000
    bank_size: int = 100_000
    epochs: int | None = None
    """Overrides the recipe's budget."""
    narrow: int = 1
    """Divides every width of ``alexnet``."""

    def __post_init__(self) -> None:
        check_choice("neighbours", self.neighbours, SPACES)
        check_choice("feed", self.feed or "id", SPACES)
        check_choice("events", self.events, EVENTS)
        check_choice("loss", self.loss, LOSSES)
        check_choice("protocol", self.protocol, PROTOCOLS)
        check_choice("recipe", self.recipe, RECIPES)
        for name in ("m", "M", "seed", "tau", "bank_size", "epochs", "narrow"):
            value, least = getattr(self, name), int(name != "seed")
            if value is not None and not (isinstance(value, int) and least <= value < 2**32):
                raise SettingsError(f"{name} is {value!r}; give a whole number from {least} up")
        if not self.m <= self.M <= MAX_NEIGHBOURS:
            raise SettingsError(f"m is {self.m} and M is {self.M}; keep m ≤ M ≤ {MAX_NEIGHBOURS}")
        if self.neighbours_from and self.neighbours != "id":
            raise SettingsError("neighbours from another column are matched exactly; use π = id")


@dataclass(frozen=True)
class DataConfig:
    """What training reads beside its source. These may name files, so no model saves them."""

    backbone: StrPath | None = None
    """A name, or a model file whose backbone to use."""
    features: Matrix | None = None
    text_encoder: str | None = None
    w2v: str | None = None
    wnet: str | None = None
    external: Source | None = None
    external_features: Matrix | None = None
    vocabulary: StrPath | Vocabulary | None = None
    answers: AnswerTables = None
    only_with_term: bool = False
    train_on_added: bool = False
    empty_labels: str | None = None
    """``none`` or ``unknown``: what a table's empty labels cell means."""
    read_options: ReadOptions | None = None

    def __post_init__(self) -> None:
        check_choice("empty_labels", self.empty_labels or "none", ("none", "unknown"))
        if self.features is not None and self.backbone is not None:
            raise SettingsError("give a backbone or precomputed features, not both")
        if self.vocabulary is None and (self.only_with_term or self.train_on_added):
            raise SettingsError("--only-with-term and --train-on-added need --vocabulary FILE")

    def label_rule(self, from_keywords: bool) -> LabelRule:
        empty_is_unknown = self.empty_labels == "unknown"
        return LabelRule(from_keywords, self.only_with_term, self.train_on_added, empty_is_unknown)

    def space_settings(self, settings: Settings, backbone: Backbone | None) -> SpaceSettings:
        own = backbone if backbone and backbone.text_width else DEFAULT_BACKBONE
        return SpaceSettings(settings.tau, self.text_encoder or own, self.w2v, self.wnet)


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise SettingsError(f"{name} is {value!r}; use one of {', '.join(choices)}")
