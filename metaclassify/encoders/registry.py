"""The published backbones. A new one is a module with its towers, and an entry here."""

from metaclassify.encoders.backbone import Backbone, PublishedBackbone
from metaclassify.encoders.checkpoint import Checkpoint
from metaclassify.encoders.packing import pad_with_last, share_prefixes
from metaclassify.errors import SettingsError

DEFAULT_BACKBONE = "clip-b32"

_PUBLISHED = [
    PublishedBackbone(
        name="clip-b32",
        module="clip",
        width=512,
        patch_width=768,
        text_width=512,
        pack=share_prefixes,
        checkpoint=Checkpoint(
            "timm/vit_base_patch32_clip_224.openai",
            revision="a6f597a30f7b82c51704746581f9a4e41421e878",
            sha256="e6d1bd7789aa45192b3bf90570a789b478bae1b74ebcce7eddd908e83a2b7c31",
            licence="MIT",
            file="open_clip_model.safetensors",
        ),
    ),
    PublishedBackbone(
        name="siglip-b16",
        module="siglip",
        width=768,
        patch_width=768,
        text_width=768,
        pack=pad_with_last,
        checkpoint=Checkpoint(
            "google/siglip-base-patch16-224",
            revision="7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
            sha256="2c63cb7d1f2e95ba501893cbb8faeb4ea9a3af295498d35097126228659c2af8",
            licence="Apache-2.0",
        ),
    ),
    PublishedBackbone(
        name="resnet18",
        module="resnet",
        width=512,
        checkpoint=Checkpoint(
            "timm/resnet18.a1_in1k",
            revision="491b427b45c94c7fb0e78b5474cc919aff584bbf",
            sha256="80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612",
            licence="Apache-2.0",
        ),
    ),
    PublishedBackbone(
        name="resnet50",
        module="resnet",
        width=2048,
        checkpoint=Checkpoint(
            "timm/resnet50.a1_in1k",
            revision="767268603ca0cb0bfe326fa87277f19c419566ef",
            sha256="773525d5821de224f8f30c33377b7a795d7863e08522698200d3217d3f2a41bb",
            licence="Apache-2.0",
        ),
    ),
]
BACKBONES: dict[str, Backbone] = {backbone.name: backbone for backbone in _PUBLISHED}


def find_backbone(name: str) -> Backbone:
    if name not in BACKBONES:
        raise SettingsError(f"no backbone is named {name!r}; use one of {', '.join(BACKBONES)}")
    return BACKBONES[name]
