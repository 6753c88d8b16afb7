"""A photo's tags, from every place where people keep them."""

from collections.abc import Iterator
from dataclasses import dataclass

from metaclassify.errors import Problem
from metaclassify.keywords.fields import leaf
from metaclassify.keywords.limits import check_tag_count, noting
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
    deleted: tuple[str, ...] = ()
    """Those that it wrote and that the user has deleted."""
    sources: tuple[str, ...] = ()
    """The kinds of place that gave tags."""
    problems: tuple[Problem, ...] = ()


def keywords_in(stores: Stores) -> Keywords:
    """The winning store's keywords, and the tags of text and JSON sidecars.

    The photo is not decoded. Trouble is returned, never raised.
    """
    winner, ours = stores.winner, stores.ours
    # darktable and Lightroom, when they save "Animals|Dog", add "Animals" as a flat keyword.
    theirs = winner.fields.minus(ours).minus_parents(filter(winner.fields.has, ours))
    found = [(winner.kind, theirs.tags()), *_loose_tags(stores)]
    tags = distinct(tag for _, some in found for tag in some)
    kept = set(map(fold, tags))
    deleted = distinct(keyword[-1] for keyword in stores.deleted if leaf(keyword) not in kept)
    added = distinct(k[-1] for k in ours if leaf(k) not in {*kept, *map(fold, deleted)})
    sources = tuple(dict.fromkeys(kind for kind, some in found if some))
    if (ledger := stores.siblings.ledger).is_damaged:
        cause = "is damaged; restore it from a backup, or let the next apply or undo set it aside"
        stores.problems.append(Problem(str(ledger.path), cause))
    return Keywords(tags, added, deleted, sources, tuple(stores.problems))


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
