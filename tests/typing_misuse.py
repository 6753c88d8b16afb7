"""Slips that a type checker must catch. mypy fails on this file if an ignore is not needed."""

import metaclassify


def slips() -> None:
    metaclassify.trian("x")  # type: ignore[attr-defined]
    metaclassify.train("x", backbon=3)  # type: ignore[call-arg]
    metaclassify.train("x", backbone=3)  # type: ignore[arg-type]
    metaclassify.evaluate("m.h5", "x", baseline=True)  # type: ignore[call-arg]
    metaclassify.from_names(["dog"], backbon="x")  # type: ignore[call-arg]
    metaclassify.load("m.h5").annotate("x", topk=3)  # type: ignore[call-arg]
