"""From a user's photos to what a model sees of them: identities, features and tag vectors."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple, cast

import numpy as np

from metaclassify.collection import Collection, Photo, ReadOptions, read_collection
from metaclassify.collection import Source as FileSource
from metaclassify.encoders import Backbone
from metaclassify.errors import InputError, Problem, SettingsError
from metaclassify.features.extract import Features, extract
from metaclassify.features.precomputed import open_matrix, precomputed
from metaclassify.keywords.spelling import distinct, fold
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
    return source, None if features is None else open_matrix(features, source.rows)


def read_one(photo: Matrix) -> tuple[Collection, np.ndarray | None]:
    """The same for one photo: a file, or its row of precomputed features."""
    if isinstance(photo, np.ndarray) and photo.squeeze().ndim <= 1:
        return Collection(Path(), [Photo("", "")]), photo.reshape(1, -1)
    if not isinstance(photo, str | os.PathLike):
        raise InputError(
            "a photo is read from its file, not from pixels; save it and give its path"
        )
    if not os.path.exists(photo):
        raise InputError(f"{photo}: no such file; give the path of one photo")
    if os.path.isdir(photo) or len(collection := read_source(photo)[0]) > 1:
        raise InputError(f"{photo}: is not one photo; use annotate for a folder or a table")
    return collection, None


@dataclass(frozen=True)
class Featurizer:
    backbone: Backbone | None
    """``None`` where the features are precomputed."""
    spaces: Mapping[str, TagSpace] = field(default_factory=dict)
    hidden: frozenset[str] = frozenset()
    """Folded tags that no input may show, because they are the labels."""
    links_column: str | None = None

    @property
    def text_space(self) -> TextSpace:
        return cast(TextSpace, self.spaces["text"])

    def featurize(self, collection: Collection, matrix: np.ndarray | None = None) -> Featurized:
        featurized = self.read(collection, matrix)
        return featurized._replace(photoset=self.with_vectors(featurized.photoset))

    def read(self, collection: Collection, matrix: np.ndarray | None = None) -> Featurized:
        """All but π, which training can fit only once it has the tags."""
        found = self.image_features(collection.photos, matrix).or_fail()
        tags = TagSets.of([photo.tags for photo in found.photos], self.hidden)
        links = TagSets.of(list(map(self._links, found.photos))) if self.links_column else None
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

    def image_features(self, photos: Sequence[Photo], matrix: np.ndarray | None = None) -> Features:
        if self.backbone is None:
            if matrix is None:
                raise SettingsError("the model learned from precomputed features; pass --features")
            return precomputed(photos, matrix)
        if matrix is not None:
            raise SettingsError(f"{self.backbone.name} computes the features; leave out --features")
        return extract(photos, self.backbone)

    def _links(self, photo: Photo) -> tuple[str, ...]:
        columns = {fold(name): values for name, values in (photo.metadata or {}).items()}
        return distinct(columns.get(fold(self.links_column or ""), ()))
