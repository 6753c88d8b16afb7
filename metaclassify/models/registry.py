"""The architectures by name. A new one is a builder in this package, and a line here."""

from dataclasses import dataclass
from importlib import import_module
from typing import Any

from metaclassify.models.spec import ModelSpec


@dataclass(frozen=True)
class Architecture:
    builder: str
    """As ``module.function``, so that listing the names does not import Keras."""
    tags: bool = False
    """Whether it is fed π of the tags."""
    neighbours: bool = False
    """Whether it is fed sampled neighbourhoods."""
    neighbour_tags: bool = False
    gated: bool = False
    """Whether its last layer is an LSTM."""
    evidence: bool = False
    """Whether it is fed what the bank and the labels' names say of each label."""
    pixels: bool = False
    """Whether it trains a backbone of its own."""

    def build(self, spec: ModelSpec) -> Any:
        return _imported(self.builder)(spec)


_EVERYTHING = {"tags": True, "neighbours": True, "neighbour_tags": True}
ARCHITECTURES = {
    "fusion": Architecture("fusion.fusion", tags=True, evidence=True),
    "visual": Architecture("visual.visual"),
    "ltn": Architecture("ltn.ltn", neighbours=True),
    "ltn-vecs": Architecture("ltn.ltn_vecs", tags=True, neighbours=True),
    "ltn-allvecs": Architecture("ltn.ltn_allvecs", **_EVERYTHING),
    "rtn": Architecture("rtn.rtn", neighbours=True),
    "ltwin": Architecture("ltwin.ltwin", **_EVERYTHING),
    "ltwin-rnn": Architecture("ltwin.ltwin_rnn", **_EVERYTHING),
    "ltwin-2rnn": Architecture("ltwin.ltwin_2rnn", gated=True, **_EVERYTHING),
    "lzip": Architecture("lzip.lzip", gated=True, **_EVERYTHING),
    "alexnet": Architecture("visual.visual", pixels=True),
}
LOSSES = ("bce", "softmax", "pairwise", "warp")


def find_loss(name: str) -> Any:
    return _imported(f"losses.{name}")


def _imported(name: str) -> Any:
    module, function = name.split(".")
    return getattr(import_module(f"{__package__}.{module}"), function)
