"""Image and text networks in Keras, and the fast runtime. Importing this does not import Keras."""

from metaclassify.encoders.backbone import Backbone, TrainedBackbone
from metaclassify.encoders.registry import BACKBONES, DEFAULT_BACKBONE, find_backbone, multilingual

__all__ = [
    "BACKBONES",
    "DEFAULT_BACKBONE",
    "Backbone",
    "TrainedBackbone",
    "find_backbone",
    "multilingual",
]
