"""The places where one photo keeps keywords, which of them counts, and which keywords are ours."""

import os
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import xxhash

from metaclassify.errors import InputError, Problem
from metaclassify.keywords.blocks import Blocks, read_blocks
from metaclassify.keywords.deletions import stale_keywords
from metaclassify.keywords.fields import SUBJECT, Fields, leaf
from metaclassify.keywords.iptc import KEYWORDS, iptc_fields
from metaclassify.keywords.ledger import ANY_SIDECAR, BY_NAME, BY_STEM, EMBEDDED
from metaclassify.keywords.limits import check_tag_count, noting
from metaclassify.keywords.mwg import reconciled
from metaclassify.keywords.record import DAMAGE, Keyword, Record
from metaclassify.keywords.siblings import Siblings
from metaclassify.keywords.xmp import Packet
from metaclassify.storage.attributes import Stamp, stamp

XMP_SIDECAR = "XMP sidecar"
EMBEDDED_XMP = "embedded XMP"
IPTC = "IPTC"
XP_KEYWORDS = "XPKeywords"

_NO_FIELDS = Fields({})


@dataclass(frozen=True)
class Store:
    """One place, as it was read."""

    kind: str = ""
    fields: Fields = _NO_FIELDS
    """The keywords that count, without the stale ones."""
    packet: Packet | None = None
    place: str = ""
    """Its name in the ledger."""
    record: Record = field(default_factory=Record)
    ours: tuple[Keyword, ...] = ()
    stale: tuple[Keyword, ...] = ()
    """Keywords that were deleted from some fields, and may linger in others."""
    deleted: tuple[Keyword, ...] = ()
    """Keywords of ours that the user has deleted here."""


_NO_STORE = Store()


class Stores:
    """A photo's stores. The photo itself is opened only if its sidecars leave a question open."""

    def __init__(self, photo: Path, siblings: Siblings, content: bytes | None = None) -> None:
        """``content`` is that of a photo in memory, which has no file."""
        name = siblings.listed(photo.name) or photo.name
        self.photo = photo if name == photo.name else photo.with_name(name)
        self.siblings = siblings
        self.problems: list[Problem] = list(siblings.ledger.problems)
        self.entry = siblings.ledger.find(name)
        self.stamps: dict[Path, Stamp] = {}
        """The state of each file just before it was read."""
        self.sidecars: dict[Path, Store] = {}
        self._content = content
        self._read_sidecars()

    @cached_property
    def blocks(self) -> Blocks:
        """The metadata inside the photo."""
        self.stamps[self.photo] = stamp(self.photo)
        with noting(self.photo, self.problems):
            return read_blocks(self.photo if self._content is None else self._content)
        return Blocks()

    @cached_property
    def embedded_xmp(self) -> Store:
        with noting(self.photo, self.problems):
            if not (packet := self.blocks.packet()):
                return _NO_STORE
            store = self._xmp_store(EMBEDDED_XMP, EMBEDDED, packet)
            iptc = self.blocks.iptc_was_edited and iptc_fields(self.blocks.iptc).get(KEYWORDS)
            if iptc and store.fields:
                check_tag_count(len(iptc))
                fields = reconciled(store.fields, iptc)
                return replace(
                    store, fields=fields, kind=store.kind if fields == store.fields else IPTC
                )
            return store
        return _NO_STORE

    @cached_property
    def embedded(self) -> list[Store]:
        """The stores inside the photo that have keyword fields, the one that counts first."""
        stores = [self.embedded_xmp]
        if self.blocks.iptc or self.blocks.exif.raw:
            with noting(self.photo, self.problems):
                stores.append(_flat_store(IPTC, iptc_fields(self.blocks.iptc).get(KEYWORDS, [])))
                stores.append(
                    _flat_store(XP_KEYWORDS, self.blocks.exif.text("XPKeywords").split(";"))
                )
        return [store for store in stores if store.fields]

    @property
    def embedded_winner(self) -> Store:
        return next(iter(self.embedded), _NO_STORE)

    @property
    def winner(self) -> Store:
        """The first store that has keyword fields, so that a deleted keyword stays deleted."""
        with_fields = (store for store in self.sidecars.values() if store.fields)
        return next(with_fields, None) or self.embedded_winner

    @property
    def written(self) -> list[Store]:
        """The stores that may hold keywords of ours."""
        stores = list(self.sidecars.values())
        if self.entry.added.get(EMBEDDED) or not any(store.fields for store in stores):
            stores.append(self.embedded_xmp)
        return stores

    @property
    def ours(self) -> tuple[Keyword, ...]:
        """What ``apply`` added, in any store."""
        return tuple(dict.fromkeys(keyword for store in self.written for keyword in store.ours))

    @property
    def deleted(self) -> tuple[Keyword, ...]:
        """What ``apply`` added at some time, and the user then deleted."""
        found = [*self.entry.deleted, *(k for store in self.written for k in store.deleted)]
        return tuple({leaf(keyword): keyword for keyword in found}.values())

    def _read_sidecars(self) -> None:
        name, packets = self.photo.name, {}
        if by_name := self.siblings.by_name(name, ".xmp"):
            with noting(by_name, self.problems):
                packets[by_name] = BY_NAME, self._packet(by_name)
        if by_stem := self.siblings.by_stem(name, ".xmp"):
            # A photo with a sidecar of its own has no stake in a disputed one.
            with noting(by_stem, [] if by_name else self.problems):
                if self.owns_stem():
                    with noting(by_stem, self.problems):
                        packets[by_stem] = BY_STEM, self._packet(by_stem)
        has_record = any(packet.has_record for _, packet in packets.values())
        for path, (place, packet) in packets.items():
            with noting(path, self.problems):
                self.sidecars[path] = self._xmp_store(XMP_SIDECAR, place, packet, has_record)

    def owns_stem(self) -> bool:
        """Whether ``photo.xmp`` describes this photo. Adobe's programs say so in the sidecar."""
        namesakes = self.siblings.namesakes(self.photo.name)
        stated: tuple[str, ...] | None = None
        if len(namesakes) > 1 and (by_stem := self.siblings.by_stem(self.photo.name, ".xmp")):
            with noting(by_stem, []):
                stated = Packet.from_file(by_stem).values("photoshop:SidecarForExtension")
        return self.siblings.owns_stem(self.photo.name, stated[0] if stated else "")

    def _packet(self, path: Path) -> Packet:
        self.stamps[path] = stamp(path)
        return Packet.from_file(path)

    def _xmp_store(self, kind: str, place: str, packet: Packet, some_record: bool = False) -> Store:
        fields, listed = packet.fields, self._listed(place, packet, some_record)
        try:
            in_file = packet.record
        except DAMAGE as error:
            if not listed:
                raise InputError(
                    "both copies of the record of added keywords are lost or damaged; "
                    "restore this file from a backup, or delete its metaclassify:Added property"
                ) from error
            in_file = Record()
        if not (in_file.keywords or listed):
            return Store(kind, fields, packet, place)
        record = in_file if in_file.keywords else Record(listed)
        if in_file.keywords and not fields:  # The fields went with their last keywords.
            fields = Fields({SUBJECT: ()})
        stale = stale_keywords(fields, record, record_is_in_file=bool(in_file.keywords))
        shown = fields.minus(stale)
        # What was deleted from this place and is there again, the user has typed.
        typed = set(map(leaf, self.entry.deleted)) - set(map(leaf, listed))
        ours = tuple(k for k in record.keywords if leaf(k) not in typed and shown.has(k))
        is_proven = in_file.keywords or not self.entry.removing
        left = shown.leaves()
        gone = [k for k in record.keywords if is_proven and leaf(k) not in left]
        return Store(
            kind, shown, packet, place, record, ours, tuple(stale), (*record.deleted, *gone)
        )

    def _listed(self, place: str, packet: Packet, some_record: bool) -> tuple[Keyword, ...]:
        """Our keywords in a place according to the ledger."""
        entry = self.entry
        if not entry:
            return ()
        is_renamed = entry.name != self.photo.name and entry.keywords_digest
        if is_renamed and not packet.has_record and entry.keywords_digest != digest(packet.fields):
            return ()
        if place in entry.added or place == EMBEDDED:
            return entry.added.get(place, ())
        if ANY_SIDECAR in entry.added and (packet.has_record or not some_record):
            return entry.added[ANY_SIDECAR]
        # An application has made this sidecar since, from what it found in the photo.
        return entry.added.get(EMBEDDED, ()) if packet.fields else ()


def digest(fields: Fields) -> str:
    """Of a store's keywords, however an application spreads them over the fields."""
    return xxhash.xxh32_hexdigest(os.fsencode("\n".join(sorted(fields.leaves()))))


def _flat_store(kind: str, keywords: list[str]) -> Store:
    check_tag_count(len(keywords))
    return Store(kind, Fields.flat(keywords))
