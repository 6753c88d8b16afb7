"""Write tests/encoders/reference.json: what Transformers computes from the same weights.

Run it from the project's root, in the peers' environment.
"""

import json
from pathlib import Path

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from tokenizers import Tokenizer
from transformers import AutoModel, ResNetConfig, ResNetModel, SiglipModel
from transformers_clip import load_clip

TEXTS = ["a photo of a dog", "a photo of a dog on the beach", "café in 東京"]
KEPT = 24
IMAGENET = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def pixels(mean: tuple[float, ...], deviation: tuple[float, ...]) -> torch.Tensor:
    """The waves that the test draws too."""
    y, x, channel = np.indices((224, 224, 3))
    waves = np.uint8(127 + 120 * np.sin(x / (9 + 7 * channel)) * np.cos(y / (31 - 6 * channel)))
    return torch.tensor((waves / 255 - mean) / deviation).float().permute(2, 0, 1)[None]


def tokens(repository: str, text: str, length: int = 0) -> torch.Tensor:
    tokenizer = Tokenizer.from_file(hf_hub_download(repository, "tokenizer.json"))
    ids = list(getattr(tokenizer, "compile", lambda: tokenizer)().encode(text).ids)
    return torch.tensor([ids + [1] * (length - len(ids))])


def pooled(patches: torch.Tensor) -> dict[str, torch.Tensor]:
    extremes = torch.cat([patches.amax(dim=1), patches.amin(dim=1)], dim=1)
    return {"patch_mean": patches.mean(dim=1), "patch_extremes": extremes}


def clip(repository: str, patch_depth: int) -> dict[str, torch.Tensor]:
    model = load_clip(repository)
    image = pixels((0.48145466, 0.4578275, 0.40821073), (0.26862954, 0.26130258, 0.27577711))
    seen = model.vision_model(image, output_hidden_states=True)
    texts = [model.text_model(tokens(repository, text)).pooler_output for text in TEXTS]
    return {
        "features": model.visual_projection(seen.pooler_output),
        **pooled(seen.hidden_states[patch_depth][:, 1:]),
        "texts": model.text_projection(torch.cat(texts)),
    }


def siglip() -> dict[str, torch.Tensor]:
    repository = "google/siglip-base-patch16-224"
    model = SiglipModel.from_pretrained(repository).eval()
    seen = model.vision_model(pixels((0.5,) * 3, (0.5,) * 3), output_hidden_states=True)
    texts = model.text_model(torch.cat([tokens(repository, text, 64) for text in TEXTS]))
    patches = pooled(seen.hidden_states[10])
    return {"features": seen.pooler_output, **patches, "texts": texts.pooler_output}


def dinov2() -> dict[str, torch.Tensor]:
    model = AutoModel.from_pretrained("facebook/dinov2-small").eval()
    seen = model(pixels(*IMAGENET))
    return {"features": seen.pooler_output, **pooled(seen.last_hidden_state[:, 1:])}


def multilingual() -> dict[str, torch.Tensor]:
    """As its repository tells Sentence Transformers: the tokens' mean, then one dense layer."""
    repository = "sentence-transformers/clip-ViT-B-32-multilingual-v1"
    model = AutoModel.from_pretrained(repository).eval()
    kernel = load_file(hf_hub_download(repository, "2_Dense/model.safetensors"))["linear.weight"]
    means = [model(tokens(repository, text)).last_hidden_state.mean(dim=1) for text in TEXTS]
    return {"texts": torch.cat(means) @ kernel.T}


def resnet(name: str, config: ResNetConfig) -> dict[str, torch.Tensor]:
    saved = load_file(hf_hub_download(f"timm/{name}.a1_in1k", "model.safetensors"))
    model = ResNetModel(config).eval()
    model.load_state_dict({key: saved[timm_name(key)] for key in model.state_dict()})
    image = pixels(*IMAGENET)
    return {"features": model(image).pooler_output.flatten(1)}


def timm_name(key: str) -> str:
    *place, kind, weight = key.split(".")
    layer = "conv" if kind == "convolution" else "bn"
    if place[0] == "embedder":
        return f"{layer}1.{weight}"
    block = f"layer{int(place[2]) + 1}.{place[4]}"
    if place[5] == "shortcut":
        return f"{block}.downsample.{int(layer == 'bn')}.{weight}"
    return f"{block}.{layer}{int(place[6]) + 1}.{weight}"


if __name__ == "__main__":
    small = ResNetConfig(layer_type="basic", depths=[2] * 4, hidden_sizes=[64, 128, 256, 512])
    with torch.no_grad():
        outputs = {
            "clip-b32": clip("timm/vit_base_patch32_clip_224.openai", 10),
            "clip-l14": clip("timm/vit_large_patch14_clip_224.openai", 20),
            "clip-b32-multilingual": multilingual(),
            "dinov2-s14": dinov2(),
            "siglip-b16": siglip(),
            "resnet18": resnet("resnet18", small),
        }
        outputs["resnet50"] = resnet("resnet50", ResNetConfig())
    # A ResNet's features are mostly zero, so neighbouring ones are summed and none is left out.
    sums = {
        name: {
            key: [[round(float(part.sum()), 4) for part in row.tensor_split(KEPT)] for row in rows]
            for key, rows in parts.items()
        }
        for name, parts in outputs.items()
    }
    Path("tests/encoders/reference.json").write_text(json.dumps({"texts": TEXTS, **sums}) + "\n")
