"""From a user's photos to what a model sees of them: identities, features and tag vectors."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np

from metaclassify.collection import Collection, Photo, ReadOptions, read_collection
from metaclassify.collection import Source as FileSource
from metaclassify.collection.context import input_words, storable_words
from metaclassify.collection.in_memory import photo_in_memory
from metaclassify.collection.own_keywords import with_own_keywords
from metaclassify.encoders import Backbone
from metaclassify.errors import InputError, Problem, SettingsError
from metaclassify.features.extract import Features, extract
from metaclassify.features.precomputed import open_matrix, precomputed
from metaclassify.keywords.spelling import distinct, fold
from metaclassify.neighbours.events import KINDS, group_names
from metaclassify.neighbours.photoset import PhotoSet
from metaclassify.semantics.space import TagSpace
from metaclassify.semantics.tagsets import TagSets
from metaclassify.semantics.text import TextSpace
from metaclassify.storage import StrPath

Source = FileSource | Collection
Matrix = StrPath | np.ndarray


class Featurized(NamedTuple):
    photos: list[Photo]
    """Those that could be read, in the source's order."""
    photoset: PhotoSet
    problems: list[Problem]


def read_source(
    source: Source, features: Matrix | None = None, options: ReadOptions | None = None
) -> tuple[Collection, np.ndarray | None]:
    """The collection, and its precomputed features if it comes with some."""
    if not isinstance(source, Collection):
        options = replace(options or ReadOptions(), needs_files=features is None)
        source = read_collection(source, options)
    if not source.photos:
        raise InputError(f"{source.source}: has no photos; give a table or a folder of photos")
    return source, None if features is None else open_matrix(
        features, source.rows, source.table_rows
    )


def read_one(photo: Any) -> tuple[Collection, np.ndarray | None]:
    """The same for one photo: a file, a photo in memory, or its row of precomputed features."""
    if isinstance(photo, np.ndarray) and photo.squeeze().ndim <= 1 and photo.shape != (1, 1, 3):
        return Collection(Path(), [Photo("", "")]), photo.reshape(1, -1)
    if not isinstance(photo, str | os.PathLike):
        return with_own_keywords(Collection(Path(), [photo_in_memory(photo)])), None
    if not os.path.exists(photo):
        raise InputError(f"{photo}: no such file; give the path of one photo")
    if os.path.isdir(photo) or len(collection := read_source(photo)[0]) > 1:
        raise InputError(f"{photo}: is not one photo; use annotate for a folder or a table")
    return collection, None


def context_kinds(neighbours_from: str | None) -> set[str]:
    """Which of time, place, folder and album a value of ``--neighbours-from`` names."""
    return set(_listed(neighbours_from)).intersection(KINDS)


def without_context_kinds(neighbours_from: str | None) -> str | None:
    others = [name for name in _listed(neighbours_from) if name not in KINDS]
    return None if others in ([], ["tags"]) else ",".join(others)


def _listed(neighbours_from: str | None) -> list[str]:
    return [fold(name) for name in (neighbours_from or "").split(",")]


@dataclass(frozen=True)
class Featurizer:
    backbone: Backbone | None
    """``None`` where the features are precomputed."""
    spaces: Mapping[str, TagSpace] = field(default_factory=dict)
    hidden: frozenset[str] = frozenset()
    """Folded tags that no input may show, because they are the labels."""
    neighbours_from: str | None = None
    """Columns, kinds of context and ``tags``, with commas between, that make neighbours."""
    reads_context: bool = True
    """Models of format 1 know only tags and columns, and no captions, times or places."""

    @property
    def needs_source_pool(self) -> bool:
        """Neighbours by context come from the source at hand, since no model file holds it."""
        return self.reads_context and bool(context_kinds(self.neighbours_from))

    @property
    def text_space(self) -> TextSpace:
        return cast(TextSpace, self.spaces["text"])

    def featurize(self, collection: Collection, matrix: np.ndarray | None = None) -> Featurized:
        featurized = self.read(collection, matrix)
        return featurized._replace(photoset=self.with_vectors(featurized.photoset))

    def read(self, collection: Collection, matrix: np.ndarray | None = None) -> Featurized:
        """All but π, which training can fit only once it has the tags."""
        found = self.image_features(collection.photos, matrix).or_fail()
        if self.reads_context and any(photo.context for photo in found.photos):
            tags = TagSets.of([input_words(photo, self.hidden) for photo in found.photos])
        else:
            tags = TagSets.of([photo.tags for photo in found.photos], self.hidden)
        links = self._links(found.photos) if self.neighbours_from else None
        blocks = dict(found.blocks)
        features = blocks.pop("features")
        photoset = PhotoSet(np.array(found.ids, "S32"), features, tags, links=links, blocks=blocks)
        return Featurized(found.photos, photoset, collection.problems + found.problems)

    def with_vectors(self, photos: PhotoSet) -> PhotoSet:
        """Add π of the tags, in each space that the photos do not have it in."""
        missing = {
            k: s.encode(photos.tags) for k, s in self.spaces.items() if k not in photos.vectors
        }
        return replace(photos, vectors={**photos.vectors, **missing})

    def storable_tags(self, photoset: PhotoSet, photos: Sequence[Photo]) -> TagSets:
        """The tags and words that a model file may keep statistics of."""
        if not any(photo.context for photo in photos):
            return photoset.tags
        return TagSets.of(storable_words(photos, self.hidden))

    def without_context(self, photoset: PhotoSet, photos: Sequence[Photo]) -> PhotoSet:
        """The photos as a model file may hold them, with nothing of their texts or their groups."""
        if not any(photo.context for photo in photos):
            return photoset
        bare = photoset.retagged(TagSets.of([photo.tags for photo in photos], self.hidden))
        if self.neighbours_from:
            unplaced = [replace(photo, context=None) for photo in photos]
            bare = replace(bare, links=self._links(unplaced))
        return self.with_vectors(bare)

    def image_features(self, photos: Sequence[Photo], matrix: np.ndarray | None = None) -> Features:
        if self.backbone is None:
            if matrix is None:
                raise SettingsError("the model learned from precomputed features; pass --features")
            return precomputed(photos, matrix)
        if matrix is not None:
            raise SettingsError(f"{self.backbone.name} computes the features; leave out --features")
        return extract(photos, self.backbone)

    def _links(self, photos: Sequence[Photo]) -> TagSets:
        """What Jaccard search compares in place of the tags."""
        value = self.neighbours_from or ""
        names = _listed(value) if self.reads_context else [fold(value)]
        kinds = context_kinds(value) if self.reads_context else set()
        links = group_names(photos, kinds)
        for own, photo in zip(links, photos, strict=True):
            columns = {fold(name): cells for name, cells in (photo.metadata or {}).items()}
            for name in names:
                if name == "tags" and self.reads_context:
                    own.extend(input_words(photo, self.hidden))
                elif name not in kinds:
                    own.extend(";".join(columns.get(name, ())).split(";"))
        return TagSets.of(list(map(distinct, links)))
