"""The migration of model files of format 1, which keep the scores that they gave."""

import numpy as np

from metaclassify.classifier.container import ModelFile
from metaclassify.collection.labels import UNKNOWN
from metaclassify.encoders.state import backbone_from_state
from metaclassify.methods.fusion.format_1_names import Format1Names
from metaclassify.methods.fusion.tag_statistics import TagStatistics
from metaclassify.semantics.tagsets import State, TagSets

_LEAST_FOR_A_TAG = 0.6
"""With no text tower, a name scores 0.5 on every photo, and only a close tag raises it."""


def upgraded(stored: ModelFile) -> State:
    """A file's state as the current format has it."""
    state = stored.state
    if stored.format != 1:
        return state
    bank, history, calibration = (dict(state[x]) for x in ("bank", "history", "calibration"))
    _check(state)
    labelled = bank.pop("labelled")
    truth = np.unpackbits(bank["truth"], axis=1, count=len(state["labels"])).astype(np.int8)
    bank["truth"] = np.where(labelled[:, None], truth, np.int8(UNKNOWN))
    by_name = calibration["zero_shot"] = calibration.pop("unproven")
    if not (state["backbone"] and backbone_from_state(state["backbone"]).text_width):
        calibration["thresholds"][by_name] = _LEAST_FOR_A_TAG
    rule = {
        "from_keywords": state["labels_are_keywords"],
        "only_with_term": history.pop("only_with_term"),
        "empty_is_unknown": history.pop("empty_is_unknown"),
    }
    return state | {
        "bank": bank,
        "history": history | {"labels": {}},
        "calibration": calibration,
        "rule": rule,
        "inputs": _fusion_inputs(state, truth, labelled) if state["evidence"] else {},
        "fallback": {"zero_shot": None} if by_name else None,
        "reads_context": False,
    }


def _check(state: State) -> None:
    """Format 1 has no checksum, so damage that would show only later must be found now."""
    for photos in filter(None, (state["bank"]["photos"], state["external"])):
        bytes.fromhex(photos["ids"].tobytes().decode())
    for name in ("slopes", "intercepts", "thresholds"):
        np.asarray(state["calibration"][name], float).reshape(len(state["labels"]))


def _fusion_inputs(state: State, truth: np.ndarray, labelled: np.ndarray) -> State:
    names, photos = dict(state["evidence"]["names"]), state["bank"]["photos"]
    scorer = Format1Names(truth.shape[1], names.pop("for_pixels"), names.pop("backdrop"))
    tags = TagSets.from_state(photos["tags"]).take(np.flatnonzero(labelled))
    statistics = TagStatistics.of(tags, truth[labelled], state["evidence"]["tag_weights"])
    input_names = {"features": "features", "tags": "tags", "meta_features": "evidence"}
    if state["backbone"] and "patch_mean" in backbone_from_state(state["backbone"]).blocks:
        input_names["patch_mean"] = "details"
    return {
        "name_scorer": scorer.centred_on(photos["features"][labelled]).state(),
        "stack": {"names": names, "tags": statistics.state()},
        "lift": None,
        "input_names": input_names,
    }
