"""Untimed: save CLIP as each peer loads and runs it fastest. Usage: prepare.py WORK PHOTOS

The photos calibrate NNCF's int8, and take no part in any race.
"""

import sys
from pathlib import Path

import nncf
import numpy as np
import openvino
import torch
from huggingface_hub import hf_hub_download
from onnxruntime.quantization import quantize_dynamic
from onnxruntime.transformers.optimizer import optimize_model
from pipelines import BATCH, DEVIATION, LABELS, MEAN, pixels
from transformers import CLIPModel, PreTrainedTokenizerFast
from transformers_clip import load_clip

REPOSITORY = "timm/vit_base_patch32_clip_224.openai"
CALIBRATION_PHOTOS = 300


class ImageTower(torch.nn.Module):
    """From bytes to the features that metaclassify computes, in one graph."""

    def __init__(self, clip: CLIPModel) -> None:
        super().__init__()
        self.vision, self.projection = clip.vision_model, clip.visual_projection

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x = ((x.float() - torch.tensor(MEAN)) / torch.tensor(DEVIATION)).permute(0, 3, 1, 2)
        x = self.vision.pre_layrnorm(self.vision.embeddings(x))
        *blocks, last = self.vision.encoder.layers
        for number, block in enumerate(blocks):
            if number == 10:
                pooled = [x[:, 1:].mean(dim=1), x[:, 1:].amax(dim=1), x[:, 1:].amin(dim=1)]
            x = block(x, None)
        first = self.vision.post_layernorm(closing_block(last, x))
        return torch.cat([self.projection(first), *pooled], dim=1)


def closing_block(block: torch.nn.Module, x: torch.Tensor) -> torch.Tensor:
    """As in metaclassify, the last block computes only the class token."""
    attention, normed = block.self_attn, block.layer_norm1(x)
    query, key, value = (
        part.unflatten(-1, (attention.num_heads, -1)).transpose(1, 2)
        for part in (
            attention.q_proj(normed[:, :1]),
            attention.k_proj(normed),
            attention.v_proj(normed),
        )
    )
    mixed = (query @ key.transpose(2, 3) * attention.scale).softmax(-1) @ value
    first = x[:, 0] + attention.out_proj(mixed.flatten(1))
    return first + block.mlp(block.layer_norm2(first))


class TextTower(torch.nn.Module):
    """For texts of one length, so that no padding is computed."""

    def __init__(self, clip: CLIPModel) -> None:
        super().__init__()
        self.text, self.projection = clip.text_model, clip.text_projection

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        x = self.text.embeddings(tokens)
        mask = torch.full((77, 77), -1e4).triu(1)[: x.shape[1], : x.shape[1]]
        x = self.text.encoder(x, attention_mask=mask[None, None]).last_hidden_state
        return self.projection(self.text.final_layer_norm(x[:, -1]))


def for_openvino(tower: ImageTower, batches: list[np.ndarray], work: Path) -> None:
    exported = torch.export.export(tower, (torch.tensor(batches[0]),))
    model = openvino.convert_model(exported, input=[([BATCH, 224, 224, 3], openvino.Type.u8)])
    openvino.save_model(model, work / "openvino-bfloat16.xml")
    rounded = nncf.quantize(model, nncf.Dataset(batches), model_type=nncf.ModelType.TRANSFORMER)
    openvino.save_model(rounded, work / "openvino-int8.xml")


def for_onnx_runtime(tower: torch.nn.Module, example: torch.Tensor, axes: list, file: Path) -> None:
    options = {"input_names": ["x"], "dynamic_axes": {"x": axes}, "dynamo": False}
    torch.onnx.export(tower, (example,), file, **options)
    optimize_model(str(file), "clip", opt_level=0).save_model_to_file(str(file))
    # Without VNNI, its products of whole bytes overflow.
    rounding = {
        "per_channel": True,
        "reduce_range": "vnni" not in Path("/proc/cpuinfo").read_text(),
    }
    quantize_dynamic(file, file, ["MatMul"], extra_options={"DefaultTensorType": 1}, **rounding)


if __name__ == "__main__":
    work, folder = map(Path, sys.argv[1:])
    torch.set_grad_enabled(False)
    clip = load_clip(REPOSITORY)
    clip.save_pretrained(work / "clip")
    file = hf_hub_download(REPOSITORY, "tokenizer.json")
    tokenizer = PreTrainedTokenizerFast(tokenizer_file=file, pad_token="<|endoftext|>")
    tokenizer.save_pretrained(work / "clip")

    clip.set_attn_implementation("eager")
    image, text = ImageTower(clip).eval(), TextTower(clip).eval()
    tokens = tokenizer([f"a photo of {x}" for x in LABELS], return_tensors="pt")["input_ids"]
    np.save(work / "labels.npy", text(tokens).numpy())
    photos = np.stack([pixels(x) for x in sorted(folder.iterdir())[-CALIBRATION_PHOTOS:]])
    for_onnx_runtime(image, torch.tensor(photos[:2]), [0], work / "onnx-image.onnx")
    for_onnx_runtime(text, tokens, [0, 1], work / "onnx-text.onnx")
    for_openvino(image, np.split(photos, len(photos) // BATCH), work)
