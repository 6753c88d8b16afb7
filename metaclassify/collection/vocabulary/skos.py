"""The concepts of a SKOS thesaurus, in the user's language."""

import logging
import os
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from metaclassify.errors import InputError, MissingDependencyError, shortened
from metaclassify.progress import log

Concept = tuple[str, str, list[str], list[str]]
"""An identifier, a name, its synonyms, and the identifiers of the broader concepts."""

_TURTLE = re.compile(
    r"^\s*(@prefix\s|@base\s|(PREFIX|BASE)\s.*<|<\S+>\s+(a\s|<\S+>))", re.MULTILINE
)
_XML = re.compile(r"\s*<(\?xml|!DOCTYPE|!--|[\w:]+\s+[\w:]+\s*=|[\w:]+>\s*<)")


def rdf_syntax(text: str) -> str | None:
    """rdflib's name for the syntax that a text seems to be in, if any."""
    if _XML.match(text):
        return "xml"
    return "turtle" if any(map(_TURTLE.match, text.splitlines())) else None


def read_concepts(file: Path, text: str, syntax: str) -> Iterator[Concept]:
    """Every concept that has a preferred label and is not deprecated."""
    graph = _graph(file, text, syntax)
    from rdflib import OWL, RDF, SKOS, Namespace

    extended = Namespace("http://www.w3.org/2008/05/skos-xl#")

    def labels(kind: str) -> Any:
        return SKOS[kind] | (extended[kind] / extended.literalForm)

    groupings = {SKOS.ConceptScheme, SKOS.Collection, SKOS.OrderedCollection}
    concepts = [
        concept
        for concept in sorted(set(graph.subjects(labels("prefLabel"))))
        if groupings.isdisjoint(graph.objects(concept, RDF.type))
        and str(graph.value(concept, OWL.deprecated)) != "true"
    ]
    if not concepts:
        raise InputError(f"{file}: has no skos:prefLabel; give a SKOS file, or one term a line")
    counts = Counter(_language(x) for c in concepts for x in graph.objects(c, labels("prefLabel")))
    commonest = sorted(counts, key=lambda language: (-counts[language], language))
    order = [language for language in (*_user_languages(), "en", *commonest) if language in counts]
    if len(counts.keys() - {""}) > 1:
        log.info("%s: reading the terms in %r; set LANGUAGE for another", file, order[0])
    for concept in concepts:
        names = sorted(graph.objects(concept, labels("prefLabel")), key=str)
        name = min(names, key=lambda label: order.index(_language(label)))
        others = graph.objects(concept, labels("altLabel") | labels("hiddenLabel"))
        synonyms = [str(x) for x in others if _language(x) in {_language(name), order[0], ""}]
        broader = map(str, graph.objects(concept, SKOS.broader | ~SKOS.narrower))
        yield str(concept), " ".join(name.split()), sorted(synonyms), sorted(broader)


def _graph(file: Path, text: str, syntax: str) -> Any:
    try:
        import rdflib
    except ImportError as error:
        raise MissingDependencyError(
            f"{file}: SKOS files need RDFLib; pip install rdflib"
        ) from error

    logging.getLogger("rdflib.term").setLevel(logging.ERROR)  # It warns of each odd date or URI.
    content = file.read_bytes() if syntax == "xml" else text  # XML states its own encoding.
    try:
        return rdflib.Graph().parse(data=content, format=syntax, publicID="file:///")
    except Exception as error:  # Its parsers raise errors of many classes.
        cause = shortened(" ".join(str(error).split()), 120)
        kind = "RDF/XML" if syntax == "xml" else "Turtle"
        raise InputError(
            f"{file}: not SKOS in valid {kind} ({cause}); export it again, or write one term a line"
        ) from error


def _language(label: Any) -> str:
    return (getattr(label, "language", None) or "").partition("-")[0].lower()


def _user_languages() -> list[str]:
    """As gettext looks for them, the most wanted first."""
    settings = map(os.environ.get, ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG"))
    locales = next(filter(None, settings), "C").split(":")
    return [re.split(r"[_.@-]", name)[0].lower() for name in locales if name]
