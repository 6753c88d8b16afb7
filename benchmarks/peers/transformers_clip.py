"""Transformers' CLIP with the weights that metaclassify uses, which are in OpenCLIP's naming."""

import json
import re
from pathlib import Path

from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from transformers import CLIPConfig, CLIPModel

_RENAMED = {
    r"^visual\.transformer\.resblocks": "vision_model.encoder.layers",
    r"^transformer\.resblocks": "text_model.encoder.layers",
    r"^visual\.conv1": "vision_model.embeddings.patch_embedding",
    r"^visual\.class_embedding": "vision_model.embeddings.class_embedding",
    r"^visual\.positional_embedding": "vision_model.embeddings.position_embedding.weight",
    r"^visual\.ln_pre": "vision_model.pre_layrnorm",
    r"^visual\.ln_post": "vision_model.post_layernorm",
    r"^visual\.proj": "visual_projection.weight",
    r"^token_embedding": "text_model.embeddings.token_embedding",
    r"^positional_embedding": "text_model.embeddings.position_embedding.weight",
    r"^ln_final": "text_model.final_layer_norm",
    r"^text_projection": "text_projection.weight",
    r"\.ln_(\d)": r".layer_norm\1",
    r"\.attn\.": ".self_attn.",
    r"c_fc": "fc1",
    r"c_proj": "fc2",
}


def _config(repository: str) -> CLIPConfig:
    file = Path(hf_hub_download(repository, "open_clip_config.json"))
    model = json.loads(file.read_text())["model_cfg"]

    def sizes(tower: dict) -> dict:
        return {
            "hidden_size": tower["width"],
            "intermediate_size": 4 * tower["width"],
            "num_attention_heads": tower["width"] // 64,
            "num_hidden_layers": tower["layers"],
        }

    vision = sizes(model["vision_cfg"]) | {"patch_size": model["vision_cfg"]["patch_size"]}
    return CLIPConfig(
        vision_config=vision,
        text_config=sizes(model["text_cfg"]),
        projection_dim=model["embed_dim"],
    )


def load_clip(repository: str) -> CLIPModel:
    weights, checkpoint = {}, hf_hub_download(repository, "open_clip_model.safetensors")
    for name, tensor in load_file(checkpoint).items():
        for pattern, replacement in _RENAMED.items():
            name = re.sub(pattern, replacement, name)
        if "in_proj_" in name:
            for letter, part in zip("qkv", tensor.chunk(3), strict=True):
                weights[name.replace("in_proj_", f"{letter}_proj.")] = part
        else:
            weights[name] = tensor.T if name.endswith("projection.weight") else tensor
    return CLIPModel.from_pretrained(None, config=_config(repository), state_dict=weights).eval()
