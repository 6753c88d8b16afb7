"""The undo record: what ``apply`` added to one file."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from metaclassify.errors import InputError

FORMAT = 2

Keyword = tuple[str, ...]
"""A keyword's levels, outermost first. A flat keyword has one."""

DAMAGE = (ValueError, KeyError, TypeError, AttributeError, RecursionError)
"""What reading a record raises if it is not as it was written."""


@dataclass(frozen=True)
class Record:
    """Kept inside the XMP itself, so that it is written and moved together with the keywords."""

    keywords: tuple[Keyword, ...] = ()
    fields: Mapping[str, str] = field(default_factory=dict)
    """The keyword fields that we made, each with a digest of the keywords copied into it."""
    sidecar: str = ""
    """If we made the sidecar, a digest of all that it held besides our keywords."""
    common: tuple[str, ...] | None = ()
    """Digests of the user's keywords that every application saw. Format 1 does not have them."""
    deleted: tuple[Keyword, ...] = ()
    """Keywords of ours that the user has deleted."""

    def to_json(self) -> str:
        parts = {name: value for name, value in vars(self).items() if value}
        return json.dumps({"format": FORMAT, **parts}, ensure_ascii=False)

    @classmethod
    def from_json(cls, text: str) -> Record:
        saved = load_versioned(text)
        return cls(
            as_keywords(saved["keywords"]),
            dict(saved.get("fields", {})),
            str(saved.get("sidecar", "")),
            None if saved["format"] == 1 else tuple(map(str, saved.get("common", ()))),
            as_keywords(saved.get("deleted", ())),
        )


def load_versioned(text: str | bytes) -> Any:
    saved = json.loads(text)
    if saved["format"] > FORMAT:
        raise InputError("a newer metaclassify recorded the added keywords; upgrade this one")
    return saved


def as_keywords(saved: Iterable[Any]) -> tuple[Keyword, ...]:
    """Keywords from JSON, checked, since anyone may have edited it."""
    for levels in saved:
        if not (isinstance(levels, list) and levels and all(isinstance(x, str) for x in levels)):
            raise ValueError(f"not a keyword: {levels!r}")
    return tuple(map(tuple, saved))
