"""DINOv2 (Oquab et al., 2023), with or without registers, from a Transformers checkpoint."""

from math import isqrt

import numpy as np
from PIL import Image

from metaclassify.encoders.towers import ImageTower
from metaclassify.encoders.transformer import (
    Affine,
    Block,
    Tensor,
    Transformer,
    Weights,
    block_prefixes,
    embed_patches,
    flatten,
    pooled_patches,
)
from metaclassify.framework import ops

_ATTENTION = [f"attention.attention.{name}." for name in ("query", "key", "value")]
_REGISTERS = "embeddings.register_tokens"


def image_tower(weights: Weights, tower: ImageTower, pixels: Tensor) -> Tensor:
    """No caption shaped the last blocks, so the patches are pooled at the very end."""
    kernel = weights["embeddings.patch_embeddings.projection.weight"]
    leading, positions = _added_tokens(weights, across=pixels.shape[1] // kernel.shape[-1])
    stack = Transformer(len(leading) + len(positions), tower)

    x = ops.pad(embed_patches(pixels, kernel, tower), ((0, 0), (len(leading), 0), (0, 0)))
    x = flatten(x + np.concatenate([leading, positions])[None])
    for prefix in block_prefixes(weights, "encoder.layer."):
        x = stack.block(x, _block(weights, tower, prefix))
    x = stack.sequences(stack.norm(x, Affine.read(weights, "layernorm.")))
    return ops.concatenate([x[:, 0], *pooled_patches(x[:, len(leading) :])], axis=1)


def _block(weights: Weights, tower: ImageTower, prefix: str) -> Block:
    """With its two layer scales folded into the layers before them."""
    mlp = ("weights_in", "weights_out") if tower.activation == "swiglu" else ("fc1", "fc2")
    parts = ["norm1.", *_ATTENTION, "attention.output.dense.", "norm2."]
    block = Block.read(weights, prefix, [*parts, *(f"mlp.{name}." for name in mlp)])
    return block._replace(
        mix=block.mix.times(weights[f"{prefix}layer_scale1.lambda1"]),
        contract=block.contract.times(weights[f"{prefix}layer_scale2.lambda1"]),
    )


def _added_tokens(weights: Weights, across: int) -> tuple[np.ndarray, np.ndarray]:
    """The tokens before the patches, and what is added to a grid of ``across`` squared patches."""
    first, grid = np.split(weights["embeddings.position_embeddings"][0], [1])
    leading = [weights["embeddings.cls_token"][0] + first]
    if _REGISTERS in weights:
        leading.append(weights[_REGISTERS][0])
    # The positions were learned for larger photos. The two variants resize them differently.
    side = isqrt(len(grid))
    resize = (_antialiased if _REGISTERS in weights else _bicubic)(side, across)
    grid = np.einsum("ay,bx,yxc->abc", resize, resize, grid.reshape(side, side, -1), optimize=True)
    bias = weights["embeddings.patch_embeddings.projection.bias"]
    return np.concatenate(leading), grid.reshape(across * across, -1) + bias


def _antialiased(old: int, new: int) -> np.ndarray:
    """The (new, old) matrix of Pillow's bicubic resizing, which PyTorch's antialiasing copies."""
    identity = Image.fromarray(np.eye(old, dtype=np.float32))
    return np.asarray(identity.resize((old, new), Image.Resampling.BICUBIC))


def _bicubic(old: int, new: int) -> np.ndarray:
    """The (new, old) matrix of PyTorch's plain bicubic resizing: Keys's kernel at a = -0.75."""
    centres = (np.arange(new) + 0.5) * old / new - 0.5
    taps = np.floor(centres).astype(int)[:, None] + np.arange(-1, 3)
    d = np.abs(taps - centres[:, None])
    shares = np.where(d <= 1, (1.25 * d - 2.25) * d * d + 1, -0.75 * (d - 1) * (d - 2) ** 2)
    matrix = np.zeros((new, old), np.float32)
    np.add.at(matrix, (np.arange(new)[:, None], taps.clip(0, old - 1)), shares)
    return matrix
