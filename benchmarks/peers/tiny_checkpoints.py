"""Write tests/encoders/tiny.tar.xz: random networks of each layout, with Transformers' outputs.

Run it from the project's root, in the peers' environment.
"""

import json
import shutil
import tempfile
from pathlib import Path

import numpy as np
import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers, processors

TEXTS = ["a dog", "a dog on a beach"]
WORDS = ["<pad>", "<s>", "a", "dog", "on", "beach", "?", "</s>"]
SIZES = {"hidden_size": 24, "intermediate_size": 32, "num_hidden_layers": 2}
VISION = SIZES | {"num_attention_heads": 3, "image_size": 16, "patch_size": 4}
TEXT = SIZES | {"num_attention_heads": 2, "max_position_embeddings": 12, "vocab_size": len(WORDS)}
TEXT |= {"pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 7}
DINO = VISION | {"image_size": 28, "mlp_ratio": 2}
MEAN, DEVIATION = [0.4, 0.5, 0.6], [0.2, 0.3, 0.25]
LAYOUTS = {
    "clip-pickled": ("CLIP", {"vision_config": VISION, "text_config": TEXT, "projection_dim": 8}),
    "clip-image-only": ("CLIPVision", VISION | {"hidden_act": "gelu", "projection_dim": 8}),
    "siglip-sharded": ("Siglip", {"vision_config": VISION, "text_config": TEXT}),
    "dinov2": ("Dinov2", DINO),
    "dinov2-registers": ("Dinov2WithRegisters", DINO | {"use_swiglu_ffn": True}),
}


def tokenizer() -> Tokenizer:
    made = Tokenizer(models.WordLevel({word: n for n, word in enumerate(WORDS)}, "?"))
    made.pre_tokenizer = pre_tokenizers.Whitespace()
    marks = [("<s>", 1), ("</s>", 7)]
    made.post_processor = processors.TemplateProcessing("<s> $A </s>", special_tokens=marks)
    return made


def save(name: str, folder: Path) -> None:
    kind, config = LAYOUTS[name]
    model_class = getattr(transformers, f"{kind}Model" + "WithProjection" * (kind == "CLIPVision"))
    model = model_class(getattr(transformers, f"{kind}Config")(**config)).eval()
    for key, weight in model.named_parameters():
        weight.copy_(torch.randn_like(weight) * 0.2 + ("norm" in key and "weight" in key))
    model.to(torch.float16 if "pickled" in name else torch.bfloat16)
    model.save_pretrained(folder, max_shard_size="20KB" if "sharded" in name else "1GB")
    if "pickled" in name:
        (folder / "model.safetensors").unlink()
        torch.save(model.state_dict(), folder / "pytorch_model.bin")
    processor = {"image_mean": MEAN, "image_std": DEVIATION, "crop_size": {"height": 16}}
    (folder / "preprocessor_config.json").write_text(json.dumps(processor))
    if "text_config" in config:
        tokenizer().save(str(folder / "tokenizer.json"))
        (folder / "tokenizer_config.json").write_text(json.dumps({"pad_token": "<pad>"}))
    (folder / "expected.json").write_text(json.dumps(outputs(model.float(), kind)))


def outputs(model: torch.nn.Module, kind: str) -> dict[str, list]:
    pixels = np.random.default_rng(0).integers(256, size=(1, 16, 16, 3))
    image = torch.tensor((pixels / 255 - MEAN) / DEVIATION).float().permute(0, 3, 1, 2)
    if kind.startswith("Dino"):
        return {"features": model(image).pooler_output.tolist()}
    if kind == "CLIPVision":
        return {"features": model(image).image_embeds.tolist()}
    tokens = torch.tensor([(tokenizer().encode(text).ids + [0] * 12)[:12] for text in TEXTS])
    return {
        "features": model.get_image_features(image).pooler_output.tolist(),
        "texts": model.get_text_features(tokens).pooler_output.tolist(),
    }


if __name__ == "__main__":
    torch.manual_seed(0)
    with torch.no_grad(), tempfile.TemporaryDirectory() as work:
        for name in LAYOUTS:
            save(name, Path(work, name))
        shutil.make_archive("tests/encoders/tiny", "xztar", work)
