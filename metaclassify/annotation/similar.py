"""One photo's neighbours within a collection."""

import os
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from metaclassify.classifier.backbones import named_backbone
from metaclassify.collection import Collection, Photo
from metaclassify.errors import InputError, Problem
from metaclassify.featurizer import Featurizer, Source, read_source
from metaclassify.neighbours.copies import copy_similarity
from metaclassify.neighbours.pool import Pool
from metaclassify.neighbours.ranking import EMPTY
from metaclassify.semantics.registry import SPACES
from metaclassify.training.settings import DataConfig, Settings


class Similar(NamedTuple):
    photo: Photo
    similarity: float
    shared: list[str]


def similar_photos(
    source: Source, name: str, count: int, space: str, column: str | None, config: DataConfig
) -> tuple[list[Similar], list[Problem]]:
    """The neighbours that a model would see, and the files that could not be read."""
    settings = Settings(neighbours=space, neighbours_from=column)
    collection, matrix = read_source(source, config.features, config.read_options)
    wanted = collection.with_photos([_find(collection, name)])
    featurizer = Featurizer(
        named_backbone(config.backbone) if matrix is None else None, links_column=column
    )
    photos, others, problems = featurizer.read(collection, matrix)
    if space != "id":
        space_settings = config.space_settings(settings, featurizer.backbone)
        featurizer = replace(
            featurizer, spaces={space: SPACES[space].fit(space, others.tags, space_settings)}
        )
    query = featurizer.featurize(wanted, matrix).photoset
    pool = Pool(featurizer.with_vectors(others), copy_similarity(others.features))
    rows, similarities = (x[0] for x in pool.nearest(query, space, count))

    own, theirs = query.matched_on, others.matched_on
    found = []
    for row, similarity in zip(rows[rows != EMPTY], similarities.tolist(), strict=False):
        is_shared = np.isin(own.hashes, theirs.hashes[theirs.columns(row)])
        shared = sorted(word for word, x in zip(own.spellings, is_shared, strict=True) if x)
        found.append(Similar(photos[row], similarity, shared))
    return found, problems


def _find(collection: Collection, name: str) -> Photo:
    """By its name in the source, by its path, or by a file name that only one photo has."""
    path = os.path.abspath(name)
    for photo in collection.photos:
        if name == photo.name or path == os.path.abspath(photo.path):
            return photo
    if os.path.isfile(name):
        return read_source(name)[0].photos[0]
    namesakes = [photo for photo in collection.photos if os.path.basename(photo.name) == name]
    if len(namesakes) != 1:
        raise InputError(
            f"{name}: not one photo of {collection.source}; "
            f"name it as in {collection.photos[0].name}"
        )
    return namesakes[0]
