"""What a classifier says about one photo."""

from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Neighbour:
    """A photo with similar tags. A model file holds no names, so a banked one may have none."""

    id: str
    similarity: float
    labels: tuple[str, ...]
    shared_tags: tuple[str, ...]
    path: str | None = None
    """Where the photo is, if it is on this machine."""


@dataclass(frozen=True, slots=True)
class Reason:
    """What moved one label most, strongest first, each with the score that is lost without it."""

    tags: tuple[tuple[str, float], ...]
    neighbours: tuple[tuple[Neighbour, float], ...]
    context: str | None = None
    """What time, place or folder added, as in "taken 4 minutes after these two: a.jpg, b.jpg"."""


@dataclass(frozen=True, slots=True)
class Prediction:
    """The labels of one photo."""

    image: str
    """The path as it stands in the table, or relative to the folder."""
    path: str
    id: str
    """The photo's identity, which editing its keywords or renaming it does not change."""
    tags: list[str]
    labels: list[str]
    """The chosen labels, best first."""
    new: list[str]
    """The chosen labels that the photo does not carry yet."""
    scores: dict[str, float]
    """Each label's probability."""
    neighbours: list[Neighbour] = field(default_factory=list)
    reasons: dict[str, Reason] = field(default_factory=dict)
    """For the chosen labels, when reasons were asked for."""
    hierarchy: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """The parents, outermost first, of each chosen label that has some in the vocabulary."""
