"""Recurrent neighbours: their order of distance matters."""

from metaclassify.framework import keras
from metaclassify.models.blocks import Inputs, classify, encode_neighbours, hidden, lstm_pool
from metaclassify.models.spec import ModelSpec


def rtn(spec: ModelSpec) -> keras.Model:
    """The photo's features beside an LSTM over its neighbours', nearest first."""
    inputs = Inputs(spec)
    streams = [
        hidden(inputs.features, spec),
        encode_neighbours(inputs.neighbour_features, inputs.mask, spec, pool=lstm_pool),
    ]
    return classify(inputs, streams, spec)
