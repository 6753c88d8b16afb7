"""Keras's ``fit`` under a recipe, keeping the weights that did best on validation."""

from collections.abc import Callable
from typing import Any

import numpy as np

from metaclassify.errors import InputError
from metaclassify.framework import is_tensorflow_on_cpu, keras
from metaclassify.models import losses
from metaclassify.progress import progress
from metaclassify.training.recipes import Recipe

_GRADIENT_NORM = 5.0  # Linear LSTMs diverge without it.
_PAIRS_WORTH_COMPILING = 2_000_000  # Of photo and label. XLA takes two seconds to start.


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
    is_tiny: bool = False,
) -> int:
    """Train ``model`` in place, and return the step whose weights it keeps.

    A tiny model spends its time between operations, so many of its steps are run at once.
    """
    # A clone on the same layers is compiled, so that the model itself is saved with no loss.
    clone = keras.Model(model.input, model.outputs[0])
    optimiser = optimiser_for(recipe, fused=is_tensorflow_on_cpu() and not is_tiny)
    pairs = len(feed) * recipe.batch_size * model.outputs[0].shape[-1]
    compiled = True if is_tiny and pairs > _PAIRS_WORTH_COMPILING else "auto"
    options = {"jit_compile": compiled, "steps_per_execution": 50 if is_tiny else 1}
    clone.compile(optimiser, getattr(losses, loss), **options)
    if keras.backend.backend() == "tensorflow":
        feed = _as_dataset(feed)
    with progress(title="Training", unit="steps", total=len(feed)) as bar:
        stopping = _EarlyStopping(recipe, validate, bar)
        clone.fit(feed, shuffle=False, verbose=0, callbacks=[stopping])
    if stopping.best_weights is not None:
        model.set_weights(stopping.best_weights)
    if not all(np.isfinite(weights).all() for weights in model.get_weights()):
        raise InputError("training diverged; scale the features, or use the default recipe")
    return stopping.best_step or stopping.step


class FusedUpdates(keras.Optimizer):
    """One pass over the weights in place of a dozen. On a CPU, XLA slows the rest of a step."""

    def apply(self, grads: list[Any], trainable_variables: Any = None) -> None:
        import tensorflow as tf

        if not self.built:
            self.build(trainable_variables)
        apply = super().apply
        tf.function(lambda x: apply(x, trainable_variables), jit_compile=True)(grads)


class FusedRMSprop(FusedUpdates, keras.optimizers.RMSprop):
    pass


class FusedAdamW(FusedUpdates, keras.optimizers.AdamW):
    pass


def optimiser_for(recipe: Recipe, fused: bool = False) -> keras.Optimizer:
    if recipe.optimiser == "rmsprop":
        kind = FusedRMSprop if fused else keras.optimizers.RMSprop
        return kind(recipe.learning_rate, global_clipnorm=_GRADIENT_NORM)
    warm_up = recipe.steps // 10 + 1
    schedule = keras.optimizers.schedules.CosineDecay(
        0.0,
        max(recipe.steps - warm_up, 1),
        warmup_target=recipe.learning_rate,
        warmup_steps=warm_up,
    )
    kind = FusedAdamW if fused else keras.optimizers.AdamW
    optimiser = kind(schedule, recipe.weight_decay, global_clipnorm=_GRADIENT_NORM)
    optimiser.exclude_from_weight_decay(var_names=["bias"])
    return optimiser


def _as_dataset(feed: keras.utils.Sequence) -> Any:
    """Keras's own dataset tunes itself, and at the end waits up to a minute for the tuner."""
    import tensorflow as tf

    def spec(x: Any) -> tf.TypeSpec:
        kind = tf.SparseTensorSpec if isinstance(x, tf.SparseTensor) else tf.TensorSpec
        return kind((None, *x.shape[1:]), x.dtype)

    batches = tf.data.Dataset.from_generator(
        lambda: map(feed.__getitem__, range(len(feed))),
        output_signature=tf.nest.map_structure(spec, feed[0]),
    )
    options = tf.data.Options()
    options.autotune.enabled = False
    counted = batches.apply(tf.data.experimental.assert_cardinality(len(feed)))
    return counted.prefetch(2).with_options(options)


class _EarlyStopping(keras.callbacks.Callback):
    def __init__(self, recipe: Recipe, validate: Callable[[], float] | None, bar: Any) -> None:
        super().__init__()
        self.recipe, self.validate, self.bar = recipe, validate, bar
        self.step = self.best_step = 0
        self.best_score = -np.inf
        self.best_weights: list[np.ndarray] | None = None

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        recipe, self.step = self.recipe, batch + 1
        self.bar.update(min(self.step, self.bar.total) - self.bar.n)
        if self.validate is None or (self.step % recipe.check_every and self.step < recipe.steps):
            return
        weights = self.model.get_weights()  # Under JAX, this is what brings the layers up to date.
        score = self.validate()
        self.bar.set_postfix(map_label=f"{score:.1f}", refresh=False)
        if score >= self.best_score:
            self.best_score, self.best_step, self.best_weights = score, self.step, weights
        stale = self.step - self.best_step >= recipe.patience * recipe.check_every
        self.model.stop_training = stale and self.step >= recipe.least_steps
