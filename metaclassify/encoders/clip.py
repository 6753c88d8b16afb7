"""CLIP's image and text towers (Radford et al., 2021), from an OpenCLIP checkpoint."""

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
QUICK_GELU = 1.702  # CLIP's activation is SiLU at this gain.
MEAN = (0.48145466, 0.4578275, 0.40821073)
DEVIATION = (0.26862954, 0.26130258, 0.27577711)


def image_tower(weights: Weights, pixels: Tensor) -> Tensor:
    positions = weights["visual.positional_embedding"].copy()
    positions[0] += weights["visual.class_embedding"]
    stack = Transformer(len(positions), ops.silu, 1e-5, gain=QUICK_GELU)

    patches = embed_patches(pixels, weights["visual.conv1.weight"], MEAN, DEVIATION)
    x = ops.pad(patches, ((0, 0), (1, 0), (0, 0))) + positions[None]
    x = stack.norm(flatten(x), Affine.read(weights, "visual.ln_pre."))
    for index in range(DEPTH - 1):
        x = stack.block(x, _block(weights, "visual.transformer", index))
        if index == PATCH_BLOCK:
            pooled = pooled_patches(stack.sequences(x)[:, 1:])
    x = stack.closing_block(x, _block(weights, "visual.transformer", DEPTH - 1))
    x = stack.norm(x, Affine.read(weights, "visual.ln_post."))
    return ops.concatenate([dense(x, Affine.unbiased(weights["visual.proj"])), *pooled], axis=1)


def text_tower(weights: Weights, tokens: Tensor, positions: Tensor, bias: Tensor) -> Tensor:
    stack = Transformer(tokens.shape[1], ops.silu, 1e-5, gain=QUICK_GELU)
    x = lookup(tokens, weights["token_embedding.weight"])
    x += lookup(positions, weights["positional_embedding"])
    x = flatten(x)
    for index in range(DEPTH):
        x = stack.block(x, _block(weights, "transformer", index), bias)
    x = stack.norm(x, Affine.read(weights, "ln_final."))
    return stack.sequences(dense(x, Affine.unbiased(weights["text_projection"])))


def _block(weights: Weights, tower: str, index: int) -> Block:
    def part(name: str) -> Affine:
        return Affine.read(weights, f"{tower}.resblocks.{index}.{name}")

    query, key, value = part("attn.in_proj_").split(3)
    return Block(
        attention_norm=part("ln_1."),
        query=query,
        key=key,
        value=value,
        mix=part("attn.out_proj."),
        mlp_norm=part("ln_2."),
        expand=part("mlp.c_fc."),
        contract=part("mlp.c_proj."),
    )
