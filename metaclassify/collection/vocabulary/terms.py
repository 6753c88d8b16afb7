"""Terms, with their parents and synonyms."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from metaclassify.keywords.spelling import distinct, fold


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
    def of(cls, names: Iterable[str]) -> Vocabulary:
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
