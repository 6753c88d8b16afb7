"""One small Keras transformer, which serves every family, for images and for text.

Layers take their weights as they are laid. Tokens travel flat, as (batch x tokens, width), so
that every dense layer is one plain matrix product, which is what LiteRT runs in int8.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from metaclassify.encoders.towers import ImageTower, Tower
from metaclassify.framework import keras, layers, ops

Tensor = Any
Weights = Mapping[str, np.ndarray]
TRANSFORMERS_BLOCK = (
    "layer_norm1.",
    *(f"self_attn.{name}_proj." for name in ("q", "k", "v", "out")),
    *("layer_norm2.", "mlp.fc1.", "mlp.fc2."),
)
"""What Transformers calls the parts of a `Block` in CLIP and SigLIP."""


class PatchDense(layers.Dense):
    """A dense layer on RGB pixels, row by row, whose weights need a gentler rounding."""


class Affine(NamedTuple):
    """A dense layer's (inputs, outputs) kernel and bias, or a layer norm's gain and bias."""

    weight: np.ndarray
    bias: np.ndarray

    @classmethod
    def read(cls, weights: Weights, prefix: str) -> Affine:
        """From a PyTorch checkpoint, which stores kernels transposed."""
        weight = weights[f"{prefix}weight"]
        return cls(weight.T, weights.get(f"{prefix}bias", np.zeros(len(weight), np.float32)))

    @classmethod
    def unbiased(cls, kernel: np.ndarray) -> Affine:
        return cls(kernel, np.zeros(kernel.shape[1], np.float32))

    def times(self, factor: float | np.ndarray) -> Affine:
        return Affine(self.weight * factor, self.bias * factor)

    def split(self, parts: int) -> list[Affine]:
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

    @classmethod
    def read(cls, weights: Weights, prefix: str, parts: Sequence[str]) -> Block:
        """``parts`` name the fields in order; a single name may hold query, key and value."""
        found = [Affine.read(weights, prefix + part) for part in parts]
        if len(found) < len(cls._fields):
            found[1:2] = found[1].split(3)
        return cls(*found)


def block_prefixes(weights: Weights, prefix: str) -> list[str]:
    """The beginning of the names of each block's weights, as in ``layers.0.``."""
    numbers = {
        name.removeprefix(prefix).split(".")[0] for name in weights if name.startswith(prefix)
    }
    return [f"{prefix}{index}." for index in range(len(numbers))]


def patch_depth(depth: int) -> int:
    """After so many blocks, patches still hold what the last ones drop to match a caption."""
    return depth * 5 // 6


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
    """Flat tokens, from (batch, tokens) indices."""
    layer = layers.Embedding(*table.shape, embeddings_initializer="zeros")
    return loaded(layer, ops.reshape(indices, (-1,)), table)


def embed_patches(pixels: Tensor, kernel: np.ndarray, tower: ImageTower) -> Tensor:
    """Pixels in 0..255 to (batch, patches, width), by a (width, 3, side, side) kernel."""
    width, _, side, _ = kernel.shape
    across = pixels.shape[1] // side
    strips = ops.reshape(pixels, (-1, side, across, side * 3))
    patches = ops.reshape(ops.transpose(strips, (0, 2, 1, 3)), (-1, side * side * 3))

    scaled = kernel.transpose(0, 2, 3, 1) / np.array(tower.deviation, np.float32)
    bias = -(scaled * np.array(tower.mean, np.float32)).sum(axis=(1, 2, 3))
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


def _swiglu(x: Tensor) -> Tensor:
    gate, value = ops.split(x, 2, axis=-1)
    return ops.silu(gate) * value


_ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "quick_gelu": ops.silu,
    "gelu": partial(ops.gelu, approximate=False),
    "gelu_pytorch_tanh": partial(ops.gelu, approximate=True),
    "swiglu": _swiglu,
    "relu": ops.relu,
}
_QUICK_GELU_GAIN = 1.702  # It is silu(gain * x) / gain, and the gain goes into the weights.


@dataclass(frozen=True)
class Transformer:
    """Lays blocks over sequences of a fixed length."""

    tokens: int
    tower: Tower

    def norm(self, x: Tensor, affine: Affine) -> Tensor:
        """Layer normalisation; Keras's own layer converts to twice as many passes over ``x``."""
        x = ops.cast(x, "float32")
        x -= ops.mean(x, axis=-1, keepdims=True)
        x *= ops.rsqrt(ops.mean(ops.square(x), axis=-1, keepdims=True) + self.tower.epsilon)
        return x * affine.weight + affine.bias

    def block(self, x: Tensor, block: Block, bias: Tensor = None) -> Tensor:
        """``bias`` is added to the attention logits: (batch, 1, tokens, tokens)."""
        normed = self.norm(x, block.attention_norm)
        return self.feed_forward(x + self.attend(normed, self.tokens, normed, block, bias), block)

    def post_norm_block(self, x: Tensor, block: Block, bias: Tensor) -> Tensor:
        """BERT's order, in which each normalisation follows its sum."""
        x = self.norm(x + self.attend(x, self.tokens, x, block, bias), block.attention_norm)
        return self.norm(x + self.mlp(x, block), block.mlp_norm)

    def closing_block(self, x: Tensor, block: Block) -> Tensor:
        """`block` for the first token alone, when nothing reads the others afterwards."""
        normed = self.norm(x, block.attention_norm)
        attended = self.attend(self.first_token(normed), 1, normed, block)
        return self.feed_forward(self.first_token(x) + attended, block)

    def attend(
        self, queries: Tensor, count: int, context: Tensor, block: Block, bias: Tensor = None
    ) -> Tensor:
        """Let ``count`` queries of each sequence attend to its context."""
        width = context.shape[-1]
        head_width = width // self.tower.heads

        def heads(x: Tensor, length: int) -> Tensor:
            split = ops.reshape(x, (-1, length, self.tower.heads, head_width))
            return ops.transpose(split, (0, 2, 1, 3))

        query = heads(dense(queries, block.query.times(head_width**-0.5)), count)
        key = heads(dense(context, block.key), self.tokens)
        value = heads(dense(context, block.value), self.tokens)
        logits = ops.matmul(query, ops.transpose(key, (0, 1, 3, 2)))
        if bias is None:
            mixed = ops.matmul(ops.softmax(logits), value)
        else:
            mixed = _weighed_in_order(logits + bias, value)
        return dense(ops.reshape(ops.transpose(mixed, (0, 2, 1, 3)), (-1, width)), block.mix)

    def feed_forward(self, x: Tensor, block: Block) -> Tensor:
        return x + self.mlp(self.norm(x, block.mlp_norm), block)

    def mlp(self, x: Tensor, block: Block) -> Tensor:
        gain = _QUICK_GELU_GAIN if self.tower.activation == "quick_gelu" else 1.0
        expanded = _ACTIVATIONS[self.tower.activation](dense(x, block.expand.times(gain)))
        return dense(expanded, block.contract._replace(weight=block.contract.weight / gain))

    def sequences(self, x: Tensor) -> Tensor:
        """Flat tokens as (batch, tokens, width)."""
        return ops.reshape(x, (-1, self.tokens, x.shape[-1]))

    def first_token(self, x: Tensor) -> Tensor:
        return self.sequences(x)[:, 0]
