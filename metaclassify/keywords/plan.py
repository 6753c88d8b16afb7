"""Decide what to write for one photo, without changing any file."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path

from metaclassify.errors import InputError, Problem, some_of
from metaclassify.keywords import mwg
from metaclassify.keywords.applications import ANY_APPLICATION, Application, sidecars_for
from metaclassify.keywords.embed import is_embeddable
from metaclassify.keywords.fields import Fields, leaf
from metaclassify.keywords.ledger import BY_NAME, BY_STEM, EMBEDDED, Entry
from metaclassify.keywords.merge import merge
from metaclassify.keywords.record import Keyword, Record
from metaclassify.keywords.stores import EMBEDDED_XMP, IPTC, XMP_SIDECAR, Store, Stores, digest
from metaclassify.keywords.writing import Change, Write
from metaclassify.keywords.xmp import Packet, check_storable

_TWO_SECONDS_NS = 2 * 10**9  # The smallest step that every kind of disk can store.


@dataclass(frozen=True)
class Request:
    """What is wanted for one photo."""

    photo: Path
    add: Sequence[Keyword] = ()
    remove: Collection[str] = ()
    """The folded labels to take out, if they are ours."""
    restore: Collection[str] = ()
    """The folded labels to add although the user deleted them."""
    undo: bool = False
    """Take out all that is ours."""


@dataclass
class Plan:
    """The writes that carry out a request, in order."""

    request: Request
    old_entry: Entry
    entry: Entry
    """The photo's entry in the ledger before those writes."""
    writes: list[Write] = field(default_factory=list)
    copies: list[Problem] = field(default_factory=list)
    """The places where a keyword that is taken out will still be."""

    @property
    def embeds(self) -> bool:
        return bool(self.writes) and self.writes[-1].change.action == "embed"

    @property
    def removes(self) -> bool:
        return any(write.change.removed or not write.ours for write in self.writes)


def plan(request: Request, stores: Stores, application: Application, *, embed: bool) -> Plan:
    """With ``embed``, keywords go into the photo itself if its format allows that."""
    return _Planner(request, stores, application, embed and is_embeddable(stores.photo)).plan()


class _Planner:
    def __init__(
        self, request: Request, stores: Stores, application: Application, embed: bool
    ) -> None:
        self._request, self._stores, self._application = request, stores, application
        self._embed = embed
        self._deleted = tuple(k for k in stores.deleted if leaf(k) not in request.restore)
        self._unwanted = {*request.remove, *map(leaf, self._deleted)}

    def plan(self) -> Plan:
        stores, request = self._stores, self._request
        check_storable("|".join(level for keyword in request.add for level in keyword))
        files = self._files()
        shown = [stores.winner, *stores.sidecars.values()]
        theirs = {word for store in shown for word in store.fields.minus(store.ours).leaves()}
        wanted = [k for k in request.add if leaf(k) not in theirs and leaf(k) not in self._unwanted]
        targets = self._targets(wanted) if wanted else []
        added = {x.place: x.ours for x in files.values() if x.ours or x.place != EMBEDDED}
        entry = Entry(stores.photo.name, "", added, self._deleted, digest(stores.winner.fields))
        planned = Plan(request, stores.entry, entry)
        if not stores.entry and (request.undo or any(added.values())):
            planned.old_entry = stores.siblings.ledger.unproven(stores.photo.name)
        # The photo comes last: a sidecar without a keyword that it has would read as a deletion.
        for path in sorted({*files, *targets}, key=lambda path: (path == stores.photo, path)):
            store = files.get(path) or self._new_sidecar(path)
            restored = [k for k in store.record.deleted if leaf(k) in request.restore]
            if write := self._write(path, store, wanted if path in targets or restored else []):
                planned.writes.append(write)
        planned.copies = list(self._copies(files, planned))
        return planned

    def _files(self) -> dict[Path, Store]:
        """The files whose keywords may have to change."""
        stores, files = self._stores, dict(self._stores.sidecars)
        is_embedded = stores.entry.added.get(EMBEDDED)
        if self._embed or self._request.undo or is_embedded or not files:
            files[stores.photo] = replace(stores.embedded_xmp, place=EMBEDDED)
        if self._request.undo and not is_embedded:  # Its sidecars can be undone all the same.
            stores.problems = [x for x in stores.problems if x.file != str(stores.photo)]
        self._require_readable()
        return files

    def _targets(self, wanted: list[Keyword]) -> list[Path]:
        stores = self._stores
        if self._embed:  # A sidecar would hide the embedded keywords, even if it has none.
            return [stores.photo, *stores.sidecars]
        is_embedded = not stores.sidecars and {*map(leaf, wanted)} <= {*map(leaf, stores.ours)}
        if is_embedded and self._application is ANY_APPLICATION:
            return []
        return sidecars_for(self._application, stores)

    def _write(self, path: Path, store: Store, wanted: list[Keyword]) -> Write | None:
        """The write that gives a store the wanted keywords and takes the unwanted, if any."""
        stores, is_photo = self._stores, path == self._stores.photo
        if not (wanted or store.record.keywords):
            return None
        is_new = not is_photo and path not in stores.sidecars
        had = store.ours
        if wanted and (is_new or not store.fields):
            # Its first keyword field will hide the keywords that the photo shows now.
            behind = stores.embedded_winner if is_photo else stores.winner
            wanted = [*(k for k in behind.ours if leaf(k) not in self._unwanted), *wanted]
            store = replace(store, fields=store.fields or behind.fields.minus(behind.ours))
        # A deletion alone is no reason to change a photo.
        unwanted = self._request.remove if is_photo and not self._embed else self._unwanted
        removed = tuple(k for k in had if self._request.undo or leaf(k) in unwanted)
        present = store.fields.leaves()
        added = tuple({leaf(k): k for k in wanted if leaf(k) not in present}.values())
        has_record = store.packet and store.packet.has_record
        if not (added or removed or (self._request.undo and (has_record or store.stale))):
            return None
        ours = (*(keyword for keyword in had if keyword not in removed), *added)
        packet = store.packet or Packet()
        write = Write(Change(path, "update", added, removed), packet, store.place, ours)
        if is_photo:
            write = self._embedding(write)
        if is_new and packet.is_empty:
            write.packet, write.keywords_digest = _bare_sidecar(ours, self._deleted)
        else:
            write.keywords_digest = digest(merge(packet, store, ours, self._deleted))
        write.stamps = {path: stores.stamps.get(path)}
        if added and (is_new or is_photo):
            write.stamps |= dict.fromkeys(self._absent_sidecars())
        if is_new:
            write.change, write.like = replace(write.change, action="create"), stores.photo
            write.stamps |= stores.stamps
        elif not (ours or is_photo) and _is_spare(path, packet, store.record):
            write.change = replace(write.change, action="delete")
        return write

    def _absent_sidecars(self) -> Iterator[Path]:
        """One that appeared during the write would hide our keywords, or be hidden by them."""
        photo, siblings = self._stores.photo, self._stores.siblings
        if not siblings.by_name(photo.name, ".xmp"):
            yield photo.with_name(f"{photo.name}.xmp")
        if not siblings.by_stem(photo.name, ".xmp"):
            yield photo.with_suffix(".xmp")

    def _embedding(self, write: Write) -> Write:
        blocks, application = self._stores.blocks, self._application
        write.change = replace(write.change, action="embed")
        if write.change.added and blocks.iptc and blocks.iptc_was_edited:
            write.renews_iptc_digest = mwg.iptc_agrees(write.packet, blocks)
            if application.heeds_iptc_digest and not write.renews_iptc_digest:
                raise InputError(
                    "its IPTC was edited after its XMP, and Lightroom would show only the IPTC; "
                    "read and then save its metadata in Lightroom, and run this again"
                )
        if not mwg.exif_date(blocks.exif, "Original"):  # The file's time may be its only date.
            write.time_shift = _TWO_SECONDS_NS if application.watches_file_time else 0
        return write

    def _new_sidecar(self, path: Path) -> Store:
        """A copy of what the photo shows now, since a sidecar hides the metadata behind it."""
        stores = self._stores
        if path.name in stores.siblings.names:
            raise InputError(f"{path.name} may be another photo's sidecar; rename one of them")
        originals = [x.packet for x in (*stores.sidecars.values(), stores.embedded_xmp) if x.packet]
        self._require_readable()
        if not stores.blocks.is_complete:
            raise InputError(
                "its own metadata cannot be read, and a new sidecar would hide it; "
                "have your photo manager write the sidecar first"
            )
        packet = Packet(originals[0].to_bytes()) if originals else Packet()
        for other in originals[1:]:
            packet.extend(Packet(other.to_bytes()))
        if originals:
            packet.remove("xmpNote:HasExtendedXMP")  # It points at segments of the JPEG.
            packet.record = Record()
        mwg.complete(packet, stores.blocks, exif_date_counts=self._application.prefers_exif_date)
        theirs = stores.winner.fields.minus(stores.winner.ours)
        if self._application.adds_iptc_keywords:
            iptc = [k for x in stores.embedded if x.kind == IPTC for k in x.fields.keywords()]
            shown = {*stores.winner.fields.leaves(), *self._unwanted}
            theirs = theirs.plus((k for k in iptc if leaf(k) not in shown), theirs.items)
        packet.fields = Fields({}) if stores.winner.ours and not theirs.leaves() else theirs
        place = BY_NAME if path.stem == stores.photo.name else BY_STEM
        return Store(XMP_SIDECAR, packet.fields, packet, place, Record(sidecar=packet.digest()))

    def _copies(self, files: dict[Path, Store], planned: Plan) -> Iterator[Problem]:
        """Applications copy keywords to places where we cannot tell them from the user's own."""
        stores, writes = self._stores, planned.writes
        removed = {keyword for write in writes for keyword in write.change.removed}
        if self._request.undo:
            removed.update(k for store in files.values() for k in store.record.keywords)
            removed.update(k for keywords in planned.old_entry.added.values() for k in keywords)
        if not removed:
            return
        deleted = {write.change.file for write in writes if write.change.action == "delete"}
        packets = {EMBEDDED_XMP: stores.embedded_xmp.packet}
        packets |= {
            p.name: store.packet for p, store in stores.sidecars.items() if p not in deleted
        }
        places = {name: packet.keyword_words() for name, packet in packets.items() if packet}
        places |= {x.kind: x.fields.leaves() for x in stores.embedded if not x.packet}
        words = {form for k in removed for form in (leaf(k), leaf(k).partition(",")[0])}
        for place, present in places.items():
            left = words & present
            if packet := packets.get(place):
                left |= packet.fields.leaves() - packet.fields.minus_parents(removed).leaves()
            if left:
                yield Problem(str(stores.photo), f"{some_of(sorted(left))} in {place}")

    def _require_readable(self) -> None:
        """A write could lose or hide the keywords of a place that cannot be read."""
        if self._stores.problems:
            raise InputError(str(self._stores.problems[0]))


@lru_cache(maxsize=4096)
def _bare_sidecar(ours: tuple[Keyword, ...], deleted: tuple[Keyword, ...]) -> tuple[Packet, str]:
    """Most photos have no metadata to carry over, and many get the same keywords."""
    packet = Packet()
    fields = merge(packet, Store(record=Record(sidecar=packet.digest())), ours, deleted)
    return packet, digest(fields)


def _is_spare(sidecar: Path, packet: Packet, record: Record) -> bool:
    """Whether we made it and nobody added to it. A linked file would live on under another name."""
    is_unchanged = record.sidecar and packet.digest() == record.sidecar
    return bool(is_unchanged) and not sidecar.is_symlink() and sidecar.stat().st_nlink == 1
