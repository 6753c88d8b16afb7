"""Model files of format 1, which keep the scores that they gave."""

import numpy as np

from metaclassify.collection.labels import UNKNOWN
from metaclassify.methods.fusion.tag_statistics import TagStatistics
from metaclassify.semantics.tagsets import State, TagSets


def upgraded(state: State) -> State:
    """A file's state as the current format has it."""
    if "rule" in state:
        return state
    bank, history, calibration = (dict(state[x]) for x in ("bank", "history", "calibration"))
    labelled = bank.pop("labelled")
    truth = np.unpackbits(bank["truth"], axis=1, count=len(state["labels"])).astype(np.int8)
    bank["truth"] = np.where(labelled[:, None], truth, np.int8(UNKNOWN))
    calibration["zero_shot"] = calibration.pop("unproven")
    rule = {
        "from_keywords": state["labels_are_keywords"],
        "only_with_term": history.pop("only_with_term"),
        "empty_is_unknown": history.pop("empty_is_unknown"),
    }
    inputs = {}
    if saved := state["evidence"]:
        tags = TagSets.from_state(bank["photos"]["tags"])
        if not labelled.all():
            tags = tags.take(np.flatnonzero(labelled))
        inputs = {
            "names": saved["names"],
            "tags": TagStatistics.of(tags, truth[labelled], saved["tag_weights"]).state(),
            "renamed": {"patch_mean": "details", "meta_features": "evidence"},
        }
    changed = {"bank": bank, "history": history, "calibration": calibration}
    return state | changed | {"rule": rule, "inputs": inputs}
