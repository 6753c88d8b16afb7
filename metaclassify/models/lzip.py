"""Features and tags zipped into one sequence."""

from metaclassify.framework import keras, layers
from metaclassify.models.blocks import Inputs, Tensor, classify_sequence, hidden, join
from metaclassify.models.spec import ModelSpec


def lzip(spec: ModelSpec) -> keras.Model:
    """One LSTM over the photo's features and tags, and then each neighbour's in turn."""
    inputs = Inputs(spec)
    neighbours = join(
        [hidden(inputs.neighbour_features, spec), hidden(inputs.neighbour_tags, spec)]
    )
    streams = [
        hidden(inputs.features, spec),
        hidden(inputs.tags, spec),
        layers.Flatten()(neighbours),
    ]
    return classify_sequence(inputs, streams, spec, mask=_zipped(inputs.mask, spec))


def _zipped(mask: Tensor, spec: ModelSpec) -> Tensor:
    """Each neighbour's mask twice, after two ones for the photo itself."""
    empty = layers.Reshape((spec.m, 1))(layers.Rescaling(-1.0, offset=1.0)(mask))
    empty = layers.UpSampling1D(2)(layers.ZeroPadding1D((1, 0))(empty))
    return layers.Rescaling(-1.0, offset=1.0)(layers.Flatten()(empty))
