"""One small Keras transformer, which serves CLIP and SigLIP, for images and for text.

Layers take their weights as they are laid. Tokens travel flat, as (batch x tokens, width), so
that every dense layer is one plain matrix product, which is what LiteRT runs in int8.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from metaclassify.framework import keras, layers, ops

Tensor = Any
Weights = Mapping[str, np.ndarray]
HEAD_WIDTH = 64
PATCH_BLOCK = 9
"""The patches after this block still hold what the last ones drop to match a caption."""


class PatchDense(layers.Dense):
    """A dense layer on RGB pixels, row by row, whose weights need a gentler rounding."""


class Affine(NamedTuple):
    """A dense layer's (inputs, outputs) kernel and bias, or a layer norm's gain and bias."""

    weight: np.ndarray
    bias: np.ndarray

    @classmethod
    def read(cls, weights: Weights, prefix: str) -> "Affine":
        """From a PyTorch checkpoint, which stores kernels transposed."""
        return cls(weights[f"{prefix}weight"].T, weights[f"{prefix}bias"])

    @classmethod
    def unbiased(cls, kernel: np.ndarray) -> "Affine":
        return cls(kernel, np.zeros(kernel.shape[1], np.float32))

    def times(self, factor: float) -> "Affine":
        return Affine(self.weight * factor, self.bias * factor)

    def split(self, parts: int) -> list["Affine"]:
        pairs = zip(np.split(self.weight, parts, axis=1), np.split(self.bias, parts), strict=True)
        return [Affine(*pair) for pair in pairs]


class Block(NamedTuple):
    """The weights of one residual block."""

    attention_norm: Affine
    query: Affine
    key: Affine
    value: Affine
    mix: Affine
    mlp_norm: Affine
    expand: Affine
    contract: Affine


def loaded(layer: keras.Layer, x: Tensor, *weights: np.ndarray) -> Tensor:
    """Apply ``layer`` to ``x`` with these weights."""
    y = layer(x)
    layer.set_weights(list(weights))
    return y


def dense(x: Tensor, affine: Affine, kind: type = layers.Dense) -> Tensor:
    return loaded(kind(len(affine.bias), kernel_initializer="zeros"), x, *affine)


def flatten(x: Tensor) -> Tensor:
    return ops.reshape(x, (-1, x.shape[-1]))


def lookup(indices: Tensor, table: np.ndarray) -> Tensor:
    return loaded(layers.Embedding(*table.shape, embeddings_initializer="zeros"), indices, table)


def embed_patches(
    pixels: Tensor, kernel: np.ndarray, mean: Sequence[float], deviation: Sequence[float]
) -> Tensor:
    """Pixels in 0..255 to (batch, patches, width), by a (width, 3, side, side) kernel."""
    width, _, side, _ = kernel.shape
    across = pixels.shape[1] // side
    strips = ops.reshape(pixels, (-1, side, across, side * 3))
    patches = ops.reshape(ops.transpose(strips, (0, 2, 1, 3)), (-1, side * side * 3))

    scaled = kernel.transpose(0, 2, 3, 1) / np.array(deviation, np.float32)
    bias = -(scaled * np.array(mean, np.float32)).sum(axis=(1, 2, 3))
    tokens = dense(patches, Affine(scaled.reshape(width, -1).T / 255, bias), PatchDense)
    return ops.reshape(tokens, (-1, across * across, width))


def pooled_patches(patches: Tensor) -> list[Tensor]:
    """Their mean, and the extremes, which keep what shows in only a few of them."""
    return [pool(patches, axis=1) for pool in (ops.mean, ops.max, ops.min)]


def _weighed_in_order(logits: Tensor, values: Tensor) -> Tensor:
    """``softmax(logits) @ values``, to the last bit the same wherever a text stands in its row.

    A matrix product adds its terms in order, so hidden tokens change nothing. Softmax adds them
    in lanes, and int8 would magnify that noise until a tag's vector depended on its company.
    """
    odds = ops.exp(logits - ops.max(logits, axis=-1, keepdims=True))
    return ops.matmul(odds, values) / ops.matmul(odds, np.ones((odds.shape[-1], 1), np.float32))


@dataclass(frozen=True)
class Transformer:
    """Lays blocks over sequences of a fixed length."""

    tokens: int
    activation: Callable[[Tensor], Tensor]
    epsilon: float
    gain: float = 1.0
    """The blocks compute ``activation(gain * x) / gain``, with the gain inside their weights."""

    def norm(self, x: Tensor, affine: Affine) -> Tensor:
        """Layer normalisation; Keras's own layer converts to twice as many passes over ``x``."""
        x = ops.cast(x, "float32")
        x -= ops.mean(x, axis=-1, keepdims=True)
        x *= ops.rsqrt(ops.mean(ops.square(x), axis=-1, keepdims=True) + self.epsilon)
        return x * affine.weight + affine.bias

    def block(self, x: Tensor, block: Block, bias: Tensor = None) -> Tensor:
        """``bias`` is added to the attention logits: (batch, 1, tokens, tokens)."""
        normed = self.norm(x, block.attention_norm)
        return self.feed_forward(x + self.attend(normed, self.tokens, normed, block, bias), block)

    def closing_block(self, x: Tensor, block: Block) -> Tensor:
        """The same for the first token alone, when nothing reads the others afterwards."""
        normed = self.norm(x, block.attention_norm)
        attended = self.attend(self.first_token(normed), 1, normed, block)
        return self.feed_forward(self.first_token(x) + attended, block)

    def attend(
        self, queries: Tensor, count: int, context: Tensor, block: Block, bias: Tensor = None
    ) -> Tensor:
        """Let ``count`` queries of each sequence attend to its context."""
        width = context.shape[-1]

        def heads(x: Tensor, length: int) -> Tensor:
            split = ops.reshape(x, (-1, length, width // HEAD_WIDTH, HEAD_WIDTH))
            return ops.transpose(split, (0, 2, 1, 3))

        query = heads(dense(queries, block.query.times(HEAD_WIDTH**-0.5)), count)
        key = heads(dense(context, block.key), self.tokens)
        value = heads(dense(context, block.value), self.tokens)
        logits = ops.matmul(query, ops.transpose(key, (0, 1, 3, 2)))
        if bias is None:
            mixed = ops.matmul(ops.softmax(logits), value)
        else:
            mixed = _weighed_in_order(logits + bias, value)
        return dense(ops.reshape(ops.transpose(mixed, (0, 2, 1, 3)), (-1, width)), block.mix)

    def feed_forward(self, x: Tensor, block: Block) -> Tensor:
        expanded = dense(self.norm(x, block.mlp_norm), block.expand.times(self.gain))
        contract = block.contract._replace(weight=block.contract.weight / self.gain)
        return x + dense(self.activation(expanded), contract)

    def sequences(self, x: Tensor) -> Tensor:
        """Flat tokens as (batch, tokens, width)."""
        return ops.reshape(x, (-1, self.tokens, x.shape[-1]))

    def first_token(self, x: Tensor) -> Tensor:
        return self.sequences(x)[:, 0]
