"""The places where one photo keeps keywords, and which of them counts."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from metaclassify.errors import Problem
from metaclassify.keywords.blocks import Blocks, read_blocks
from metaclassify.keywords.fields import Fields
from metaclassify.keywords.iptc import KEYWORDS, iptc_fields
from metaclassify.keywords.limits import check_tag_count, noting
from metaclassify.keywords.record import Keyword, Record
from metaclassify.keywords.siblings import Siblings
from metaclassify.keywords.xmp import Packet

XMP_SIDECAR = "XMP sidecar"
EMBEDDED_XMP = "embedded XMP"
IPTC = "IPTC"
XP_KEYWORDS = "XPKeywords"


@dataclass(frozen=True)
class Store:
    """One place, as it was read."""

    kind: str = ""
    fields: Fields = field(default_factory=lambda: Fields({}))
    record: Record = field(default_factory=Record)
    packet: Packet | None = None
    overrides_xmp: bool = False

    @classmethod
    def of(cls, kind: str, packet: Packet) -> "Store":
        return cls(kind, packet.fields, packet.record, packet)


class Stores:
    """A photo's stores. The photo itself is opened only if its sidecars leave a question open."""

    def __init__(self, photo: Path, siblings: Siblings, content: bytes | None = None) -> None:
        """``content`` is that of a photo in memory, which has no file."""
        self._content = content
        name = siblings.listed(photo.name) or photo.name
        self.photo = photo if name == photo.name else photo.with_name(name)
        self.siblings = siblings
        self.problems: list[Problem] = list(siblings.ledger.problems)
        self.sidecars: dict[Path, Store] = {}
        self._read_sidecars()

    @cached_property
    def blocks(self) -> Blocks:
        """The metadata inside the photo."""
        with noting(self.photo, self.problems):
            return read_blocks(self.photo if self._content is None else self._content)
        return Blocks()

    @cached_property
    def embedded(self) -> list[Store]:
        """The stores inside the photo, the one that counts most first."""
        stores: list[Store] = []
        blocks = self.blocks
        with noting(self.photo, self.problems):
            if packet := blocks.packet():
                stores.append(Store.of(EMBEDDED_XMP, packet))
        if not (blocks.iptc or blocks.exif.raw):
            return stores
        with noting(self.photo, self.problems):
            iptc = _flat_store(IPTC, iptc_fields(blocks.iptc).get(KEYWORDS, []))
            if blocks.iptc_was_edited:
                stores.insert(0, replace(iptc, overrides_xmp=True))
            else:
                stores.append(iptc)
            windows = blocks.exif.text("XPKeywords")
            stores.append(_flat_store(XP_KEYWORDS, windows.split(";")))
        return stores

    @property
    def embedded_xmp(self) -> Store:
        return next((store for store in self.embedded if store.packet), Store())

    @property
    def embedded_winner(self) -> Store:
        return next((store for store in self.embedded if store.fields), Store())

    @property
    def winner(self) -> Store:
        """The first store that has keyword fields, so that a deleted keyword stays deleted."""
        with_fields = (store for store in self.sidecars.values() if store.fields)
        return next(with_fields, None) or self.embedded_winner

    @property
    def ours(self) -> tuple[Keyword, ...]:
        """What ``apply`` added, by either copy of the record."""
        entry = self.siblings.ledger[self.photo.name]
        return tuple(dict.fromkeys([*self.winner.record.keywords, *entry.sidecar, *entry.embedded]))

    def _read_sidecars(self) -> None:
        for path in self._sidecar_paths():
            with noting(path, self.problems):
                self.sidecars[path] = Store.of(XMP_SIDECAR, Packet.from_file(path))

    def _sidecar_paths(self) -> Iterator[Path]:
        name = self.photo.name
        if by_name := self.siblings.by_name(name, ".xmp"):
            yield by_name
        if by_stem := self.siblings.by_stem(name, ".xmp"):
            # A photo with a sidecar of its own has no stake in a disputed one.
            with noting(by_stem, [] if by_name else self.problems):
                if self.siblings.owns_stem(name):
                    yield by_stem


def _flat_store(kind: str, keywords: list[str]) -> Store:
    check_tag_count(len(keywords))
    return Store(kind, Fields.flat(keywords))
