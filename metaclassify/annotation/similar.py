"""One photo's neighbours within a collection."""

import os
import re
from dataclasses import replace
from itertools import compress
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

_GROUP_NUMBER = re.compile(r" #\d+\.\d+$")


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
    wanted = find_photo(collection, name)
    backbone = named_backbone(config.backbone) if matrix is None else None
    featurizer = Featurizer(backbone, neighbours_from=column)
    featurizer.image_features([wanted], matrix).or_fail()
    # Groups by time and place hold only among photos that were read together.
    others = [photo for photo in collection.photos if photo is not wanted]
    photos, photoset, problems = featurizer.read(collection.with_photos([wanted, *others]), matrix)
    if space != "id":
        space_settings = config.space_settings(settings, featurizer.backbone)
        spaces = {space: SPACES[space].fit(space, photoset.tags, space_settings)}
        photoset = replace(featurizer, spaces=spaces).with_vectors(photoset)
    query = photoset.take(np.array([0]))
    pool = Pool(photoset, copy_similarity(photoset.features))
    rows, similarities = (x[0] for x in pool.nearest(query, space, count))

    own, theirs = query.matched_on, photoset.matched_on
    found = []
    for row, similarity in zip(rows[rows != EMPTY], similarities.tolist(), strict=False):
        is_shared = np.isin(own.hashes, theirs.hashes[theirs.columns(row)])
        shared = {_GROUP_NUMBER.sub("", word) for word in compress(own.spellings, is_shared)}
        found.append(Similar(photos[row], similarity, sorted(shared)))
    return found, problems


def find_photo(collection: Collection, name: str) -> Photo:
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
