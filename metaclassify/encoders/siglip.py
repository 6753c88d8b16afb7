"""SigLIP's image and text towers (Zhai et al., 2023), from a Transformers checkpoint."""

from metaclassify.encoders.transformer import (
    PATCH_BLOCK,
    Affine,
    Block,
    Tensor,
    Transformer,
    Weights,
    dense,
    embed_patches,
    flatten,
    lookup,
    pooled_patches,
)
from metaclassify.framework import ops

DEPTH = 12
MEAN = DEVIATION = (0.5, 0.5, 0.5)


def image_tower(weights: Weights, pixels: Tensor) -> Tensor:
    positions = weights["vision_model.embeddings.position_embedding.weight"]
    positions = positions + weights["vision_model.embeddings.patch_embedding.bias"]
    kernel = weights["vision_model.embeddings.patch_embedding.weight"]
    stack = Transformer(len(positions), _gelu, epsilon=1e-6)

    x = flatten(embed_patches(pixels, kernel, MEAN, DEVIATION) + positions[None])
    for index in range(DEPTH):
        x = stack.block(x, _block(weights, "vision_model", index))
        if index == PATCH_BLOCK:
            patches = pooled_patches(stack.sequences(x))
    x = stack.norm(x, Affine.read(weights, "vision_model.post_layernorm."))

    # A learned probe attends to the patches. These zeros give it the batch's size; the converter
    # would fold a plainer zero into a constant, for a batch of one.
    zeros = ops.relu(-ops.abs(stack.first_token(x)))
    probe = zeros + weights["vision_model.head.probe"][0]
    head = _pooling_block(weights)
    pooled = stack.feed_forward(stack.attend(probe, 1, x, head), head)
    return ops.concatenate([pooled, *patches], axis=1)


def text_tower(weights: Weights, tokens: Tensor, positions: Tensor, bias: Tensor) -> Tensor:
    stack = Transformer(tokens.shape[1], _gelu, epsilon=1e-6)
    x = lookup(tokens, weights["text_model.embeddings.token_embedding.weight"])
    x = flatten(x + lookup(positions, weights["text_model.embeddings.position_embedding.weight"]))
    for index in range(DEPTH):
        x = stack.block(x, _block(weights, "text_model", index), bias)
    x = stack.norm(x, Affine.read(weights, "text_model.final_layer_norm."))
    return stack.sequences(dense(x, Affine.read(weights, "text_model.head.")))


def _block(weights: Weights, tower: str, index: int) -> Block:
    attention = [f"self_attn.{name}_proj" for name in ("q", "k", "v", "out")]
    parts = ["layer_norm1", *attention, "layer_norm2", "mlp.fc1", "mlp.fc2"]
    return Block(*(Affine.read(weights, f"{tower}.encoder.layers.{index}.{p}.") for p in parts))


def _pooling_block(weights: Weights) -> Block:
    parts = ["attention.in_proj_", "attention.out_proj.", "layernorm.", "mlp.fc1.", "mlp.fc2."]
    joint, mix, norm, *mlp = (Affine.read(weights, f"vision_model.head.{p}") for p in parts)
    query, key, value = joint.split(3)
    return Block(norm, query, key, value, mix, norm, *mlp)


def _gelu(x: Tensor) -> Tensor:
    return ops.gelu(x, approximate=True)
