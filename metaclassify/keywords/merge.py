"""Change the keywords of an XMP packet so that exactly ours can be taken out again."""

from collections.abc import Sequence

from metaclassify.keywords.deletions import common_digests
from metaclassify.keywords.fields import FIELD_NAMES, Fields, leaf
from metaclassify.keywords.limits import check_tag_count
from metaclassify.keywords.record import Keyword, Record
from metaclassify.keywords.stores import Store
from metaclassify.keywords.xmp import Packet


def merge(
    packet: Packet, store: Store, ours: Sequence[Keyword], deleted: Sequence[Keyword]
) -> Fields:
    """Give the store's packet the user's keywords, ``ours`` and a record; return its fields."""
    before, record = packet.fields, store.record
    earlier = [*store.ours, *(keyword for keyword in record.keywords if keyword in store.stale)]
    theirs, shown = before.minus(earlier), store.fields.minus(earlier)
    if not ours:
        packet.record = Record()
        packet.fields = left = _without_made_fields(theirs, store, shown)
        return left
    # Immich reads only the first field that it finds, so each field of ours has every keyword.
    copies = [
        name
        for name in FIELD_NAMES
        if name not in before.items or theirs.digest(name) == record.fields.get(name)
    ]
    theirs = _without_stale(theirs, store) if before else shown
    keywords, present = shown.keywords(), theirs.leaves()
    theirs = theirs.plus(keywords, copies).plus(k for k in keywords if leaf(k) not in present)
    after = theirs.plus(ours)
    check_tag_count(max(map(len, after.items.values())))
    packet.fields = after
    packet.record = Record(
        keywords=tuple(ours),
        fields={**record.fields, **{name: theirs.digest(name) for name in copies}},
        sidecar=record.sidecar,
        common=common_digests(theirs, list(store.stale)),
        deleted=tuple(deleted),
    )
    return after


def _without_made_fields(theirs: Fields, store: Store, shown: Fields) -> Fields:
    made = store.record.fields
    if all(theirs.digest(name) == digest for name, digest in made.items()):
        spare = set(made)
    else:  # When all are empty they say that the user deleted every keyword, so they stay.
        spare = {name for name in made if not theirs.items.get(name) and shown.leaves()}
    left = _without_stale(theirs or shown, store).items
    return Fields({name: items for name, items in left.items() if name not in spare})


def _without_stale(fields: Fields, store: Store) -> Fields:
    """Keywords that the user deleted leave our copies, but stay in other applications' fields."""
    if not store.stale:
        return fields
    copies = fields.items if store.record.sidecar else store.record.fields
    cleaned = fields.minus(store.stale).items
    return Fields(
        {name: cleaned[name] if name in copies else x for name, x in fields.items.items()}
    )
