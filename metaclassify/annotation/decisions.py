"""What a results file and the answers given so far mean for each photo of a source."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from metaclassify.annotation.results_reader import Result
from metaclassify.collection import Collection, Photo
from metaclassify.collection.answers import STORE_NAME, Answer, AnswerStore
from metaclassify.collection.identity import identify
from metaclassify.errors import Problem, quoted
from metaclassify.keywords.fields import leaf
from metaclassify.keywords.record import Keyword
from metaclassify.keywords.spelling import fold
from metaclassify.progress import log

_Verdicts = dict[str, dict[str, bool]]
"""The answers by the photo's path and the folded label."""


@dataclass(frozen=True)
class KeywordEdit:
    """The keywords to give one photo, and the labels to take from it if they are ours."""

    photo: Photo
    add: Sequence[Keyword] = ()
    remove: Sequence[str] = ()
    restore: Sequence[str] = ()
    """Labels in ``add`` that are wanted again, although the user once deleted them."""


class Decisions:
    """The lines of a results file, each with the photo that it is about."""

    def __init__(self, results: Iterable[Result], collection: Collection) -> None:
        self.problems: list[Problem] = []
        self.identities: dict[str, str] = {}
        """By the photo's path."""
        self._unreadable: dict[str, Problem] = {}
        self._collection = collection
        self._lines = list(self._matched([x for x in results if x.keywords or x.answers]))
        # A keyword of ours may have been rejected on a photo that the results do not mention.
        written = [photo for photo in collection.photos if photo.added or photo.deleted]
        self._identify(written)
        photos = {(p.name, p.path): p for p in [*(photo for _, photo in self._lines), *written]}
        self._photos = [photo for photo in photos.values() if photo.path in self.identities]
        self._earlier: _Verdicts = {}
        self._verdicts: _Verdicts = {}

    def settle(self, store: AnswerStore, given_at: float, *, dry_run: bool) -> None:
        """Record the file's answers, which were given at this time, and read all that count."""
        given = [(photo, *answer) for x, photo in self._lines for answer in x.answers.items()]
        if given and not dry_run:
            store.prepare()
        self._earlier = self._verdicts = self._read(store)
        # A table does not date its answers, and a dry run cannot have the store compare dates.
        if (dry_run or store.path.name != STORE_NAME) and _was_changed_after(store, given_at):
            given = [(p, x, yes) for p, x, yes in given if fold(x) not in self._earlier[p.path]]
        if not given:
            return
        if not dry_run:
            answers = (Answer(p.name, self.identities[p.path], x, yes) for p, x, yes in given)
            store.record(answers, given_at)
        self._verdicts = self._read(store)
        for photo, label, is_yes in given if dry_run else ():
            self._verdicts[photo.path][fold(label)] = is_yes
        accepted = sum(is_yes for *_, is_yes in given)
        verb = "Would record" if dry_run else "Recorded"
        log.info("%s your answers: %d yes and %d no.", verb, accepted, len(given) - accepted)

    def edits(self) -> Iterator[KeywordEdit]:
        """What is to happen to each photo, once the answers are settled."""
        wanted = defaultdict(list)
        left_out = defaultdict(list)
        for result, photo in self._lines:
            for keyword in result.keywords:
                if (reason := self._objection(keyword, result, photo)) is None:
                    wanted[photo.path].append(keyword)
                elif reason:
                    left_out[reason].append(f"{quoted(keyword[-1])} of {quoted(photo.name)}")
        for reason, examples in left_out.items():
            log.info("Leaving out %d %s, such as %s.", len(examples), reason, examples[0])
        for photo in self._photos:
            verdicts = self._verdicts[photo.path]
            rejected = [label for label, is_yes in verdicts.items() if not is_yes]
            accepted = [label for label in verdicts if self._is_new_yes(photo, label)]
            yield KeywordEdit(photo, add=wanted[photo.path], remove=rejected, restore=accepted)

    def _objection(self, keyword: Keyword, result: Result, photo: Photo) -> str | None:
        """Why a label is not to be written; "" if that needs no mention."""
        label = leaf(keyword)
        if label in map(fold, photo.tags):
            return ""
        if self._verdicts[photo.path].get(label) is False:
            return "that you rejected"
        if label in map(fold, photo.deleted) and not self._is_new_yes(photo, label):
            return "that you deleted in your photo manager"
        not_new = (fold(x.rpartition("|")[2]) for x in result.not_new)
        # Our earlier keywords count, since this run may write them to another place.
        if label in not_new and label not in map(fold, photo.added):
            return "that the photo has a synonym for, or that you struck from the column new"
        return None

    def _is_new_yes(self, photo: Photo, label: str) -> bool:
        """An older yes came before the keyword was written, and so before it was deleted."""
        return bool(
            self._verdicts[photo.path].get(label) and not self._earlier[photo.path].get(label)
        )

    def _read(self, store: AnswerStore) -> _Verdicts:
        verdicts: _Verdicts = defaultdict(dict)
        ids = [self.identities[photo.path] for photo in self._photos]
        for (place, label), is_yes in store.read(self._photos, ids).items():
            verdicts[self._photos[place].path][fold(label)] = is_yes
        return verdicts

    def _matched(self, results: list[Result]) -> Iterator[tuple[Result, Photo]]:
        """A result's name is only looked up among the source's photos, never opened as a path."""
        photos = self._collection.photos
        by_name = {_portable(photo.name): photo for photo in photos}
        by_name.update((photo.name, photo) for photo in photos)
        named = [by_name.get(x.image) or by_name.get(_portable(x.image.strip())) for x in results]
        self._identify(filter(None, named))
        by_identity: dict[str, list[Photo]] = defaultdict(list)
        for result, photo in zip(results, named, strict=True):
            identity = self.identities.get(photo.path) if photo else None
            if photo and identity and result.id in ("", identity):
                yield result, photo
                continue
            if result.id and not by_identity:  # The picture may have been renamed or moved.
                self._identify(photos)
                for other in photos:
                    by_identity[self.identities.get(other.path, "")].append(other)
            if result.id and len(by_identity[result.id]) == 1:
                yield result, by_identity[result.id][0]
            else:
                self.problems.append(self._why_unmatched(result, photo))

    def _why_unmatched(self, result: Result, photo: Photo | None) -> Problem:
        if photo is None:
            source = self._collection.source
            cause = f"not among the photos of {source}; give the source that was annotated"
            return Problem(result.image, cause)
        cause = "is not the picture that was annotated under this name; annotate it again"
        return self._unreadable.get(photo.path, Problem(photo.path, cause))

    def _identify(self, photos: Iterable[Photo]) -> None:
        paths = [photo.path for photo in photos if photo.path not in self.identities]
        for path, identity in zip(paths, identify(paths), strict=True):
            if isinstance(identity, Problem):
                self._unreadable[path] = identity
            else:
                self.identities[path] = identity


def _was_changed_after(store: AnswerStore, time: float) -> bool:
    return store.path.exists() and store.path.stat().st_mtime > time


def _portable(name: str) -> str:
    """A name as it may come back from another system, or through a CSV file."""
    valid = name.encode(errors="backslashreplace").decode()
    return unicodedata.normalize("NFC", valid).replace("\\", "/").removeprefix("./")
