"""A backbone as a model file records it."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from metaclassify.classifier.container import read_state
from metaclassify.encoders import DEFAULT_BACKBONE, Backbone, TrainedBackbone, find_backbone
from metaclassify.errors import InputError
from metaclassify.semantics.tagsets import State
from metaclassify.storage import StrPath

_PREPROCESSING = ("side", "share", "use_profile", "patch_extremes")
_FORMAT_1: State = {"use_profile": False, "patch_extremes": False}


def named_backbone(name: StrPath | None) -> Backbone:
    """A published backbone, or the one that a model file uses."""
    if name is None or Path(name).suffix.lower() not in (".h5", ".hdf5"):
        return find_backbone(str(name or DEFAULT_BACKBONE))
    if saved := read_state(Path(name))["backbone"]:
        return backbone_from_state(saved)
    raise InputError(f"{name}: learned from precomputed features; name another backbone")


def backbone_state(backbone: Backbone) -> State:
    state: State = {name: getattr(backbone, name) for name in ("name", "width", *_PREPROCESSING)}
    if isinstance(backbone, TrainedBackbone):
        state["network"] = np.frombuffer(backbone.content, np.uint8)
    return state


def backbone_from_state(state: State) -> Backbone:
    """With the preprocessing that the model was trained with, whatever new models get."""
    found: Backbone
    if "network" in state:
        found = TrainedBackbone.of(state["network"].tobytes(), state["width"], state["side"])
    else:
        found = find_backbone(state["name"])
    return replace(found, **{name: (_FORMAT_1 | state)[name] for name in _PREPROCESSING})
