"""What a classifier says about one photo."""

from dataclasses import dataclass, field

SCORE_PREFIX = "score:"
"""In a table of predictions, this and a label name the column of its scores."""


@dataclass(frozen=True, slots=True)
class Neighbour:
    """A photo with similar tags. A model file holds no names, so a banked one may have none."""

    id: str
    """The neighbour's identity."""
    similarity: float
    """How alike the two photos' tags are; 1 is the most."""
    labels: tuple[str, ...]
    """The labels that the model was trained with for the neighbour."""
    shared_tags: tuple[str, ...]
    """The tags that both photos have."""
    path: str | None = None
    """Where the photo is, if it is on this machine."""


@dataclass(frozen=True, slots=True)
class Reason:
    """What moved one label most, strongest first, each with the score that is lost without it."""

    tags: tuple[tuple[str, float], ...]
    """Up to three of the photo's tags."""
    neighbours: tuple[tuple[Neighbour, float], ...]
    """Up to three of its neighbours."""
    context: str | None = None
    """What time, place or folder added, as in "taken 4 minutes after these two: a.jpg, b.jpg"."""


@dataclass(frozen=True, slots=True)
class Prediction:
    """The labels of one photo."""

    image: str
    """The path as it stands in the table, or relative to the folder."""
    path: str
    """Where the photo is. One in memory has a name in angle brackets, such as ``<photo 1>``."""
    id: str
    """The photo's identity, which editing its keywords or renaming it does not change."""
    tags: list[str]
    """The tags that were given, or else the photo's own keywords."""
    labels: list[str]
    """The chosen labels, best first."""
    new: list[str]
    """The chosen labels that the photo does not carry yet."""
    scores: dict[str, float]
    """Each label's probability."""
    neighbours: list[Neighbour] = field(default_factory=list)
    """The photos whose tags are most like this one's, nearest first."""
    reasons: dict[str, Reason] = field(default_factory=dict)
    """For the chosen labels, when reasons were asked for."""
    hierarchy: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """The parents, outermost first, of each chosen label that has some in the vocabulary."""
