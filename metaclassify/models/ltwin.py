"""Twin streams: one for features and one for tags, each with the photo and its neighbours."""

from metaclassify.framework import keras
from metaclassify.models.blocks import (
    Inputs,
    Pooling,
    Tensor,
    classify,
    classify_sequence,
    encode_neighbours,
    hidden,
    lstm_pool,
    max_pool,
)
from metaclassify.models.spec import ModelSpec


def ltwin(spec: ModelSpec) -> keras.Model:
    """Both streams max-pooled over the neighbours."""
    inputs = Inputs(spec)
    return classify(inputs, _twin_streams(inputs, spec, max_pool), spec)


def ltwin_rnn(spec: ModelSpec) -> keras.Model:
    """Each stream with its own LSTM over the neighbours."""
    inputs = Inputs(spec)
    return classify(inputs, _twin_streams(inputs, spec, lstm_pool), spec)


def ltwin_2rnn(spec: ModelSpec) -> keras.Model:
    """As ``ltwin-rnn``, with a last LSTM over the four streams in place of the dense layer."""
    inputs = Inputs(spec)
    return classify_sequence(inputs, _twin_streams(inputs, spec, lstm_pool), spec)


def _twin_streams(inputs: Inputs, spec: ModelSpec, pool: Pooling) -> list[Tensor]:
    return [
        hidden(inputs.features, spec),
        encode_neighbours(inputs.neighbour_features, inputs.mask, spec, pool),
        hidden(inputs.tags, spec),
        encode_neighbours(inputs.neighbour_tags, inputs.mask, spec, pool),
    ]
