import numpy as np

from metaclassify.encoders.runtime import LiteRunner, converted
from metaclassify.encoders.transformer import Affine, PatchDense, dense
from metaclassify.framework import keras, layers


def test_a_layer_on_smooth_pixels_loses_far_less_than_by_plain_rounding():
    random, side = np.random.default_rng(0), 16
    kernel = random.standard_normal((side * side * 3, 32), np.float32)
    ramps = np.linspace(0, 255, side * side)[:, None] * random.random((4, 1, 3)) ** 0.2
    pixels = ramps.reshape(4, -1).astype(np.float32)

    def error(kind):
        x = keras.Input((len(kernel),))
        network = keras.Model(x, dense(x, Affine.unbiased(kernel), kind))
        run = LiteRunner(converted(kind.__name__, lambda: network))
        return np.abs(run(pixels) - pixels @ kernel).mean()

    assert error(PatchDense) < error(layers.Dense) / 2
