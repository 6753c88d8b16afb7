"""CLIP's image and text towers (Radford et al., 2021), from OpenCLIP or from Transformers."""

from collections.abc import Sequence
from typing import NamedTuple

from metaclassify.encoders.towers import ImageTower, TextTower
from metaclassify.encoders.transformer import (
    TRANSFORMERS_BLOCK,
    Affine,
    Block,
    Tensor,
    Transformer,
    Weights,
    block_prefixes,
    dense,
    embed_patches,
    flatten,
    lookup,
    patch_depth,
    pooled_patches,
)
from metaclassify.framework import ops

_OPEN_CLIP_BLOCK = ("ln_1.", "attn.in_proj_", "attn.out_proj.", "ln_2.", "mlp.c_fc.", "mlp.c_proj.")


class _Names(NamedTuple):
    """What a library calls the weights of one tower."""

    embedding: str
    positions: str
    blocks: str
    parts: Sequence[str]
    last_norm: str
    projection: str
    class_token: str = ""
    first_norm: str = ""


_IMAGE_NAMES = (
    _Names(
        embedding="visual.conv1.weight",
        class_token="visual.class_embedding",
        positions="visual.positional_embedding",
        first_norm="visual.ln_pre.",
        blocks="visual.transformer.resblocks.",
        parts=_OPEN_CLIP_BLOCK,
        last_norm="visual.ln_post.",
        projection="visual.proj",
    ),
    _Names(
        embedding="vision_model.embeddings.patch_embedding.weight",
        class_token="vision_model.embeddings.class_embedding",
        positions="vision_model.embeddings.position_embedding.weight",
        first_norm="vision_model.pre_layrnorm.",
        blocks="vision_model.encoder.layers.",
        parts=TRANSFORMERS_BLOCK,
        last_norm="vision_model.post_layernorm.",
        projection="visual_projection.weight",
    ),
)
_TEXT_NAMES = (
    _Names(
        embedding="token_embedding.weight",
        positions="positional_embedding",
        blocks="transformer.resblocks.",
        parts=_OPEN_CLIP_BLOCK,
        last_norm="ln_final.",
        projection="text_projection",
    ),
    _Names(
        embedding="text_model.embeddings.token_embedding.weight",
        positions="text_model.embeddings.position_embedding.weight",
        blocks="text_model.encoder.layers.",
        parts=TRANSFORMERS_BLOCK,
        last_norm="text_model.final_layer_norm.",
        projection="text_projection.weight",
    ),
)


def image_tower(weights: Weights, tower: ImageTower, pixels: Tensor) -> Tensor:
    names = _names_in(weights, _IMAGE_NAMES)
    positions = weights[names.positions].copy()
    positions[0] += weights[names.class_token]
    stack = Transformer(len(positions), tower)
    blocks = block_prefixes(weights, names.blocks)

    patches = embed_patches(pixels, weights[names.embedding], tower)
    x = ops.pad(patches, ((0, 0), (1, 0), (0, 0))) + positions[None]
    x = stack.norm(flatten(x), Affine.read(weights, names.first_norm))
    for index, prefix in enumerate(blocks):
        if index == patch_depth(len(blocks)):
            pooled = pooled_patches(stack.sequences(x)[:, 1:])
        lay = stack.closing_block if prefix == blocks[-1] else stack.block
        x = lay(x, Block.read(weights, prefix, names.parts))
    return ops.concatenate([_projected(x, stack, weights, names), *pooled], axis=1)


def text_tower(
    weights: Weights, tower: TextTower, tokens: Tensor, positions: Tensor, bias: Tensor
) -> Tensor:
    names = _names_in(weights, _TEXT_NAMES)
    stack = Transformer(tokens.shape[1], tower)
    x = lookup(tokens, weights[names.embedding]) + lookup(positions, weights[names.positions])
    for prefix in block_prefixes(weights, names.blocks):
        x = stack.block(x, Block.read(weights, prefix, names.parts), bias)
    return stack.sequences(_projected(x, stack, weights, names))


def _names_in(weights: Weights, libraries: tuple[_Names, _Names]) -> _Names:
    open_clip, transformers = libraries
    return open_clip if open_clip.embedding in weights else transformers


def _projected(x: Tensor, stack: Transformer, weights: Weights, names: _Names) -> Tensor:
    x = stack.norm(x, Affine.read(weights, names.last_norm))
    if names.projection not in weights:  # An image tower that was saved alone.
        return x
    kernel = weights[names.projection]
    return dense(x, Affine.unbiased(kernel.T if names.projection.endswith(".weight") else kernel))
