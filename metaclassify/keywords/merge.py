"""Add keywords to an XMP packet so that exactly those can be taken out again."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import replace

from metaclassify.keywords.fields import FIELD_NAMES, Fields
from metaclassify.keywords.limits import check_tag_count
from metaclassify.keywords.record import Keyword, Record
from metaclassify.keywords.spelling import fold
from metaclassify.keywords.xmp import Packet


def among(fields: Fields, keywords: Sequence[Keyword]) -> tuple[Keyword, ...]:
    """Those of ``keywords`` that ``fields`` has, at any place in its hierarchy."""
    leaves = set(map(fold, fields.leaves())) if keywords else set()
    return tuple(keyword for keyword in keywords if fold(keyword[-1]) in leaves)


def add_keywords(
    packet: Packet, keywords: Sequence[Keyword], ours: Sequence[Keyword], hidden: Fields
) -> tuple[Keyword, ...]:
    """Add the keywords that the packet lacks, record them with ``ours``, and return them.

    ``hidden`` is what the photo shows now, which a packet's first keyword field would hide.
    """
    before, record = packet.fields, packet.record
    start = before or hidden
    present = among(start, keywords)
    missing = tuple(keyword for keyword in keywords if keyword not in present)
    if not missing:
        return ()
    # Immich reads only the first field that it finds, so each new one gets every keyword.
    filled = start.plus(start.keywords(), [x for x in FIELD_NAMES if x not in start.items])
    after = filled.plus(missing)
    check_tag_count(max(map(len, after.items.values())))
    claimed = (*among(start, ours), *missing)
    theirs = after.minus(claimed).items
    made = {name: _digest(theirs[name]) for name in FIELD_NAMES if name not in before.items}
    packet.fields = after
    packet.record = Record(claimed, {**record.fields, **made}, record.sidecar)
    return missing


def remove_keywords(packet: Packet, ours: Sequence[Keyword]) -> tuple[Keyword, ...]:
    """Take out our keywords, our record and the fields made for them; return the keywords found."""
    before, made = packet.fields, packet.record.fields
    items = before.minus(ours).items
    if all(_digest(items.get(name, ())) == digest for name, digest in made.items()):
        spare = set(made)
    else:  # When all are empty they say that the user deleted every keyword, so they stay.
        spare = {name for name in made if not items.get(name) and any(items.values())}
    packet.fields = Fields({name: items[name] for name in items if name not in spare})
    packet.record = Record()
    return tuple(keyword for keyword in ours if before.minus([keyword]) != before)


def mark_as_made(packet: Packet, ours: Sequence[Keyword]) -> None:
    """Note what a new sidecar holds besides our keywords, to tell later if it may be deleted."""
    record = replace(packet.record, keywords=packet.record.keywords or tuple(ours))
    bare = Packet(packet.to_bytes())
    remove_keywords(bare, record.keywords)
    packet.record = replace(record, sidecar=bare.digest())


def _digest(items: Iterable[str]) -> str:
    return hashlib.sha256(json.dumps(sorted(items)).encode()).hexdigest()[:16]
