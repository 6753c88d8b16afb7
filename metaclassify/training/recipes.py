"""How a network is optimised."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import ceil

from metaclassify.classifier.settings import Settings, check_choice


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
    search_every_tag: bool = True
    """Rare tags make the best neighbours; the thesis searches only the τ commonest."""


def default(settings: Settings, photos: int, width: int) -> Recipe:
    """Budgeted in steps: a few hundred photos get many passes, and a million get one."""
    batch_size = 128 if photos >= 2000 else 32
    steps = min(max(8 * photos // batch_size, 240), 8000)
    if settings.epochs:
        steps = ceil(settings.epochs * photos / batch_size)
    recipe = Recipe("adamw", 1e-3, batch_size, steps, ceil(steps / 8), steps // 2, weight_decay=0.1)
    if settings.architecture.evidence:
        steps = steps if settings.epochs else min(max(photos // 20, 150), 600)
        decay = min(max(300 / photos, 0.02), 0.5)
        return Recipe("adamw", 0.04, max(batch_size, 64), steps, steps, weight_decay=decay)
    if settings.architecture.pixels:
        steps = steps if settings.epochs else max(30 * photos // batch_size, 240)
        return replace(recipe, steps=steps, check_every=ceil(steps / 4))
    if settings.architecture.gated and settings.feed_space == "id":
        # The gates pass on only a part of each step, and each binary tag is seldom seen.
        return replace(recipe, learning_rate=3e-3)
    if not settings.architecture.neighbours:
        # With no hidden layer, the fewer the features the further each weight has to go.
        return replace(recipe, learning_rate=recipe.learning_rate * max(512 / width, 1))
    return recipe


def thesis(settings: Settings, photos: int, width: int) -> Recipe:
    """The literal settings, which were made for 110,000 photos and AlexNet's features."""
    epoch = ceil(photos / 64)
    least, most = (5, 15) if settings.architecture.tags else (3, 10)
    return Recipe(
        "rmsprop",
        learning_rate=1e-4,
        batch_size=64,
        steps=(settings.epochs or most) * epoch,
        check_every=epoch,
        least_steps=least * epoch,
        patience=2,
        l2=3e-4,
        standardise=settings.architecture.evidence,
        search_every_tag=False,
    )


RECIPES: dict[str, Callable[[Settings, int, int], Recipe]] = {"default": default, "thesis": thesis}


def recipe_for(settings: Settings, photos: int, width: int) -> Recipe:
    check_choice("recipe", settings.recipe, RECIPES)
    return RECIPES[settings.recipe](settings, photos, width)
