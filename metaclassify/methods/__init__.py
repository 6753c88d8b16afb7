"""The ways from photos and labels to scores. A new one is a `Method`, and a line here."""

from metaclassify.methods.alexnet import AlexNet
from metaclassify.methods.fusion import Fusion
from metaclassify.methods.interface import Method
from metaclassify.methods.neighbour_nets import NeighbourNet
from metaclassify.training.settings import check_choice

__all__ = ["METHODS", "Method", "find_method"]

METHODS: dict[str, Method] = {
    "fusion": Fusion(),
    "visual": NeighbourNet("visual.visual", neighbours=False),
    "ltn": NeighbourNet("ltn.ltn"),
    "ltn-vecs": NeighbourNet("ltn.ltn_vecs", tags=True),
    "ltn-allvecs": NeighbourNet("ltn.ltn_allvecs", tags=True, neighbour_tags=True),
    "rtn": NeighbourNet("rtn.rtn"),
    "ltwin": NeighbourNet("ltwin.ltwin", tags=True, neighbour_tags=True),
    "ltwin-rnn": NeighbourNet("ltwin.ltwin_rnn", tags=True, neighbour_tags=True),
    "ltwin-2rnn": NeighbourNet("ltwin.ltwin_2rnn", tags=True, neighbour_tags=True, gated=True),
    "lzip": NeighbourNet("lzip.lzip", tags=True, neighbour_tags=True, gated=True),
    "alexnet": AlexNet("visual.visual", neighbours=False),
}


def find_method(name: str) -> Method:
    check_choice("arch", name, METHODS)
    return METHODS[name]
