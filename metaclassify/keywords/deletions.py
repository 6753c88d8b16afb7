"""Tell which keywords the user has deleted, although a field still holds them.

Immich maintains only ``digiKam:TagsList``, and most other applications only ``dc:subject`` and the
hierarchy. So a keyword that we left in both of those fields, and that one now lacks, was deleted.
"""

import xxhash

from metaclassify.keywords.fields import SUBJECT, TAGS_LIST, Fields, leaf, path
from metaclassify.keywords.record import Keyword, Record


def stale_keywords(fields: Fields, record: Record, *, record_is_in_file: bool) -> list[Keyword]:
    """Those that linger in a field which the user's application does not maintain.

    A program that dropped our record may have dropped a whole field too. One that kept the record
    keeps what it does not know, and removes a field only with its last keyword.
    """
    common = set(_common_in_format_1(fields, record) if record.common is None else record.common)
    written = [k for k in fields.keywords() if _digest(k) in common] if common else []
    names = [name for name in (SUBJECT, TAGS_LIST) if record_is_in_file or name in fields.items]
    maintained = [fields.leaves(name) for name in names]
    return [
        keyword
        for keyword in (*written, *record.keywords)
        if not all(_is_among(keyword, leaves) for leaves in maintained)
    ]


def common_digests(theirs: Fields, stale: list[Keyword]) -> tuple[str, ...]:
    """For the record: the user's keywords that both fields hold, and the stale ones."""
    leaves = theirs.leaves(SUBJECT) & theirs.leaves(TAGS_LIST)
    keywords = [keyword for keyword in theirs.keywords() if leaf(keyword) in leaves]
    return tuple(sorted(set(map(_digest, [*keywords, *filter(theirs.has, stale)]))))


def _common_in_format_1(fields: Fields, record: Record) -> list[str]:
    """A field that we made and that is unchanged still shows what the others held then."""
    theirs = fields.minus(record.keywords)
    others = [name for name in theirs.items if theirs.digest(name) != record.fields.get(name)]
    kept = theirs.leaves(*others)
    return [_digest(keyword) for keyword in theirs.keywords() if leaf(keyword) not in kept]


def _is_among(keyword: Keyword, leaves: set[str]) -> bool:
    """darktable cuts a keyword at its first comma."""
    return leaf(keyword) in leaves or leaf(keyword).partition(",")[0].strip() in leaves


def _digest(keyword: Keyword) -> str:
    """Not the words themselves, which would stay in a shared photo after they were deleted."""
    return xxhash.xxh32_hexdigest(path(keyword).encode(errors="replace"))
