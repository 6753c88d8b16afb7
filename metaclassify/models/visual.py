"""The baseline that sees only pixels."""

from dataclasses import replace

from metaclassify.framework import keras
from metaclassify.models.blocks import Inputs, classify
from metaclassify.models.spec import ModelSpec


def visual(spec: ModelSpec) -> keras.Model:
    """One dense layer on the features; with no hidden layer, there is nothing to drop out."""
    inputs = Inputs(spec)
    return classify(inputs, [inputs.features], replace(spec, dropout=0.0))
