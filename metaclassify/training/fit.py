"""Keras's ``fit`` under a recipe, keeping the weights that did best on validation."""

from collections.abc import Callable
from typing import Any

import numpy as np

from metaclassify.errors import InputError
from metaclassify.framework import keras, sees_gpu
from metaclassify.models.registry import find_loss
from metaclassify.progress import progress
from metaclassify.training.recipes import Recipe

_GRADIENT_NORM = 5.0  # Linear LSTMs diverge without it.
_WORTH_COMPILING = 50_000_000  # Weights times steps.


def start_afresh(seed: int) -> None:
    """Make what is built next depend on ``seed`` alone, down to the layers' names."""
    keras.backend.clear_session(free_memory=False)
    keras.utils.set_random_seed(seed)


def fit(
    model: keras.Model,
    feed: keras.utils.Sequence,
    loss: str,
    recipe: Recipe,
    validate: Callable[[], float] | None = None,
) -> int:
    """Train ``model`` in place, and return the step whose weights it keeps."""
    # A twin with the same layers is compiled, so that the model itself is saved with no loss.
    twin, optimiser = keras.Model(model.input, model.outputs[0]), optimiser_for(recipe)
    if keras.backend.backend() == "tensorflow":
        from metaclassify.training import shortcuts

        feed = shortcuts.as_dataset(feed)
        if not sees_gpu() and twin.count_params() * recipe.steps > _WORTH_COMPILING:
            shortcuts.fuse_updates(optimiser, twin.trainable_variables)
    twin.compile(optimiser, find_loss(loss))
    with progress(title="Training", unit="steps", total=len(feed)) as bar:
        watcher = _Watcher(recipe, validate, bar)
        twin.fit(feed, shuffle=False, verbose=0, callbacks=[watcher])
    if watcher.best_weights is not None:
        model.set_weights(watcher.best_weights)
    if not all(np.isfinite(weights).all() for weights in model.get_weights()):
        raise InputError("training diverged; scale the features, or use the default recipe")
    return watcher.best_step or watcher.step


def optimiser_for(recipe: Recipe) -> keras.Optimizer:
    if recipe.optimiser == "rmsprop":
        return keras.optimizers.RMSprop(recipe.learning_rate, global_clipnorm=_GRADIENT_NORM)
    warm_up = recipe.steps // 10 + 1
    schedule = keras.optimizers.schedules.CosineDecay(
        0.0,
        max(recipe.steps - warm_up, 1),
        warmup_target=recipe.learning_rate,
        warmup_steps=warm_up,
    )
    optimiser = keras.optimizers.AdamW(
        schedule, recipe.weight_decay, global_clipnorm=_GRADIENT_NORM
    )
    optimiser.exclude_from_weight_decay(var_names=["bias"])
    return optimiser


class _Watcher(keras.callbacks.Callback):
    def __init__(self, recipe: Recipe, validate: Callable[[], float] | None, bar: Any) -> None:
        super().__init__()
        self.recipe, self.validate, self.bar = recipe, validate, bar
        self.step = self.best_step = 0
        self.best_score = -np.inf
        self.best_weights: list[np.ndarray] | None = None

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        recipe, self.step = self.recipe, batch + 1
        self.bar.update()
        if self.validate is None or (self.step % recipe.check_every and self.step < recipe.steps):
            return
        weights = self.model.get_weights()  # Under JAX, this is what brings the layers up to date.
        score = self.validate()
        self.bar.set_postfix(map_label=f"{score:.1f}", refresh=False)
        if score >= self.best_score:
            self.best_score, self.best_step, self.best_weights = score, self.step, weights
        stale = self.step - self.best_step >= recipe.patience * recipe.check_every
        self.model.stop_training = stale and self.step >= recipe.least_steps
