"""How a model is made. These travel in its file, so they name no paths."""

from collections.abc import Collection
from dataclasses import dataclass

from metaclassify.errors import SettingsError
from metaclassify.models.registry import ARCHITECTURES, LOSSES, Architecture
from metaclassify.neighbours.protocols import PROTOCOLS
from metaclassify.semantics.registry import SPACES

MAX_NEIGHBOURS = 256


@dataclass(frozen=True)
class Settings:
    arch: str = "fusion"
    neighbours: str = "id"
    """π for finding neighbours."""
    feed: str | None = None
    """π for feeding the network: by default ``text`` for ``fusion``, and ``id`` for the rest."""
    neighbours_from: str | None = None
    """A column, such as albums, that makes neighbours in place of the tags."""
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
        check_choice("arch", self.arch, ARCHITECTURES)
        check_choice("neighbours", self.neighbours, SPACES)
        check_choice("feed", self.feed or "id", SPACES)
        check_choice("loss", self.loss, LOSSES)
        check_choice("protocol", self.protocol, PROTOCOLS)
        for name in ("m", "M", "seed", "tau", "bank_size", "epochs", "narrow"):
            value, least = getattr(self, name), int(name != "seed")
            if value is not None and not (isinstance(value, int) and least <= value < 2**32):
                raise SettingsError(f"{name} is {value!r}; give a whole number from {least} up")
        if not self.m <= self.M <= MAX_NEIGHBOURS:
            raise SettingsError(f"m is {self.m} and M is {self.M}; keep m ≤ M ≤ {MAX_NEIGHBOURS}")
        if self.neighbours_from and self.neighbours != "id":
            raise SettingsError("neighbours from another column are matched exactly; use π = id")

    @property
    def architecture(self) -> Architecture:
        return ARCHITECTURES[self.arch]

    @property
    def feed_space(self) -> str:
        return self.feed or ("text" if self.architecture.evidence else "id")

    @property
    def searches(self) -> bool:
        return self.architecture.neighbours or self.architecture.evidence

    @property
    def spaces(self) -> list[str]:
        """Every π whose vectors the model needs; Jaccard search needs none."""
        uses = [
            (self.neighbours, self.searches and self.neighbours != "id"),
            (self.feed_space, self.architecture.tags),
            ("text", self.architecture.evidence),
        ]
        return sorted({name for name, is_used in uses if is_used})

    @property
    def run_name(self) -> str:
        """As the thesis names its runs, such as ``ltwin-3x6+n:w2v+f:w2v``."""
        name = self.arch + f"-{self.m}x{self.M}" * self.architecture.neighbours
        name += f"+n:{self.neighbours}" * (self.searches and self.neighbours != "id")
        return name + f"+f:{self.feed}" * (self.architecture.tags and self.feed not in (None, "id"))


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise SettingsError(f"{name} is {value!r}; use one of {', '.join(choices)}")
