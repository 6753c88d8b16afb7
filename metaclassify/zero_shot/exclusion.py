"""Leave unwanted words out of a vocabulary."""

from collections.abc import Iterable
from dataclasses import replace
from difflib import get_close_matches

from metaclassify.collection.vocabulary import Vocabulary
from metaclassify.errors import SettingsError
from metaclassify.keywords.spelling import fold


def without_terms(vocabulary: Vocabulary, words: Iterable[str]) -> Vocabulary:
    """Leave out the terms or headings that ``words`` name, and everything beneath them."""
    known, unwanted = vocabulary.words(), set(map(fold, words)) - {""}
    if unknown := sorted(unwanted - known):
        close = get_close_matches(unknown[0], known, n=1)
        advice = f"did you mean {close[0]!r}?" if close else "check its spelling"
        raise SettingsError(f"cannot exclude {unknown[0]!r}, which is not a label; {advice}")
    unwanted |= {fold(t.name) for t in vocabulary.terms if unwanted & set(map(fold, t.synonyms))}
    kept = tuple(
        t for t in vocabulary.terms if unwanted.isdisjoint(map(fold, (t.name, *t.parents)))
    )
    if unwanted and not kept:
        raise SettingsError("every label is excluded; keep at least one")
    return replace(vocabulary, terms=kept)
