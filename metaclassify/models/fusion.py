"""The default model: stacking, with one meta-learner that all labels share."""

from dataclasses import dataclass, replace

from metaclassify.framework import keras, layers
from metaclassify.models.blocks import Inputs, Tensor, dense, hidden, join
from metaclassify.models.spec import ModelSpec

HEADS = 4
_UNITS_A_HEAD = 32


@dataclass(frozen=True)
class MetaLearner:
    model: keras.Model
    """From (labels, meta-features) to (heads, labels) logits. No weight belongs to one label."""
    scaling: keras.Layer


@dataclass(frozen=True)
class FusionNetwork:
    """The model, and the parts of it that are fitted one after another."""

    model: keras.Model
    image_inputs: list[str]
    landmarks: keras.Layer
    pixel_learner: keras.Layer
    tag_learner: keras.Layer
    meta_learner: MetaLearner


def fusion(spec: ModelSpec, meta_features: int) -> FusionNetwork:
    """Two base learners' scores join the other meta-features, and the heads are averaged."""
    inputs = Inputs(spec)
    landmarks = dense(spec.h, spec, activation="exponential", name="landmarks")
    pixel_learner = dense(spec.labels, spec, name="pixel_learner")
    tag_learner = dense(spec.labels, spec, name="tag_learner")

    image = join([layers.UnitNormalization()(x) for x in (inputs.features, *inputs.blocks)])
    scores = [pixel_learner(join([image, landmarks(image)])), tag_learner(inputs.tags)]
    stacked = join(
        [
            *(layers.Reshape((spec.labels, 1))(x) for x in scores),
            inputs.raw("meta_features", spec.labels, meta_features),
        ]
    )
    meta_learner = _meta_learner(stacked, spec)
    logits = layers.GlobalAveragePooling1D(name="logits")(meta_learner.model(stacked))
    model = keras.Model(inputs.used, logits)
    image_inputs = ["features", *spec.blocks]
    return FusionNetwork(model, image_inputs, landmarks, pixel_learner, tag_learner, meta_learner)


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
