"""Adding the keywords and the context in each photo's own metadata and sidecars to a collection."""

import json
import os
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property, lru_cache, partial
from itertools import chain
from pathlib import Path

import xxhash

from metaclassify import __version__
from metaclassify.collection.context.embedded import context_in
from metaclassify.collection.context.fields import context_from_json, context_to_json, merged
from metaclassify.collection.file_cache import cached_by_file, file_stamp
from metaclassify.collection.identity import identify
from metaclassify.collection.photos import Collection, Context, MemoryFile, Photo
from metaclassify.collection.walk import is_photo, names_in
from metaclassify.keywords import Keywords, Siblings
from metaclassify.keywords.ledger import LEDGER_NAME, Identities
from metaclassify.keywords.read import keywords_in
from metaclassify.keywords.siblings import loose_name
from metaclassify.keywords.spelling import distinct
from metaclassify.keywords.stores import Stores

_Metadata = tuple[Keywords, Context | None]

_NOTHING = json.dumps([[], [], [], [], None])


def with_own_keywords(collection: Collection) -> Collection:
    """Unite each photo's keywords with the tags that it has, and add the context beside them."""
    sources = Counter(collection.tag_sources)
    photos, problems = [], list(collection.problems)
    for photo, found in zip(collection.photos, _metadata(collection.photos), strict=True):
        if found is None:
            photos.append(photo)
            continue
        keywords, context = found[0], merged(photo.context, found[1])
        tags = tuple(map(sys.intern, distinct((*keywords.tags, *photo.tags))))
        photos.append(
            replace(
                photo, tags=tags, added=keywords.added, deleted=keywords.deleted, context=context
            )
        )
        sources.update(keywords.sources)
        problems += keywords.problems
    problems = list(dict.fromkeys(problems))
    return replace(collection, photos=photos, problems=problems, tag_sources=dict(sources))


class _Folder:
    """One folder's files, listed once. Only the ``wanted`` families are looked at any closer."""

    def __init__(self, path: str, wanted: set[str], identities: Identities) -> None:
        self._identities = identities
        self._path, self._names = path, names_in(path)
        self._ledger_stamp = file_stamp(os.path.join(path, LEDGER_NAME))
        families = _by_family(self._names)
        self._families = {family: families[family] for family in families.keys() & wanted}
        self.family_stamp = cache(self._family_stamp)

    @cached_property
    def siblings(self) -> Siblings:
        """A ledger follows photos that were renamed, and so needs all the names."""
        related = sorted(chain.from_iterable(self._families.values()))
        return Siblings(
            self._path, self._names if self._ledger_stamp else related, self._identities
        )

    def _family_stamp(self, family: str) -> str:
        """Changes with all that can bear on a photo's keywords, apart from the photo itself."""
        states = [
            name if is_photo(name) else (name, file_stamp(os.path.join(self._path, name)))
            for name in self._families.get(family, ())
        ]
        return xxhash.xxh3_64_hexdigest(ascii([self._ledger_stamp, states]).encode())


@lru_cache(maxsize=1)  # For a loop over one folder's photos.
def _by_family(names: tuple[str, ...]) -> dict[str, list[str]]:
    families = defaultdict(list)
    for name, family in zip(names, _families(names), strict=True):
        families[family].append(name)
    return families


def _families(names: Sequence[str]) -> list[str]:
    """What each name shares with those of its photo's sidecars and namesakes."""
    loose = loose_name("/".join(names)).split("/") if names else []
    return [name.partition(".")[0] for name in loose]


def _metadata(photos: list[Photo]) -> Iterator[_Metadata | None]:
    """Each photo's keywords and context, or ``None`` if there is nothing to tell."""
    paths = [photo.path for photo in photos]
    family_of = dict(zip(paths, _families(list(map(os.path.basename, paths))), strict=True))
    wanted = set(family_of.values())
    folder_at = cache(partial(_Folder, wanted=wanted, identities=Identities(identify, paths)))

    def stamp(path: str) -> str:
        sidecars = folder_at(os.path.dirname(path)).family_stamp(family_of[path])
        return f"{__version__} {file_stamp(path)} {sidecars}"

    def learn(path: str) -> str | _Metadata:
        if isinstance(path, MemoryFile):
            stores = Stores(Path(path), Siblings(os.devnull, ()), path.content)
        elif os.path.isfile(path):
            stores = Stores(Path(path), folder_at(os.path.dirname(path)).siblings)
        else:  # It is reported when it is identified.
            return _NOTHING
        found, context = keywords_in(stores), context_in(stores)
        if found.problems:
            return found, context
        return json.dumps(
            [found.tags, found.added, found.deleted, found.sources, context_to_json(context)]
        )

    for found in cached_by_file(
        "keywords-and-context", paths, stamp=stamp, learn=learn, title="Reading keywords"
    ):
        if not isinstance(found, str):
            yield found
        elif found == _NOTHING:
            yield None
        else:
            *keywords, context = json.loads(found)
            yield Keywords(*map(tuple, keywords)), context_from_json(context)
