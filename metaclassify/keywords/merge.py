"""Change the keywords of an XMP packet so that exactly ours can be taken out again."""

from collections.abc import Sequence
from dataclasses import replace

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
    shown = store.fields.minus(earlier)
    if not ours:
        packet.record = Record()
        after = _without_made_fields(before.minus(earlier), store, shown)
        packet.fields = after
        return after
    # Immich reads only the first field that it finds, so each new one gets every keyword.
    theirs = _without_stale(before.minus(earlier), store) if before else shown
    present = theirs.leaves()
    missing = [keyword for keyword in shown.keywords() if leaf(keyword) not in present]
    new_names = [name for name in FIELD_NAMES if name not in theirs.items]
    theirs = theirs.plus(missing, theirs.items).plus(shown.keywords(), new_names)
    kept = _without_stale(before.minus(k for k in earlier if k not in ours), store)
    after = Fields({**theirs.items, **kept.items}).plus(missing).plus(ours)
    check_tag_count(max(map(len, after.items.values())))
    made = {name: theirs.digest(name) for name in FIELD_NAMES if name not in before.items}
    packet.fields = after
    packet.record = replace(
        record,
        keywords=tuple(ours),
        fields={**record.fields, **made},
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
