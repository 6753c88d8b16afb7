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

    def build(self, spec: ModelSpec) -> Any:
        module, function = self.builder.split(".")
        return getattr(import_module(f"{__package__}.{module}"), function)(spec)


ARCHITECTURES = {
    "visual": Architecture("visual.visual"),
    "ltn": Architecture("ltn.ltn", neighbours=True),
    "ltn-vecs": Architecture("ltn.ltn_vecs", tags=True, neighbours=True),
    "ltn-allvecs": Architecture("ltn.ltn_allvecs", tags=True, neighbours=True),
    "rtn": Architecture("rtn.rtn", neighbours=True),
    "ltwin": Architecture("ltwin.ltwin", tags=True, neighbours=True),
    "ltwin-rnn": Architecture("ltwin.ltwin_rnn", tags=True, neighbours=True),
    "ltwin-2rnn": Architecture("ltwin.ltwin_2rnn", tags=True, neighbours=True),
    "lzip": Architecture("lzip.lzip", tags=True, neighbours=True),
}
