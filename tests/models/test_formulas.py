"""Each of the thesis's architectures against its formula, in NumPy."""

import numpy as np
import pytest
from scipy.special import expit

from metaclassify.framework import keras, layers
from metaclassify.methods import METHODS
from metaclassify.models.spec import ModelSpec, Scaling

WIDTHS = {"features": 5, "tags": 7}
MAX_POOLED = ["ltn", "ltn-vecs", "ltn-allvecs", "ltwin"]
RECURRENT = ["rtn", "ltwin-rnn", "ltwin-2rnn", "lzip"]


def build(name):
    keras.utils.set_random_seed(0)
    spec = ModelSpec(4, *(Scaling.none(width) for width in WIDTHS.values()), m=3, h=6)
    model = METHODS[name].build(spec)
    random = np.random.default_rng(0)
    model.set_weights([random.normal(0, 0.4, x.shape) for x in model.get_weights()])
    inputs = {k: np.float32(random.normal(size=(1, *x.shape[1:]))) for k, x in model.input.items()}
    return model, inputs


def weights_by_source(model, kind):
    """Each layer of a kind, under the names of the inputs that reach it."""

    def sources(tensor):
        layer = tensor._keras_history.operation
        if isinstance(layer, layers.InputLayer):
            return {layer.name} - {"mask"}
        return set().union(*map(sources, keras.tree.flatten(layer.input)))

    chosen = [x for x in model.layers if isinstance(x, kind) and x.name != "logits"]
    return {"+".join(sorted(sources(x.output))): x.get_weights() for x in chosen}


def lstm(steps, kernel, recurrent, bias):
    state = cell = np.zeros(len(recurrent))
    for step in steps:
        enter, forget, candidate, leave = np.split(step @ kernel + state @ recurrent + bias, 4)
        cell = expit(forget) * cell + expit(enter) * candidate
        state = expit(leave) * cell
    return state


def formula(name, model, inputs, found):
    x = {k: v[0, :found] if k.startswith("neighbour") else v[0] for k, v in inputs.items()}
    dense, recurrent = (weights_by_source(model, kind) for kind in (layers.Dense, layers.LSTM))
    last = model.get_layer("logits").get_weights()

    def hidden(*names):
        kernel, bias = dense["+".join(names)]
        return np.maximum(np.concatenate([x[name] for name in names], axis=-1) @ kernel + bias, 0)

    def output(*parts):
        return np.concatenate(parts) @ last[0] + last[1]

    def largest(*names):
        return hidden(*names).max(axis=0, initial=0)

    def in_turn(name):
        return lstm(hidden(name), *recurrent[name])

    def twins(pool):
        return (
            hidden("features"),
            pool("neighbour_features"),
            hidden("tags"),
            pool("neighbour_tags"),
        )

    def zipped():
        pairs = zip(hidden("neighbour_features"), hidden("neighbour_tags"), strict=True)
        return [hidden("features"), hidden("tags"), *(step for pair in pairs for step in pair)]

    return {
        "visual": lambda: output(x["features"]),
        "ltn": lambda: output(hidden("features"), largest("neighbour_features")),
        "ltn-vecs": lambda: output(hidden("features", "tags"), largest("neighbour_features")),
        "ltn-allvecs": lambda: output(
            hidden("features", "tags"), largest("neighbour_features", "neighbour_tags")
        ),
        "rtn": lambda: output(hidden("features"), in_turn("neighbour_features")),
        "ltwin": lambda: output(*twins(largest)),
        "ltwin-rnn": lambda: output(*twins(in_turn)),
        "ltwin-2rnn": lambda: lstm(twins(in_turn), *last),
        "lzip": lambda: lstm(zipped(), *last),
    }[name]()


@pytest.mark.parametrize("name", ["visual", *MAX_POOLED, *RECURRENT])
def test_the_forward_pass_follows_the_formula_and_never_reads_an_empty_place(name):
    model, inputs = build(name)
    for found in (3, 1, 0):
        if "mask" in inputs:
            inputs["mask"] = np.float32(np.arange(3) < found)[None]
        expected = formula(name, model, inputs, found)
        np.testing.assert_allclose(model(inputs)[0], expected, atol=1e-5)


@pytest.mark.parametrize("name", [*MAX_POOLED, *RECURRENT])
def test_only_recurrent_models_mind_the_neighbours_order(name):
    model, inputs = build(name)
    inputs["mask"] = np.ones((1, 3), np.float32)
    backwards = {k: x[:, ::-1] if k.startswith("neighbour") else x for k, x in inputs.items()}
    assert np.allclose(model(inputs), model(backwards), atol=1e-5) == (name in MAX_POOLED)
