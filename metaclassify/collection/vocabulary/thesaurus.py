"""The concepts of a thesaurus that is kept as a table, with a row for each term."""

from collections import defaultdict
from pathlib import Path
from typing import Any

from metaclassify.collection.tables.cells import cell_text, is_nested, items
from metaclassify.collection.tables.rows import Table, read_table
from metaclassify.collection.vocabulary.skos import Concept
from metaclassify.errors import InputError, quoted, some_of
from metaclassify.keywords.spelling import fold
from metaclassify.progress import log

TERM_NAMES = (
    *("term", "terms", "preferred_term", "pref_label", "skos:prefLabel", "preferred_label"),
    *("descriptor", "display_name", "name", "label", "labels", "keyword", "keywords"),
    *("class_name", "concept", "tag", "tags", "class", "category"),
)
_PARENT_NAMES = (
    *("parent", "parents", "broader", "broader_term", "broader_terms", "bt", "skos:broader"),
    *("parent_term", "parent_id", "broader_id", "supercategory"),
)
_SYNONYM_NAMES = (
    *("synonyms", "synonym", "alt_label", "alt_labels", "skos:altLabel", "alternative_labels"),
    *("uf", "used_for", "use_for", "aliases"),
)
_CHILD_NAMES = ("narrower", "narrower_term", "narrower_terms", "nt", "skos:narrower")
_ID_NAMES = ("id", "uri", "term_id", "concept_id", "concept_uri", "code", "notation")


def read_concepts(file: Path, max_bytes: int) -> list[Concept]:
    """A row names other terms by their ids or their names. One that says USE is a synonym."""
    table = read_table(file, TERM_NAMES, max_bytes)
    if table.column("image", "file_name", "image_id"):
        raise InputError(f"{file}: is a table of photos; give a list of terms as the vocabulary")
    roles = (TERM_NAMES, _ID_NAMES, _PARENT_NAMES, _CHILD_NAMES, _SYNONYM_NAMES, ("use",))
    term, key, parent, child, synonym, use = columns = [table.column(*names) for names in roles]
    if unread := [quoted(column) for column in table.columns if column not in columns]:
        log.info("%s: reading the terms in column %r, and not %s", file, term, some_of(unread))
    rows = [row for _, row in table if cell_text(row.get(term or ""))]
    ids = {cell_text(row.get(key or "")): cell_text(row[term or ""]) for row in rows}
    names: dict[str, str] = {}
    synonyms: dict[str, list[str]] = defaultdict(list)
    broader: dict[str, list[str]] = defaultdict(list)

    def terms_in(row: dict[str, Any], column: str | None) -> list[str]:
        found = [ids.get(word, word) for word in _words(table, row, column)]
        return [name for name in found if not (key and name.lstrip("-").isdigit())]

    for row in rows:
        if is_nested(row[term or ""]) or isinstance(row[term or ""], list):
            raise InputError(f"{file}: {term!r} holds a list; give each term a row")
        name = cell_text(row[term or ""])
        if preferred := terms_in(row, use):
            synonyms[fold(preferred[0])].append(name)
            continue
        parents, children = terms_in(row, parent), terms_in(row, child)
        for each in (*parents, name, *children):
            names.setdefault(fold(each), each)
        synonyms[fold(name)] += _words(table, row, synonym)
        broader[fold(name)] += map(fold, parents)
        for each in children:
            broader[fold(each)].append(fold(name))
    return [(folded, name, synonyms[folded], broader[folded]) for folded, name in names.items()]


def _words(table: Table, row: dict[str, Any], column: str | None) -> tuple[str, ...]:
    cell = row.get(column) if column else None
    if not isinstance(cell, str):
        return items(cell)
    may_have_commas = column == table.column(*_SYNONYM_NAMES)
    separators = [sign for sign in (";|," if may_have_commas else ";|") if sign in cell]
    return items(cell, *separators[:1])
