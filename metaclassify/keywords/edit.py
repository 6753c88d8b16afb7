"""Carry out requests in a library: lock each folder, write the files, and keep the ledger.

A file's record is written in the same step as its keywords, and the folder's ledger afterwards.
So after a kill at any point, no record claims a keyword that we did not write.
"""

import math
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from metaclassify.errors import MetaclassifyError, OutputError, Problem
from metaclassify.keywords.applications import ANY_APPLICATION, Application
from metaclassify.keywords.embed import new_versions
from metaclassify.keywords.ledger import Entry, Identities, Ledger
from metaclassify.keywords.limits import noting
from metaclassify.keywords.plan import Plan, Request, plan
from metaclassify.keywords.siblings import Siblings
from metaclassify.keywords.stores import Stores
from metaclassify.keywords.writing import (
    Change,
    ChangedMeanwhileError,
    Write,
    check_allowed,
    commit,
    make_draft,
)
from metaclassify.parallel import batched
from metaclassify.progress import progress
from metaclassify.storage.atomic import Draft, remove_abandoned, writing_to
from metaclassify.storage.attributes import readers
from metaclassify.storage.cache_table import CacheTable
from metaclassify.storage.locks import locked_folder
from metaclassify.storage.protected import check_outside_packages

ATTEMPTS = 3
BATCH_PHOTOS = 1000
SMALL_BATCH_PHOTOS = 128
BATCH_BYTES = 2**28  # The new versions of a batch's photos wait in memory.
# Each takes a file descriptor, of which macOS gives a process 256.
BATCH_FOLDERS = 100
OPEN_DRAFTS = 32


@dataclass(frozen=True)
class Outcome:
    """The files that were changed, or would be, and those that were passed over."""

    changes: list[Change] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    copies: list[Problem] = field(default_factory=list)
    """Where the words of removed keywords remain, because they may be the user's own there."""


@dataclass
class Editor:
    """Edits photos, whose folders are named by their real paths, and notes the outcome."""

    identities: Identities
    outcome: Outcome
    application: Application = ANY_APPLICATION
    embed: bool = False
    dry_run: bool = False

    def __post_init__(self) -> None:
        self._folders: dict[Path, Siblings] = {}
        self._most_private: dict[Path, tuple[int, Path]] = {}
        self._added: list[tuple[str, bytes]] = []
        self._removed: list[str] = []

    def run(self, requests: Sequence[Request], title: str) -> None:
        """A photo that another program saves meanwhile is read again, and so keeps that edit."""
        for attempts_left in reversed(range(ATTEMPTS)):
            by_folder = defaultdict(list)
            for request in requests:
                by_folder[request.photo.parent].append(request)
            with progress(title=title, unit="photos", total=len(requests)) as bar:
                requests = []
                # In one order, so that two runs never wait for each other.
                for folders in batched(sorted(by_folder), BATCH_FOLDERS):
                    with self._opened(folders):
                        wanted = (r for folder in self._folders for r in by_folder[folder])
                        for plans in self._batches(wanted):
                            requests += self._carry_out(plans, may_retry=attempts_left > 0)
                            bar.update(len(plans))
        self._update_other_ledgers()

    @contextmanager
    def _opened(self, folders: Iterable[Path]) -> Iterator[None]:
        self._folders = {}
        with ExitStack() as stack:
            for folder in folders:
                with noting(folder, self.outcome.problems):
                    check_outside_packages(folder)
                    if not self.dry_run:
                        stack.enter_context(locked_folder(folder))
                        remove_abandoned(folder)
                    self._folders[folder] = Siblings(folder, os.listdir(folder), self.identities)
                    stack.callback(self._save_ledger, folder)
            yield

    def _save_ledger(self, folder: Path) -> None:
        ledger = self._folders[folder].ledger
        if not (self.dry_run or ledger.problems):
            with noting(ledger.path, self.outcome.problems):
                ledger.save(like=self._most_private.get(folder, (0, None))[1])

    def _batches(self, requests: Iterable[Request]) -> Iterator[list[Plan]]:
        """Embedding starts ExifTool for each batch, and removing saves the ledger for each."""
        plans: list[Plan] = []
        size, limit = 0, SMALL_BATCH_PHOTOS
        for request in requests:
            with noting(request.photo, self.outcome.problems):
                planned = self._plan(request)
                if planned.embeds:
                    size += request.photo.stat().st_size
                if planned.embeds or planned.removes:
                    limit = BATCH_PHOTOS
                plans.append(planned)
            if len(plans) >= limit or size > BATCH_BYTES:
                yield plans
                plans, size, limit = [], 0, SMALL_BATCH_PHOTOS
        yield plans

    def _plan(self, request: Request) -> Plan:
        stores = Stores(request.photo, self._folders[request.photo.parent])
        planned = plan(request, stores, self.application, embed=self.embed)
        for write in planned.writes:
            check_allowed(write)
        return planned

    def _carry_out(self, plans: list[Plan], *, may_retry: bool) -> list[Request]:
        """Return the requests that have to be planned again."""
        if self.dry_run:
            self.outcome.changes.extend(w.change for planned in plans for w in planned.writes)
            self.outcome.copies.extend(copy for planned in plans for copy in planned.copies)
            return []
        removals = [planned for planned in plans if planned.removes]
        for planned in removals:
            self._record(planned, replace(planned.entry, removing=True))
        for folder in {planned.request.photo.parent for planned in removals}:
            self._save_ledger(folder)
        again = []
        embedded = [planned.writes[-1] for planned in plans if planned.embeds]
        versions = dict(zip(embedded, new_versions(embedded), strict=True))
        for some in batched(plans, OPEN_DRAFTS):
            with ExitStack() as stack:
                for planned, drafts in self._drafted(some, versions, stack):
                    with noting(planned.request.photo, self.outcome.problems):
                        try:
                            self._commit(planned, drafts)
                        except ChangedMeanwhileError:
                            if not may_retry:
                                raise
                            again.append(planned.request)
        for planned in removals:
            if planned.old_entry.removing:  # It failed, and nothing was removed.
                self._record(planned, planned.entry)
        return again

    def _drafted(
        self,
        plans: Sequence[Plan],
        versions: dict[Write, bytes | MetaclassifyError],
        stack: ExitStack,
    ) -> list[tuple[Plan, dict[Write, Draft]]]:
        """The plans whose drafts are on the disk, which stores many at once much sooner."""
        made, stored = [], []
        for planned in plans:
            photo, drafts = planned.request.photo, {}
            with noting(photo, self.outcome.problems), writing_to(photo):
                for write in (w for w in planned.writes if w.change.action != "delete"):
                    content = versions.pop(write, None) or write.packet.to_bytes()
                    if isinstance(content, MetaclassifyError):
                        raise content
                    drafts[write] = make_draft(write, content)
                    stack.callback(drafts[write].discard)
                made.append((planned, drafts))
        for planned, drafts in made:
            with (
                noting(planned.request.photo, self.outcome.problems),
                writing_to(planned.request.photo),
            ):
                for draft in drafts.values():
                    draft.sync()
                stored.append((planned, drafts))
        return stored

    def _commit(self, planned: Plan, drafts: dict[Write, Draft]) -> None:
        entry = planned.entry
        try:
            for write in planned.writes:
                with writing_to(write.change.file):
                    commit(write, drafts.get(write))
                added = {**entry.added, write.place: write.ours}
                entry = replace(entry, added=added, keywords_digest=write.keywords_digest)
                self.outcome.changes.append(write.change)
        except OutputError:
            self._record(planned, entry)
            raise
        self._record(planned, entry)
        self.outcome.copies.extend(planned.copies)
        if planned.writes and not any(entry.added.values()):
            self._removed.append(self.identities.of(str(planned.request.photo)))

    def _record(self, planned: Plan, entry: Entry) -> None:
        photo = planned.request.photo
        folder = photo.parent
        ledger = self._folders[folder].ledger
        if entry:
            entry = replace(entry, id=ledger.identity(photo.name))
            self._added.append((entry.id, os.fsencode(folder)))
            with suppress(OSError):
                if readers(photo) < self._most_private.get(folder, (math.inf,))[0]:
                    self._most_private[folder] = readers(photo), photo
        ledger.replace(planned.old_entry, entry)
        planned.old_entry = entry

    def _update_other_ledgers(self) -> None:
        """A photo that was moved has left an entry behind, which would be wrong if it returned.

        The cache remembers which folders have an entry for each picture.
        """
        folders = defaultdict(list)
        columns = ["key", "id", "folder"]
        with suppress(OutputError), CacheTable("ledgers", "folders", columns) as index:
            index.put((x.encode() + folder, x, folder) for x, folder in self._added)
            for _, identity, folder in index.find(self._removed, "id") if self._removed else ():
                folders[os.fsdecode(folder)].append(identity)
        for folder, identities in folders.items():
            with suppress(OSError, OutputError), locked_folder(Path(folder)):
                ledger = Ledger(folder, set(os.listdir(folder)), self.identities)
                for identity in identities:
                    ledger.disown(identity)
                if not ledger.is_damaged:
                    ledger.save()
