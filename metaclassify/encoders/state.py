"""A backbone as a model file records it: enough to find the same weights, and no local path."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np

from metaclassify.config import get_config
from metaclassify.encoders.backbone import Backbone, CombinedBackbone, TrainedBackbone
from metaclassify.encoders.checkpoint import Checkpoint
from metaclassify.encoders.pretrained import BuiltInBackbone, PretrainedBackbone
from metaclassify.encoders.registry import BACKBONES, MULTILINGUAL, combined
from metaclassify.encoders.towers import ImageTower, TextTower
from metaclassify.errors import SettingsError

_PREPROCESSING = ("side", "share", "use_profile", "patch_extremes")
_LOCAL = ("config", "companions")
_FORMAT_1: dict[str, Any] = {"use_profile": False, "patch_extremes": False}


def backbone_state(backbone: Backbone) -> dict[str, Any]:
    state = {name: getattr(backbone, name) for name in ("name", "width", *_PREPROCESSING)}
    match backbone:
        case CombinedBackbone():
            state["parts"] = {str(n): backbone_state(x) for n, x in enumerate(backbone.members)}
        case TrainedBackbone():
            state["network"] = np.frombuffer(backbone.content, np.uint8)
        case PretrainedBackbone() if not isinstance(backbone, BuiltInBackbone):
            state |= {name: value for name, value in asdict(backbone).items() if name not in _LOCAL}
    return state


def backbone_from_state(state: dict[str, Any] | str) -> Backbone:
    """With the preprocessing that the model was trained with, whatever new models get.

    Format 1 gives only the name of a text encoder.
    """
    if isinstance(state, str):
        return _built_in(state)
    if parts := state.get("parts"):
        return combined([backbone_from_state(parts[str(n)]) for n in range(len(parts))])
    found: Backbone
    if "network" in state:
        found = TrainedBackbone.of(state["network"].tobytes(), state["width"], state["side"])
    else:
        found = _pretrained(state) if "checkpoint" in state else _built_in(state["name"])
    return combined([replace(found, **{x: (_FORMAT_1 | state)[x] for x in _PREPROCESSING})])


def _built_in(name: str) -> Backbone:
    known = BACKBONES | {encoder.name: encoder for encoder in MULTILINGUAL.values()}
    if name not in known:
        raise SettingsError(f"no backbone is named {name!r}")
    return replace(known[name], config=get_config())


def _pretrained(state: dict[str, Any]) -> PretrainedBackbone:
    image = state["image"] | {name: tuple(state["image"][name]) for name in ("mean", "deviation")}
    objects: dict[str, Any] = {
        "checkpoint": Checkpoint(**state["checkpoint"]),
        "image": ImageTower(**image),
        "text": state["text"] and TextTower(**state["text"]),
        "config": get_config(),
    }
    return PretrainedBackbone(**(state | objects))
