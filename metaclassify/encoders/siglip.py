"""SigLIP's image and text towers (Zhai et al., 2023), from a Transformers checkpoint."""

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

# The head has no normalisation before its attention; the first name only fills that place.
_HEAD = (
    *("layernorm.", "attention.in_proj_", "attention.out_proj."),
    *("layernorm.", "mlp.fc1.", "mlp.fc2."),
)


def image_tower(weights: Weights, tower: ImageTower, pixels: Tensor) -> Tensor:
    positions = weights["vision_model.embeddings.position_embedding.weight"]
    positions = positions + weights["vision_model.embeddings.patch_embedding.bias"]
    kernel = weights["vision_model.embeddings.patch_embedding.weight"]
    stack = Transformer(len(positions), tower)
    blocks = block_prefixes(weights, "vision_model.encoder.layers.")

    x = flatten(embed_patches(pixels, kernel, tower) + positions[None])
    for index, prefix in enumerate(blocks):
        if index == patch_depth(len(blocks)):
            patches = pooled_patches(stack.sequences(x))
        x = stack.block(x, Block.read(weights, prefix, TRANSFORMERS_BLOCK))
    x = stack.norm(x, Affine.read(weights, "vision_model.post_layernorm."))

    # A learned probe attends to the patches. These zeros give it the batch's size; the converter
    # would fold a plainer zero into a constant, for a batch of one.
    zeros = ops.relu(-ops.abs(stack.first_token(x)))
    probe = zeros + weights["vision_model.head.probe"][0]
    head = Block.read(weights, "vision_model.head.", _HEAD)
    pooled = stack.feed_forward(stack.attend(probe, 1, x, head), head)
    return ops.concatenate([pooled, *patches], axis=1)


def text_tower(
    weights: Weights, tower: TextTower, tokens: Tensor, positions: Tensor, bias: Tensor
) -> Tensor:
    stack = Transformer(tokens.shape[1], tower)
    x = lookup(tokens, weights["text_model.embeddings.token_embedding.weight"])
    x += lookup(positions, weights["text_model.embeddings.position_embedding.weight"])
    for prefix in block_prefixes(weights, "text_model.encoder.layers."):
        x = stack.block(x, Block.read(weights, prefix, TRANSFORMERS_BLOCK), bias)
    x = stack.norm(x, Affine.read(weights, "text_model.final_layer_norm."))
    return stack.sequences(dense(x, Affine.read(weights, "text_model.head.")))
