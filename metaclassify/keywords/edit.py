"""Change the keywords of one folder's photos: which files get them, and in what order.

A file's record is written in the same step as its keywords, and the folder's ledger afterwards.
So after a kill at any point, no record claims a keyword that we did not write.
"""

import stat
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from metaclassify.errors import InputError, OutputError
from metaclassify.keywords.embed import EMBEDDABLE_SUFFIXES, embed
from metaclassify.keywords.merge import add_keywords, among, mark_as_made, remove_keywords
from metaclassify.keywords.record import Keyword, Record
from metaclassify.keywords.siblings import Siblings, is_raw
from metaclassify.keywords.stores import Store, Stores
from metaclassify.keywords.xmp import Packet
from metaclassify.storage import write_atomically
from metaclassify.storage.atomic import remove_abandoned


@dataclass(frozen=True)
class Application:
    """Where a photo manager looks for keywords."""

    names_by_stem: bool
    """Whether it reads ``photo.xmp`` rather than ``photo.jpg.xmp``."""
    raw_sidecars_only: bool = False


APPLICATIONS = {
    "digikam": Application(names_by_stem=False),
    "darktable": Application(names_by_stem=False),
    "immich": Application(names_by_stem=False),
    "photoprism": Application(names_by_stem=False),
    "captureone": Application(names_by_stem=True),
    "lightroom": Application(names_by_stem=True, raw_sidecars_only=True),
}


@dataclass(frozen=True)
class Change:
    """Keywords that went into one file, or came out of it."""

    file: Path
    action: str
    """``create``, ``update``, ``embed`` or ``delete``."""
    keywords: tuple[Keyword, ...]


class FolderEditor:
    """Edits the photos of one folder. Call ``finish`` afterwards, whatever has happened."""

    def __init__(self, folder: Path, *, dry_run: bool = False) -> None:
        self._siblings = Siblings.listing(folder)
        self._ledger = self._siblings.ledger
        self._dry_run = dry_run

    def add(
        self,
        photo: Path,
        keywords: Sequence[Keyword],
        application: Application | None = None,
        *,
        inside: bool = False,
    ) -> Iterator[Change]:
        """Give a photo the keywords that it lacks; ``inside`` puts them into the file itself."""
        stores = Stores(photo, self._siblings)
        shown = [stores.winner, *stores.sidecars.values()]
        _require_readable(stores)
        theirs = {k for store in shown for k in among(store.fields.minus(stores.ours), keywords)}
        wanted = [keyword for keyword in keywords if keyword not in theirs]
        if not wanted:
            return
        if not (inside and photo.suffix.lower() in EMBEDDABLE_SUFFIXES):
            yield from self._add_beside(stores, wanted, application)
            return
        yield from self._add_inside(stores, wanted)
        if any(store.fields for store in stores.sidecars.values()):
            yield from self._add_beside(stores, wanted, None)  # It would hide the embedded ones.

    def undo(self, photo: Path) -> Iterator[Change]:
        """Take out of a photo and its sidecars the keywords that ``add`` put in."""
        stores = Stores(photo, self._siblings)
        _require_readable(stores)
        photo = stores.photo
        entry, inside = self._ledger[photo.name], stores.embedded_xmp
        if entry.embedded:  # Opening the photo may have shown more trouble.
            _require_readable(stores)
        if inside.packet and (ours := inside.record.keywords or entry.embedded):
            removed = remove_keywords(inside.packet, ours)
            if removed or inside.record != Record():
                yield self._write(Change(photo, "embed", removed), inside.packet)
        for path, store in stores.sidecars.items():
            assert store.packet
            ours = store.record.keywords or (*entry.sidecar, *entry.embedded)
            if not ours:
                continue
            removed = remove_keywords(store.packet, ours)
            if removed or store.record != Record():
                action = "delete" if store.packet.digest() == store.record.sidecar else "update"
                yield self._write(Change(path, action, removed), store.packet)
        self._ledger.put(photo.name, sidecar=(), embedded=())

    def finish(self) -> None:
        """Save the ledger, and clear away the drafts of a run that was killed."""
        if self._dry_run or self._ledger.problems:
            return
        self._ledger.save()
        remove_abandoned(self._siblings.folder)

    def _add_inside(self, stores: Stores, keywords: list[Keyword]) -> Iterator[Change]:
        photo, store, shown = stores.photo, stores.embedded_xmp, stores.embedded_winner
        _require_readable(stores)
        if shown.overrides_xmp:
            raise InputError(
                "its IPTC keywords are newer than its XMP, and would hide ours; "
                "save its metadata from your photo manager, or leave out --embed"
            )
        packet = store.packet or Packet()
        entry = self._ledger[photo.name]
        ours = store.record.keywords or entry.embedded
        if added := add_keywords(packet, keywords, ours, shown.fields):
            yield self._write(Change(photo, "embed", added), packet)
        self._ledger.put(photo.name, entry.sidecar, packet.record.keywords or ours)

    def _add_beside(
        self, stores: Stores, keywords: list[Keyword], application: Application | None
    ) -> Iterator[Change]:
        path, ours = self._sidecar_for(stores, application), stores.ours
        store = stores.sidecars.get(path, Store())
        packet = store.packet or self._new_sidecar(stores, path)
        added = add_keywords(packet, keywords, ours, stores.winner.fields)
        if store.packet and added:
            yield self._write(Change(path, "update", added), packet)
        elif not store.packet and (added or application):
            mark_as_made(packet, ours)
            yield self._write(Change(path, "create", added or tuple(keywords)), packet)
        entry = self._ledger[stores.photo.name]
        if store.packet or added or application:
            claimed = tuple(dict.fromkeys(packet.record.keywords or entry.sidecar))
            self._ledger.put(stores.photo.name, claimed, entry.embedded)

    def _sidecar_for(self, stores: Stores, application: Application | None) -> Path:
        photo = stores.photo
        by_name = photo.with_name(f"{photo.name}.xmp")
        if application is None:
            counting = [path for path, store in stores.sidecars.items() if store.fields]
            return next(iter([*counting, *stores.sidecars]), by_name)
        if not application.names_by_stem:
            return self._siblings.by_name(photo.name, ".xmp") or by_name
        takes_sidecar = is_raw(photo.name) and photo.suffix.lower() not in EMBEDDABLE_SUFFIXES
        if application.raw_sidecars_only and not takes_sidecar:
            raise InputError("Lightroom reads no sidecar beside this kind of file; add --embed")
        if not self._siblings.owns_stem(photo.name):
            raise InputError(f"{photo.stem}.xmp belongs to another photo; add --embed")
        return self._siblings.by_stem(photo.name, ".xmp") or photo.with_suffix(".xmp")

    def _new_sidecar(self, stores: Stores, path: Path) -> Packet:
        """A copy of what the photo shows now, since a sidecar hides the metadata behind it."""
        if path.exists():
            raise InputError(f"{path.name} may be another photo's sidecar; rename one of them")
        model = next(iter(stores.sidecars.values()), None) or stores.embedded_xmp
        _require_readable(stores)
        packet = Packet(model.packet.to_bytes()) if model.packet else Packet()
        packet.remove("xmpNote:HasExtendedXMP")  # It points at segments of the JPEG.
        packet.fields = stores.winner.fields
        packet.record = Record()
        return packet

    def _write(self, change: Change, packet: Packet) -> Change:
        # Replacing a file takes only the folder's permission, so the file's own is asked here.
        if change.action != "create" and not change.file.stat().st_mode & stat.S_IWUSR:
            raise OutputError(f"{change.file}: is read-only; make it writable and run this again")
        if self._dry_run:
            return change
        if change.action == "delete":
            change.file.unlink()
        elif change.action == "embed":
            embed(change.file, packet)
        else:
            write_atomically(change.file, packet.to_bytes())
        return change


def _require_readable(stores: Stores) -> None:
    """A write could lose or hide the keywords of a place that cannot be read."""
    if stores.problems:
        raise InputError(str(stores.problems[0]))
