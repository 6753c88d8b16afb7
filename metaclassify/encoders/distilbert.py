"""A DistilBERT that was taught to read many languages into CLIP's space.

It is from Sentence Transformers (Reimers and Gurevych, 2020). A text's vector is the mean of its
tokens' outputs.
"""

from metaclassify.encoders.towers import TextTower
from metaclassify.encoders.transformer import (
    Affine,
    Block,
    Tensor,
    Transformer,
    Weights,
    block_prefixes,
    dense,
    lookup,
)

_BLOCK = (
    "sa_layer_norm.",
    *(f"attention.{name}_lin." for name in ("q", "k", "v", "out")),
    *("output_layer_norm.", "ffn.lin1.", "ffn.lin2."),
)


def text_tower(
    weights: Weights, tower: TextTower, tokens: Tensor, positions: Tensor, bias: Tensor
) -> Tensor:
    stack = Transformer(tokens.shape[1], tower)
    x = lookup(tokens, weights["embeddings.word_embeddings.weight"])
    x += lookup(positions, weights["embeddings.position_embeddings.weight"])
    x = stack.norm(x, Affine.read(weights, "embeddings.LayerNorm."))
    for prefix in block_prefixes(weights, "transformer.layer."):
        x = stack.post_norm_block(x, Block.read(weights, prefix, _BLOCK), bias)
    return stack.sequences(dense(x, Affine.read(weights, "linear.")))
