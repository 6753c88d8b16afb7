"""The words that ship with the package: the built-in vocabulary, and the subjects of photos."""

import tomllib
from dataclasses import dataclass
from functools import cache
from itertools import chain

from metaclassify.collection.vocabulary import Vocabulary, read_vocabulary
from metaclassify.keywords.spelling import fold
from metaclassify.storage import shipped_file


@cache
def general_vocabulary() -> Vocabulary:
    """Everyday keywords, for users who name none."""
    return read_vocabulary(shipped_file("vocabulary.txt"))


@dataclass(frozen=True)
class Subjects:
    """What everyday photos are of. A label has to stand out from these to be suggested."""

    names: list[str]
    rows: dict[str, int]
    """The place in ``names`` of each name, and then of each synonym, folded."""
    implications: list[tuple[int, int]]
    """Pairs of places: a photo of the first subject shows the second."""
    settings: list[int]
    """The places of what is more often around a photo's subject than the subject itself."""


@cache
def everyday_subjects() -> Subjects:
    listed = tomllib.loads(shipped_file("subjects.toml").read_text(encoding="utf-8"))
    terms = general_vocabulary().terms
    pairs = [(word, broad) for broad, words in listed["shown_by"].items() for word in words]
    own = [fold(term.name) for term in terms]
    pairs += [(fold(t.name), x) for t in terms for x in map(fold, t.parents) if x in own]
    names = list(
        dict.fromkeys([*own, *listed["others"], *listed["settings"], *chain.from_iterable(pairs)])
    )
    rows = {name: row for row, name in enumerate(names)}
    rows |= {fold(word): rows[fold(term.name)] for term in terms for word in term.synonyms}
    implications = [(rows[narrow], rows[broad]) for narrow, broad in pairs]
    return Subjects(names, rows, implications, [rows[word] for word in listed["settings"]])
