"""A photo's tags, from every place where people keep them."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from metaclassify.errors import Problem
from metaclassify.keywords.limits import check_tag_count, noting
from metaclassify.keywords.merge import among
from metaclassify.keywords.siblings import Siblings
from metaclassify.keywords.spelling import distinct, fold
from metaclassify.keywords.stores import Stores
from metaclassify.keywords.text_sidecars import json_tags, text_tags


@dataclass(frozen=True, slots=True)
class Keywords:
    """What was read for one photo."""

    tags: tuple[str, ...] = ()
    """As spelled, each once; a hierarchy gives its leaf. No workflow keywords, and none of ours."""
    added: tuple[str, ...] = ()
    """The keywords that ``apply`` wrote and that are still there."""
    sources: tuple[str, ...] = ()
    """The kinds of place that gave tags."""
    problems: tuple[Problem, ...] = ()


def read_keywords(path: Path, siblings: Siblings | None = None) -> Keywords:
    """Read a photo's keywords without decoding it. Trouble is returned, never raised.

    Pass one ``siblings`` for all the photos of a folder, or the folder is listed for each.
    """
    return keywords_in(Stores(path, siblings or Siblings.listing(path.parent)))


def keywords_in(stores: Stores) -> Keywords:
    """The winning store's keywords, and the tags of text and JSON sidecars."""
    winner, ours = stores.winner, stores.ours
    # darktable and Lightroom, when they save "Animals|Dog", add "Animals" as a flat keyword.
    theirs = winner.fields.minus(ours).minus_parents(among(winner.fields, ours))
    found = [(winner.kind, theirs.tags()), *_loose_tags(stores)]
    tags = distinct(tag for _, some in found for tag in some)
    kept = set(map(fold, tags))
    added = distinct(tag for tag in winner.fields.tags() if fold(tag) not in kept) if ours else ()
    sources = tuple(dict.fromkeys(kind for kind, some in found if some))
    return Keywords(tags, added, sources, tuple(stores.problems))


def _loose_tags(stores: Stores) -> Iterator[tuple[str, tuple[str, ...]]]:
    siblings, name = stores.siblings, stores.photo.name
    for kind, read, path in (
        ("text sidecar", text_tags, siblings.by_name(name, ".txt")),
        ("text sidecar", text_tags, siblings.by_stem(name, ".txt")),
        ("JSON sidecar", json_tags, siblings.by_name(name, ".json")),
    ):
        if path:
            with noting(path, stores.problems):
                tags = distinct(read(path))
                check_tag_count(len(tags))
                yield kind, tags
