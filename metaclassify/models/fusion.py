"""The default model: two experts and a dozen clues, weighed by judges that all labels share."""

from dataclasses import replace

from metaclassify.evidence import CLUES
from metaclassify.framework import keras, layers
from metaclassify.models.blocks import Inputs, Tensor, dense, hidden, join
from metaclassify.models.spec import ModelSpec

JUDGES = 4
_UNITS_A_JUDGE = 32


def fusion(spec: ModelSpec) -> keras.Model:
    """The experts are solved in closed form, and the judges learn from their held-out opinions."""
    inputs = Inputs(spec)
    blocks = [inputs.features] if spec.details is None else [inputs.features, inputs.details]
    look = join([layers.UnitNormalization()(block) for block in blocks])
    likeness = dense(spec.h, spec, activation="exponential", name="landmarks")(look)
    opinions = [
        _expert(join([look, likeness]), spec, name="pixel_expert"),
        _expert(inputs.tags, spec, name="tag_expert"),
        inputs.raw("evidence", spec.labels, len(CLUES)),
    ]
    verdicts = _judges(spec)(join(opinions))
    return keras.Model(inputs.used, layers.GlobalAveragePooling1D(name="logits")(verdicts))


def _expert(x: Tensor, spec: ModelSpec, name: str) -> Tensor:
    return layers.Reshape((spec.labels, 1))(dense(spec.labels, spec, name=name)(x))


def _judges(spec: ModelSpec) -> keras.Model:
    """From (labels, opinions) to (judges, labels) logits. No weight here belongs to one label."""
    opinions = keras.Input((spec.labels, 2 + len(CLUES)), name="opinions")
    # Frozen, this is a Normalization layer, but one that keeps its statistics in a nested model.
    fixed = {"center": False, "scale": False, "trainable": False}
    x = layers.BatchNormalization(epsilon=1e-9, name="scaling", **fixed)(opinions)
    x = hidden(x, replace(spec, h=JUDGES * _UNITS_A_JUDGE))
    x = layers.Reshape((spec.labels, JUDGES, _UNITS_A_JUDGE))(x)
    start = keras.initializers.Constant(0.0 if spec.prior is None else float(spec.prior.mean()))
    verdict = layers.EinsumDense(
        "blju,ju->blj", (spec.labels, JUDGES), bias_axes="j", bias_initializer=start
    )
    return keras.Model(opinions, layers.Permute((2, 1))(verdict(x)), name="judges")
