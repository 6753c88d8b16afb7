"""What ``--backbone`` names: a pretrained network, or the one that a model trained."""

from pathlib import Path

from metaclassify.classifier.container import ModelFile, damaged
from metaclassify.encoders import DEFAULT_BACKBONE, Backbone, TrainedBackbone, find_backbone
from metaclassify.encoders.state import backbone_from_state
from metaclassify.errors import InputError
from metaclassify.progress import log
from metaclassify.storage import StrPath


def named_backbone(name: StrPath | None) -> Backbone:
    if name is None or Path(name).suffix.lower() not in (".h5", ".hdf5"):
        return find_backbone(str(name or DEFAULT_BACKBONE))
    state = ModelFile.open(Path(name)).state
    try:
        backbone = state["backbone"] and backbone_from_state(state["backbone"])
    except (KeyError, TypeError, AttributeError) as error:
        raise damaged(Path(name)) from error
    if not backbone:
        raise InputError(f"{name}: learned from precomputed features; name another backbone")
    if not isinstance(backbone, TrainedBackbone):
        log.warning(
            "%s trained no backbone of its own, so it lends only %s and none of what it learned. "
            "To build on its labels, train on its photos together with the new ones.",
            name,
            backbone.name,
        )
    return backbone
