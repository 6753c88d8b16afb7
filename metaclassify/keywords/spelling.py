"""When two spellings are the same tag."""

import unicodedata
from collections.abc import Iterable
from functools import lru_cache


@lru_cache(maxsize=2**17)
def fold(tag: str) -> str:
    """The form in which tags are compared: one case, one Unicode form, single spaces."""
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", tag).casefold())
    return " ".join(folded.split())


def distinct(tags: Iterable[str]) -> tuple[str, ...]:
    """The first spelling of each tag, in order, without blanks."""
    spellings: dict[str, str] = {}
    for tag in tags:
        spellings.setdefault(fold(tag), tag.strip())
    spellings.pop("", None)
    return tuple(spellings.values())


def without(tags: Iterable[str], others: Iterable[str]) -> list[str]:
    """Those of ``tags`` that are not among ``others``, in any spelling."""
    present = set(map(fold, others))
    return [tag for tag in tags if fold(tag) not in present]
