"""The three XMP keyword fields, and the keywords that they hold between them."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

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
    def flat(cls, keywords: Iterable[str]) -> "Fields":
        """The keywords of a store that has one field, and only while it has some."""
        items = distinct(keywords)
        return cls({SUBJECT: items} if items else {})

    def __bool__(self) -> bool:
        return bool(self.items)

    def keywords(self) -> list[Keyword]:
        """Every keyword once. A flat one that only repeats a hierarchy's level is left out."""
        found = {folded(keyword): keyword for _, _, keyword in self._parsed()}
        levels = {level for key in found if len(key) > 1 for level in key}
        return [keyword for key, keyword in found.items() if len(key) > 1 or key[0] not in levels]

    def leaves(self) -> tuple[str, ...]:
        """The last level of every item."""
        return distinct(keyword[-1] for _, _, keyword in self._parsed())

    def tags(self) -> tuple[str, ...]:
        """The leaves that describe the photo, and not an application's work on it."""
        parsed = list(self._parsed())
        workflow = {fold(level) for *_, k in parsed if _is_workflow(k) for level in k}
        # darktable repeats every level of "darktable|format|orf" as a flat keyword.
        return distinct(
            keyword[-1]
            for name, _, keyword in parsed
            if not _is_workflow(keyword)
            and not (name == SUBJECT and len(keyword) == 1 and fold(keyword[0]) in workflow)
        )

    def plus(self, keywords: Iterable[Keyword], names: Iterable[str] = FIELD_NAMES) -> "Fields":
        """With ``keywords`` at the end of the named fields, which are made if they are missing."""
        items, keywords = dict(self.items), list(keywords)
        for name in names:
            present = items.get(name, ())
            taken = set(map(fold, present))
            spelled = distinct(_spell(name, keyword) for keyword in keywords)
            items[name] = (*present, *(item for item in spelled if fold(item) not in taken))
        return Fields(items)

    def minus(self, keywords: Iterable[Keyword]) -> "Fields":
        """Without ``keywords``. A flat item stays if another hierarchy also ends in it."""
        paths = set(map(folded, keywords))
        if not paths:
            return self
        parsed = [(name, item, folded(keyword)) for name, item, keyword in self._parsed()]
        shared = {key[-1:] for *_, key in parsed if len(key) > 1 and key not in paths}
        unwanted = paths | {key[-1:] for key in paths}
        doomed = {
            (name, item)
            for name, item, key in parsed
            if key in unwanted and not (name == SUBJECT and key in shared)
        }
        return Fields(
            {
                name: tuple(item for item in items if (name, item) not in doomed)
                for name, items in self.items.items()
            }
        )

    def minus_parents(self, keywords: Iterable[Keyword]) -> "Fields":
        """Without the flat copies of these keywords' parents, unless something else needs them."""
        parents = {level for keyword in keywords for level in folded(keyword[:-1])}
        if not parents:
            return self
        needed = {fold(level) for name, _, k in self._parsed() if name != SUBJECT for level in k}
        return self.minus((parent,) for parent in parents - needed)

    def _parsed(self) -> Iterator[tuple[str, str, Keyword]]:
        """Each item with its field and its levels."""
        # Only the other fields can tell that "AC/DC" in TagsList is one level.
        known: dict[str, Keyword] = {}
        for name in FIELD_NAMES:
            for item in self.items.get(name, ()):
                if name == TAGS_LIST:
                    keyword = known.get(item) or split_levels(item, "/")
                else:
                    keyword = split_levels(item)
                    known["/".join(keyword)] = keyword
                if keyword:
                    yield name, item, keyword


def split_levels(item: str, separator: str = "|") -> Keyword:
    return tuple(level.strip() for level in item.split(separator) if fold(level))


def folded(keyword: Keyword) -> Keyword:
    return tuple(map(fold, keyword))


def _spell(name: str, keyword: Keyword) -> str:
    if name == SUBJECT:
        return keyword[-1]
    return ("|" if name == HIERARCHY else "/").join(keyword)


def _is_workflow(keyword: Keyword) -> bool:
    return len(keyword) > 1 and fold(keyword[0]) in WORKFLOW_ROOTS
