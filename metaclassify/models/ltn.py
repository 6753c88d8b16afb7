"""Love Thy Neighbours (Johnson et al., 2015), and the thesis's two variants that see tags."""

from metaclassify.framework import keras
from metaclassify.models.blocks import (
    Inputs,
    Tensor,
    classify,
    encode_neighbours,
    hidden,
    join,
    max_pool,
)
from metaclassify.models.spec import ModelSpec


def ltn(spec: ModelSpec) -> keras.Model:
    """The photo's features beside the maximum over its neighbours'."""
    inputs = Inputs(spec)
    return _beside_neighbours(inputs, inputs.features, inputs.neighbour_features, spec)


def ltn_vecs(spec: ModelSpec) -> keras.Model:
    """As ``ltn``, with the photo's tag vector joined to its features."""
    inputs = Inputs(spec)
    own = join([inputs.features, inputs.tags])
    return _beside_neighbours(inputs, own, inputs.neighbour_features, spec)


def ltn_allvecs(spec: ModelSpec) -> keras.Model:
    """As ``ltn-vecs``, with the neighbours' tag vectors joined to theirs."""
    inputs = Inputs(spec)
    own = join([inputs.features, inputs.tags])
    neighbours = join([inputs.neighbour_features, inputs.neighbour_tags])
    return _beside_neighbours(inputs, own, neighbours, spec)


def _beside_neighbours(
    inputs: Inputs, own: Tensor, neighbours: Tensor, spec: ModelSpec
) -> keras.Model:
    streams = [hidden(own, spec), encode_neighbours(neighbours, inputs.mask, spec, pool=max_pool)]
    return classify(inputs, streams, spec)
