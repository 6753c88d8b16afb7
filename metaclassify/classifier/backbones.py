"""A backbone as a model file records it."""

from pathlib import Path

import numpy as np

from metaclassify.classifier.container import read_state
from metaclassify.encoders import DEFAULT_BACKBONE, Backbone, TrainedBackbone, find_backbone
from metaclassify.errors import InputError
from metaclassify.semantics.tagsets import State
from metaclassify.storage import StrPath


def named_backbone(name: StrPath | None) -> Backbone:
    """A published backbone, or the one that a model file uses."""
    if name is None or Path(name).suffix.lower() not in (".h5", ".hdf5"):
        return find_backbone(str(name or DEFAULT_BACKBONE))
    if saved := read_state(Path(name))["backbone"]:
        return backbone_from_state(saved)
    raise InputError(f"{name}: learned from precomputed features; name another backbone")


def backbone_state(backbone: Backbone) -> State:
    state: State = {name: getattr(backbone, name) for name in ("name", "width", "side", "share")}
    if isinstance(backbone, TrainedBackbone):
        state["network"] = np.frombuffer(backbone.content, np.uint8)
    return state


def backbone_from_state(state: State) -> Backbone:
    if "network" in state:
        return TrainedBackbone.of(state["network"].tobytes(), state["width"], state["side"])
    return find_backbone(state["name"])
