"""The backbones that have short names, and the way from any name to a backbone."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from metaclassify.config import Config, get_config
from metaclassify.encoders.backbone import Backbone, CombinedBackbone
from metaclassify.encoders.checkpoint import TOKENIZER, Checkpoint
from metaclassify.encoders.pretrained import BuiltInBackbone, PretrainedBackbone
from metaclassify.encoders.towers import (
    CLIP_COLOURS,
    IMAGENET_COLOURS,
    SIGLIP_COLOURS,
    ImageTower,
    TextTower,
)
from metaclassify.errors import SettingsError

DEFAULT_BACKBONE = "clip-b32"

_CLIP_TOKENIZER = "43d4281659ce30b6aca2c7485944b3d73925bb7f87c7234daf3b6b094a6d618c"
_OPEN_CLIP, _WEIGHTS = "open_clip_model.safetensors", "model.safetensors"
_RESNET = ImageTower("resnet", 0, "relu", 1e-5, *IMAGENET_COLOURS)
_BUILT_IN = [
    BuiltInBackbone(
        name="clip-b32",
        width=512,
        patch_width=768,
        text_width=512,
        image=ImageTower("clip", 12, "quick_gelu", 1e-5, *CLIP_COLOURS),
        text=TextTower("clip", 8, "quick_gelu", 1e-5),
        checkpoint=Checkpoint(
            "timm/vit_base_patch32_clip_224.openai",
            "a6f597a30f7b82c51704746581f9a4e41421e878",
            {
                _OPEN_CLIP: "e6d1bd7789aa45192b3bf90570a789b478bae1b74ebcce7eddd908e83a2b7c31",
                TOKENIZER: _CLIP_TOKENIZER,
            },
        ),
    ),
    BuiltInBackbone(
        name="clip-l14",
        width=768,
        patch_width=1024,
        text_width=768,
        image=ImageTower("clip", 16, "quick_gelu", 1e-5, *CLIP_COLOURS),
        text=TextTower("clip", 12, "quick_gelu", 1e-5),
        checkpoint=Checkpoint(
            "timm/vit_large_patch14_clip_224.openai",
            "18d0535469bb561bf468d76c1d73aa35156c922b",
            {
                _OPEN_CLIP: "9ce2e8a8ebfff3793d7d375ad6d3c35cb9aebf3de7ace0fc7308accab7cd207e",
                TOKENIZER: _CLIP_TOKENIZER,
            },
        ),
    ),
    BuiltInBackbone(
        name="siglip-b16",
        width=768,
        patch_width=768,
        text_width=768,
        image=ImageTower("siglip", 12, "gelu_pytorch_tanh", 1e-6, *SIGLIP_COLOURS),
        text=TextTower("siglip", 12, "gelu_pytorch_tanh", 1e-6),
        checkpoint=Checkpoint(
            "google/siglip-base-patch16-224",
            "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
            {
                _WEIGHTS: "2c63cb7d1f2e95ba501893cbb8faeb4ea9a3af295498d35097126228659c2af8",
                TOKENIZER: "c6e405cb7c670d56636a9402c81023a55bc6c3c53d89cf02b92f5c5005bfe920",
            },
        ),
    ),
    BuiltInBackbone(
        name="dinov2-s14",
        width=384,
        patch_width=384,
        image=ImageTower("dinov2", 6, "gelu", 1e-6, *IMAGENET_COLOURS),
        checkpoint=Checkpoint(
            "facebook/dinov2-small",
            "ed25f3a31f01632728cabb09d1542f84ab7b0056",
            {_WEIGHTS: "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"},
        ),
    ),
    BuiltInBackbone(
        name="resnet18",
        width=512,
        image=_RESNET,
        checkpoint=Checkpoint(
            "timm/resnet18.a1_in1k",
            "491b427b45c94c7fb0e78b5474cc919aff584bbf",
            {_WEIGHTS: "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612"},
        ),
    ),
    BuiltInBackbone(
        name="resnet50",
        width=2048,
        image=_RESNET,
        checkpoint=Checkpoint(
            "timm/resnet50.a1_in1k",
            "767268603ca0cb0bfe326fa87277f19c419566ef",
            {_WEIGHTS: "773525d5821de224f8f30c33377b7a795d7863e08522698200d3217d3f2a41bb"},
        ),
    ),
]
BACKBONES: dict[str, Backbone] = {backbone.name: backbone for backbone in _BUILT_IN}
_SHORT_NAMES = {backbone.checkpoint.repository: backbone.name for backbone in _BUILT_IN}

MULTILINGUAL: dict[str, Backbone] = {
    "clip-b32": BuiltInBackbone(
        name="clip-b32-multilingual",
        width=0,
        text_width=512,
        text=TextTower("distilbert", 12, "gelu", 1e-12),
        checkpoint=Checkpoint(
            "sentence-transformers/clip-ViT-B-32-multilingual-v1",
            "58edf8cada9e398793dca955574a48cbb7f18be2",
            {
                _WEIGHTS: "7b968c09938603158413ea2c91af82e82158ebb6db901a6cf97c28ce7d7ebc6d",
                f"2_Dense/{_WEIGHTS}": (
                    "d12568dc7300970a4d3dbb49068ad16cd89b99840b74b026f8e48071e9414f74"
                ),
                TOKENIZER: "5b4e1a8171c81dfd666ae40265b9530c6e0b3d53923fe8ac493dcc84229adf81",
            },
        ),
    )
}
"""Text towers that read some fifty languages into the space of the backbone that is their key."""


def find_backbone(name: str) -> Backbone:
    """By its short name, its Hugging Face name or its folder; or several of those, as ``a+b``."""
    names = [name] if os.path.isdir(name) else name.split("+")
    found = {part.name: replace(part, config=get_config()) for part in map(_one, names)}
    # The first one's features are compared with text, so it must have a text tower if any does.
    return combined(sorted(found.values(), key=lambda part: not part.text_width))


def combined(parts: Sequence[Backbone]) -> Backbone:
    """One backbone of these parts, each of which knows what else the job may download."""
    job = [*parts] if parts[0].text_width else [*parts, BACKBONES[DEFAULT_BACKBONE]]
    checkpoints = [part.checkpoint for part in job if isinstance(part, PretrainedBackbone)]
    parts = [
        replace(part, companions=tuple(x for x in checkpoints if x != part.checkpoint))
        if isinstance(part, PretrainedBackbone)
        else part
        for part in parts
    ]
    return CombinedBackbone.of(parts) if len(parts) > 1 else parts[0]


def multilingual(backbone: Backbone) -> Backbone | None:
    """The text encoder that reads other languages into this backbone's space, if there is one."""
    found = MULTILINGUAL.get(backbone.parts[""].name)
    return found and replace(found, config=backbone.config)


def _one(name: str) -> Backbone:
    if (short := _SHORT_NAMES.get(name, name)) in BACKBONES:
        return BACKBONES[short]
    from metaclassify.encoders.discovery import Files, discover

    if os.path.isdir(name):
        return discover(Files(None, Path(name)))
    if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name):
        raise SettingsError(
            f"no backbone or folder is named {name!r}; use one of {', '.join(BACKBONES)}, "
            "or a Hugging Face name such as facebook/dinov2-base"
        )
    weights = Config().resolved().weights
    return discover(Files(name, Path(weights, name) if weights else None))
