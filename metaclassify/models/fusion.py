"""The default model: a stack whose meta-learner all labels share, and a linear model beside it."""

from dataclasses import dataclass, replace

import numpy as np

from metaclassify.framework import keras, layers
from metaclassify.models.blocks import Inputs, Tensor, dense, hidden, join
from metaclassify.models.spec import ModelSpec

HEADS = 4
PRIORS = 2
"""Each label's name logit and tag lift."""
_UNITS_A_HEAD = 32
_REJECTION = 8.0


@dataclass(frozen=True)
class MetaLearner:
    model: keras.Model
    """From (labels, meta-features) to (heads, labels) logits. No weight belongs to one label."""
    scaling: keras.Layer


@dataclass(frozen=True)
class Stack:
    """The stacked model, and the parts of it that are fitted one after another."""

    model: keras.Model
    landmarks: keras.Layer
    pixel_learner: keras.Layer
    tag_learner: keras.Layer
    meta_learner: MetaLearner


def stack(inputs: Inputs, image: Tensor, meta_features: int) -> Stack:
    """Two base learners' scores join the other meta-features, and the heads are averaged."""
    spec = inputs.spec
    landmarks = dense(spec.h, spec, activation="exponential", name="landmarks")
    pixel_learner = dense(spec.labels, spec, name="pixel_learner")
    tag_learner = dense(spec.labels, spec, name="tag_learner")

    scores = [pixel_learner(join([image, landmarks(image)])), tag_learner(inputs.tags)]
    stacked = join(
        [*map(_as_column, scores), inputs.raw("meta_features", spec.labels, meta_features)]
    )
    meta_learner = _meta_learner(stacked, spec)
    logits = layers.GlobalAveragePooling1D(name="stacked_logits")(meta_learner.model(stacked))
    model = keras.Model(dict(inputs.used), logits)
    return Stack(model, landmarks, pixel_learner, tag_learner, meta_learner)


def image_features(inputs: Inputs) -> Tensor:
    """Each block standardised and at length one."""
    return join([layers.UnitNormalization()(x) for x in (inputs.features, *inputs.blocks)])


def reject_unnamed(logits: Tensor, inputs: Inputs, least: float) -> Tensor:
    """Lower all the logits of a photo for which no label's name has a logit of ``least``."""
    best = layers.GlobalMaxPooling1D()(inputs.raw("names", inputs.spec.labels, 1))
    penalty = layers.ReLU()(layers.Rescaling(-_REJECTION, offset=_REJECTION * least)(best))
    return layers.Subtract()([logits, penalty])


def linear(
    inputs: Inputs,
    image: Tensor,
    stacked_logits: Tensor | None,
    label_weights: np.ndarray,
    image_weights: np.ndarray,
    intercepts: np.ndarray,
) -> Tensor:
    """The pixels' logits, plus each label's own mix of its priors and its stacked logit."""
    labels = inputs.spec.labels
    scores = [inputs.raw("priors", labels, PRIORS)]
    if stacked_logits is not None:
        scores.append(_as_column(stacked_logits))
    mix = layers.EinsumDense("blk,lk->bl", (labels,), name="mix")
    pixels = layers.Dense(labels, name="linear_pixels")
    logits = layers.Add()([mix(join(scores)), pixels(image)])
    mix.set_weights([label_weights[:, : PRIORS + len(scores) - 1]])
    pixels.set_weights([image_weights, intercepts])
    return logits


def _as_column(x: Tensor) -> Tensor:
    return layers.Reshape((x.shape[1], 1))(x)


def _meta_learner(like: Tensor, spec: ModelSpec) -> MetaLearner:
    stacked = keras.Input(like.shape[1:], name="stacked")
    # Frozen, this is a Normalization layer, but one that keeps its statistics in a nested model.
    scaling = layers.BatchNormalization(epsilon=1e-9, center=False, scale=False, trainable=False)
    x = hidden(scaling(stacked), replace(spec, h=HEADS * _UNITS_A_HEAD))
    x = layers.Reshape((spec.labels, HEADS, _UNITS_A_HEAD))(x)
    start = keras.initializers.Constant(0.0 if spec.prior is None else float(spec.prior.mean()))
    heads = layers.EinsumDense(
        "blju,ju->blj", (spec.labels, HEADS), bias_axes="j", bias_initializer=start
    )
    model = keras.Model(stacked, layers.Permute((2, 1))(heads(x)), name="meta_learner")
    return MetaLearner(model, scaling)
