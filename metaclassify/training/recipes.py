"""How a network is optimised. Each method starts from one of these two recipes."""

from dataclasses import dataclass
from math import ceil


@dataclass(frozen=True)
class Recipe:
    optimiser: str
    """``adamw`` warms up and then anneals; ``rmsprop`` keeps one rate."""
    learning_rate: float
    batch_size: int
    steps: int
    check_every: int
    """Steps between two looks at the validation photos."""
    least_steps: int = 0
    patience: int = 3
    """Looks without a better score after which training stops."""
    dropout: float = 0.5
    weight_decay: float = 0.0
    l2: float = 0.0
    standardise: bool = True


def default_recipe(photos: int, epochs: int | None) -> Recipe:
    """Budgeted in steps: a few hundred photos get many passes, and a million get one."""
    batch_size = 128 if photos >= 2000 else 32
    steps = min(max(8 * photos // batch_size, 240), 8000)
    if epochs:
        steps = ceil(epochs * photos / batch_size)
    return Recipe("adamw", 1e-3, batch_size, steps, ceil(steps / 8), steps // 2, weight_decay=0.1)


def thesis_recipe(photos: int, epochs: int | None, is_fed_tags: bool) -> Recipe:
    """The literal settings, which were made for 110,000 photos and AlexNet's features."""
    epoch = ceil(photos / 64)
    least, most = (5, 15) if is_fed_tags else (3, 10)
    return Recipe(
        "rmsprop",
        learning_rate=1e-4,
        batch_size=64,
        steps=(epochs or most) * epoch,
        check_every=epoch,
        least_steps=least * epoch,
        patience=2,
        l2=3e-4,
        standardise=False,
    )
