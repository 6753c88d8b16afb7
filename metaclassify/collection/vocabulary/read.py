"""A vocabulary from a file of any of the kinds that people keep their terms in."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from metaclassify.collection.tables.rows import HeaderError, is_text_file, plain_name
from metaclassify.collection.vocabulary import skos, thesaurus
from metaclassify.collection.vocabulary.term_list import (
    Line,
    is_lightroom_csv,
    json_terms,
    term_lines,
)
from metaclassify.collection.vocabulary.terms import Term, Vocabulary
from metaclassify.errors import InputError
from metaclassify.keywords.spelling import distinct, fold
from metaclassify.storage import StrPath, read_text

MAX_VOCABULARY_BYTES = 2**24
MAX_DEPTH = 32


def read_vocabulary(path: StrPath) -> Vocabulary:
    """Read a list of terms, Lightroom's keywords as text or CSV, a thesaurus table, or SKOS."""
    file = Path(path)
    places: dict[str, list[Term]] = defaultdict(list)
    for term in _terms(file):
        places[fold(term.name)].append(term)
    if not places:
        raise InputError(f"{file}: has no terms; write one on each line")
    return Vocabulary(tuple(map(_merged, places.values())))


def _terms(file: Path) -> Iterable[Term]:
    """The content decides how the file is read, and not the extension."""
    if is_text_file(file, MAX_VOCABULARY_BYTES):
        text = read_text(file, MAX_VOCABULARY_BYTES)
        if syntax := skos.rdf_syntax(text):
            terms = _placed(file, skos.read_concepts(file, text, syntax))
            return sorted(terms, key=lambda term: list(map(fold, (*term.parents, term.name))))
        if (names := json_terms(text)) is not None:
            return map(Term, distinct(names))
        if is_lightroom_csv(text) or not _is_table(file, text):
            return _entries(file, term_lines(file, text))
    try:
        return _placed(file, thesaurus.read_concepts(file, MAX_VOCABULARY_BYTES))
    except HeaderError as error:
        raise InputError(f"{error}, or save the terms as text, one on each line") from error


def _is_table(file: Path, text: str) -> bool:
    """JSON, or text with a header. Alone on its line, "label" is a header only in a CSV file."""
    if re.match(r'\s*(\{\s*"|\[\s*[{"])', text):
        return True
    headers = set(map(plain_name, thesaurus.TERM_NAMES))
    lines = text.strip().splitlines()
    is_delimited = sum(bool(re.search("[,;\t]", line)) for line in lines) > 1
    for number, line in enumerate(lines[:10]):
        cells = [plain_name(cell.strip('" ')) for cell in re.split("[,;\t]", line.strip())]
        may_be_header = is_delimited and len(cells) > 1
        may_be_header |= number == 0 and file.suffix.lower() in {".csv", ".tsv"}
        if may_be_header and not headers.isdisjoint(cells):
            return True
    return False


def _placed(file: Path, concepts: Iterable[skos.Concept]) -> list[Term]:
    """Each concept under its parents. One with several broader concepts goes under the first."""
    by_id = {concept[0]: concept for concept in concepts}
    terms = []
    for key, name, synonyms, _ in by_id.values():
        lineage = [key]
        while above := [x for x in by_id[lineage[0]][3] if x in by_id and x not in lineage]:
            lineage.insert(0, above[0])
            if len(lineage) > MAX_DEPTH:
                raise InputError(f"{file}: more than {MAX_DEPTH} levels; flatten it")
        if name:
            terms.append(Term(name, tuple(by_id[x][1] for x in lineage[:-1]), distinct(synonyms)))
    return terms


class _Level(NamedTuple):
    indent: int
    term: Term
    is_heading: bool


def _entries(file: Path, lines: Iterable[Line]) -> Iterator[Term]:
    """A term for each line that names one, and again for each line that gives it a synonym."""
    above: list[_Level] = []
    for number, indent, text in lines:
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


def _inside(brackets: str, text: str) -> str:
    return text[1:-1].strip() if text[0] + text[-1] == brackets else ""


def _levels(text: str) -> list[str]:
    """``Animals|Dog`` or ``Animals > Dog`` spells a hierarchy on one line."""
    return [level.strip() for level in re.split(r"\|| > ", text) if level.strip()] or [text]


def _merged(entries: list[Term]) -> Term:
    """One term. If it stands in two branches, only their common parents follow from it."""
    parents = entries[0].parents
    return Term(
        entries[0].name,
        tuple(parent for parent in parents if all(parent in other.parents for other in entries)),
        distinct(chain.from_iterable(entry.synonyms for entry in entries)),
    )
