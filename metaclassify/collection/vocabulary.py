"""A controlled vocabulary, and the labels that it finds among photos' keywords."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from metaclassify.collection.photos import Collection, Photo
from metaclassify.errors import InputError
from metaclassify.keywords.spelling import distinct, fold
from metaclassify.storage import StrPath, read_text

MAX_VOCABULARY_BYTES = 2**24
MAX_DEPTH = 32


@dataclass(frozen=True)
class Term:
    """One keyword of a vocabulary, which can become a label."""

    name: str
    parents: tuple[str, ...] = ()
    """The levels above it, outermost first. Headings are among them, without their brackets."""
    synonyms: tuple[str, ...] = ()


@dataclass(frozen=True)
class Vocabulary:
    """Terms in the user's order and spelling, no two with the same folded name."""

    terms: tuple[Term, ...]

    @classmethod
    def of(cls, names: Iterable[str]) -> "Vocabulary":
        """A flat vocabulary; one string is one term."""
        return cls(tuple(map(Term, distinct([names] if isinstance(names, str) else names))))

    @property
    def names(self) -> list[str]:
        return [term.name for term in self.terms]

    def words(self) -> set[str]:
        """Every term, synonym and parent, folded: the tags that would give a label away."""
        return {fold(word) for t in self.terms for word in (t.name, *t.synonyms, *t.parents)}

    def meanings(self) -> dict[str, tuple[str, ...]]:
        """For each folded term or synonym, the terms that it stands for, with their parents."""
        names = {fold(term.name): term.name for term in self.terms}
        meanings: dict[str, tuple[str, ...]] = defaultdict(tuple)
        for term in self.terms:
            lineage = tuple(names[x] for x in map(fold, (*term.parents, term.name)) if x in names)
            for word in (term.name, *term.synonyms):
                meanings[fold(word)] += lineage
        return dict(meanings)


def label_by_keywords(
    collection: Collection,
    vocabulary: Vocabulary,
    only_with_term: bool = False,
    include_added: bool = False,
) -> Collection:
    """Make the terms among each photo's keywords its labels; the tags stay as they are.

    A photo with no keywords is unlabelled. One with keywords but no term is a negative, unless
    ``only_with_term`` says that nobody has reviewed it.
    """
    meanings = vocabulary.meanings()

    def labels(photo: Photo) -> tuple[str, ...] | None:
        keywords = photo.tags + photo.added if include_added else photo.tags
        terms = tuple(dict.fromkeys(t for word in keywords for t in meanings.get(fold(word), ())))
        is_reviewed = terms if only_with_term else keywords
        return terms if is_reviewed and photo.split != "unlabelled" else None

    return collection.with_photos(replace(p, labels=labels(p)) for p in collection.photos)


def read_vocabulary(path: StrPath) -> Vocabulary:
    """Read one term a line, or Lightroom's indented list with {synonyms} and [headings]."""
    file = Path(path)
    places: dict[str, list[Term]] = defaultdict(list)
    for term in _entries(file):
        places[fold(term.name)].append(term)
    if not places:
        raise InputError(f"{file}: has no terms; write one on each line")
    return Vocabulary(tuple(map(_merged, places.values())))


class _Level(NamedTuple):
    indent: int
    term: Term
    is_heading: bool


def _entries(file: Path) -> Iterator[Term]:
    """A term for each line that names one, and again for each line that gives it a synonym."""
    above: list[_Level] = []
    for number, indent, text in _lines(file):
        outer = [level for level in above if level.indent < indent]
        if synonym := _inside("{}", text):
            if not above:
                raise InputError(f"{file}, line {number}: a synonym of nothing; put its term above")
            owner = (outer or above)[-1]
            if not owner.is_heading:
                yield replace(owner.term, synonyms=(synonym,))
            continue
        heading = _inside("[]", text)
        *parents, name = [level.term.name for level in outer] + _levels(heading or text)
        if len(parents) >= MAX_DEPTH:
            raise InputError(f"{file}, line {number}: more than {MAX_DEPTH} levels; flatten it")
        above = [*outer, _Level(indent, Term(name, tuple(parents)), bool(heading))]
        if not heading:
            yield above[-1].term


def _lines(file: Path) -> Iterator[tuple[int, int, str]]:
    """The number, indent and text of each line. One stray space is no indent."""
    lines = read_text(file, MAX_VOCABULARY_BYTES).rstrip().splitlines()
    for number, line in enumerate(lines, start=1):
        text = line.strip()
        if "\t" in text or (len(lines) == 1 and max(map(text.count, ",;")) > 1):
            raise InputError(f"{file}, line {number}: several terms; write one on each line")
        if fold(text):
            yield number, len(line[: line.index(text)].expandtabs()) // 2, text


def _inside(brackets: str, text: str) -> str:
    return text[1:-1].strip() if text[0] + text[-1] == brackets else ""


def _levels(text: str) -> list[str]:
    """``Animals|Dog`` spells a hierarchy on one line."""
    return [level.strip() for level in text.split("|") if level.strip()] or [text]


def _merged(entries: list[Term]) -> Term:
    """One term. If it stands in two branches, only their common parents follow from it."""
    parents = entries[0].parents
    return Term(
        entries[0].name,
        tuple(parent for parent in parents if all(parent in other.parents for other in entries)),
        distinct(chain.from_iterable(entry.synonyms for entry in entries)),
    )
