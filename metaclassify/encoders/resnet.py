"""ResNets (He et al., 2016) of any depth, laid from the names in a timm checkpoint."""

from itertools import count, takewhile

import numpy as np

from metaclassify.encoders.towers import ImageTower
from metaclassify.encoders.transformer import Tensor, Weights, loaded
from metaclassify.framework import layers, ops


def image_tower(weights: Weights, tower: ImageTower, pixels: Tensor) -> Tensor:
    mean, deviation = np.array([tower.mean, tower.deviation], np.float32) * 255
    x = ops.relu(_convolve((pixels - mean) / deviation, weights, "conv1", "bn1", stride=2))
    x = layers.MaxPooling2D(3, strides=2)(layers.ZeroPadding2D(1)(x))
    for stage in range(1, 5):
        names = (f"layer{stage}.{index}" for index in count())
        for name in takewhile(lambda name: f"{name}.conv1.weight" in weights, names):
            x = _block(x, weights, name, stride=2 if stage > 1 and name.endswith(".0") else 1)
    return layers.GlobalAveragePooling2D(dtype="float32")(x)


def _block(x: Tensor, weights: Weights, name: str, stride: int) -> Tensor:
    depth = 3 if f"{name}.conv3.weight" in weights else 2
    y = x
    for step in range(1, depth + 1):
        step_stride = stride if step == depth - 1 else 1
        y = _convolve(y, weights, f"{name}.conv{step}", f"{name}.bn{step}", step_stride)
        y = ops.relu(y) if step < depth else y
    if f"{name}.downsample.0.weight" in weights:
        x = _convolve(x, weights, f"{name}.downsample.0", f"{name}.downsample.1", stride)
    return ops.relu(x + y)


def _convolve(x: Tensor, weights: Weights, name: str, norm: str, stride: int) -> Tensor:
    """A convolution with its batch normalisation folded in, padded evenly as PyTorch does."""
    gain = weights[f"{norm}.weight"] / np.sqrt(weights[f"{norm}.running_var"] + 1e-5)
    bias = weights[f"{norm}.bias"] - weights[f"{norm}.running_mean"] * gain
    kernel = weights[f"{name}.weight"].transpose(2, 3, 1, 0) * gain
    side = len(kernel)
    if stride > 1 and side > 1:
        x = layers.ZeroPadding2D(side // 2)(x)
    padding = "same" if stride == 1 else "valid"
    layer = layers.Conv2D(len(bias), side, stride, padding, kernel_initializer="zeros")
    return loaded(layer, x, kernel, bias)
