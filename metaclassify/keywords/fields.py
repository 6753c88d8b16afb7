"""The three XMP keyword fields, and the keywords that they hold between them."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache

from metaclassify.keywords.record import Keyword
from metaclassify.keywords.spelling import distinct, fold

SUBJECT = "dc:subject"
HIERARCHY = "lr:hierarchicalSubject"
TAGS_LIST = "digiKam:TagsList"
FIELD_NAMES = (SUBJECT, HIERARCHY, TAGS_LIST)

WORKFLOW_ROOTS = frozenset({"darktable", "_digikam_internal_tags_"})


@dataclass(frozen=True)
class Fields:
    """The items of each field that is present. An empty field says "no keywords"."""

    items: Mapping[str, tuple[str, ...]]

    @classmethod
    def flat(cls, keywords: Iterable[str]) -> Fields:
        """The keywords of a store that has one field, and only while it has some."""
        items = distinct(keywords)
        return cls({SUBJECT: items} if items else {})

    def __bool__(self) -> bool:
        return bool(self.items)

    def keywords(self) -> list[Keyword]:
        """Every keyword once. A flat one that only repeats a hierarchy's level is left out."""
        if not self.items:
            return []
        found = {folded(keyword): keyword for _, _, keyword in self._parsed}
        levels = {level for key in found if len(key) > 1 for level in key}
        stated = {folded(keyword) for name, _, keyword in self._parsed if name != SUBJECT}
        return [
            k for key, k in found.items() if len(key) > 1 or key in stated or key[0] not in levels
        ]

    def leaves(self, *names: str) -> set[str]:
        """The folded last level of each item in the named fields, or else in all."""
        return {leaf(keyword) for name, _, keyword in self._parsed if not names or name in names}

    def tags(self) -> tuple[str, ...]:
        """The leaves that describe the photo, and not an application's work on it."""
        workflow = {fold(level) for *_, k in self._parsed if _is_workflow(k) for level in k}
        # darktable repeats every level of "darktable|format|orf" as a flat keyword.
        return distinct(
            keyword[-1]
            for name, _, keyword in self._parsed
            if not _is_workflow(keyword)
            and not (name == SUBJECT and len(keyword) == 1 and fold(keyword[0]) in workflow)
        )

    def has(self, keyword: Keyword) -> bool:
        """Whether the keyword is here, and not only its word at another place in the hierarchy."""
        return self.minus([keyword]) != self

    def plus(self, keywords: Iterable[Keyword], names: Iterable[str] = FIELD_NAMES) -> Fields:
        """With ``keywords`` at the end of the named fields, which are made if they are missing."""
        items, keywords = dict(self.items), list(keywords)
        for name in names:
            if not keywords:
                items.setdefault(name, ())
                continue
            present = items.get(name, ())
            taken = set(map(fold, present))
            spelled = distinct(_spell(name, keyword) for keyword in keywords)
            items[name] = (*present, *(item for item in spelled if fold(item) not in taken))
        return Fields(items)

    def minus(self, keywords: Iterable[Keyword]) -> Fields:
        """Without ``keywords``. A word stays in the flat field while another keyword ends in it."""
        keywords = list(keywords)
        if not (keywords and self.items):
            return self
        paths = set(map(path, keywords))
        doomed, needed = set(), set()
        for name, item, keyword in self._parsed:
            if name == SUBJECT and len(keyword) == 1:
                continue
            if path(keyword) in paths:
                doomed.add((name, item))
            else:
                needed.add(leaf(keyword))
        words = set(map(leaf, keywords)) - needed
        doomed.update((SUBJECT, x) for x in self.items.get(SUBJECT, ()) if fold(x) in words)
        return Fields(
            {
                name: tuple(item for item in items if (name, item) not in doomed)
                for name, items in self.items.items()
            }
        )

    def minus_parents(self, keywords: Iterable[Keyword]) -> Fields:
        """Without the flat copies of these keywords' parents, unless something else needs them."""
        parents = {level for keyword in keywords for level in folded(keyword[:-1])}
        if not parents:
            return self
        needed = {fold(level) for name, _, k in self._parsed if name != SUBJECT for level in k}
        return self.minus((parent,) for parent in parents - needed)

    def digest(self, name: str) -> str:
        """Of one field's items, in any order."""
        return _digest(self.items.get(name, ()))

    @cached_property
    def _parsed(self) -> list[tuple[str, str, Keyword]]:
        """Each item with its field and its levels."""
        # Only the other fields can tell that "AC/DC" in TagsList is one level.
        known: dict[str, Keyword] = {}
        parsed = []
        for name in FIELD_NAMES:
            for item in self.items.get(name, ()):
                if name == TAGS_LIST:
                    keyword = known.get(item) or split_levels(item, "/")
                else:
                    keyword = split_levels(item)
                    known["/".join(keyword)] = keyword
                if keyword:
                    parsed.append((name, item, keyword))
        return parsed


@lru_cache(maxsize=2**14)
def split_levels(item: str, separator: str = "|") -> Keyword:
    return tuple(level.strip() for level in item.split(separator) if fold(level))


def folded(keyword: Keyword) -> Keyword:
    return tuple(map(fold, keyword))


def leaf(keyword: Keyword) -> str:
    """The keyword's last level, in the form in which labels are compared."""
    return fold(keyword[-1])


def path(keyword: Keyword) -> str:
    """The same for each spelling of a keyword, whichever field it was read from."""
    return fold("/".join(keyword))


@lru_cache(maxsize=16)  # The three fields of a photo are mostly alike.
def _digest(items: tuple[str, ...]) -> str:
    return hashlib.sha256(json.dumps(sorted(items)).encode()).hexdigest()[:16]


def _spell(name: str, keyword: Keyword) -> str:
    if name == SUBJECT:
        return keyword[-1]
    return ("|" if name == HIERARCHY else "/").join(keyword)


def _is_workflow(keyword: Keyword) -> bool:
    return len(keyword) > 1 and fold(keyword[0]) in WORKFLOW_ROOTS
