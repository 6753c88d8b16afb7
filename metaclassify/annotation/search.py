"""Finding photos by a phrase, or by their likeness to one photo."""

import os
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from metaclassify.annotation.similar import find_photo
from metaclassify.classifier.backbones import named_backbone
from metaclassify.collection import Photo, ReadOptions
from metaclassify.collection.context import input_words
from metaclassify.encoders import Backbone
from metaclassify.errors import Problem, SettingsError
from metaclassify.features.extract import extract
from metaclassify.features.geometry import unit
from metaclassify.featurizer import Source, read_source
from metaclassify.keywords.spelling import fold
from metaclassify.parallel import slices
from metaclassify.semantics.text import phrase_vector
from metaclassify.storage import StrPath

# Checked on validation photos.
_BASELINE_WEIGHT = 0.9
_WORD_WEIGHT = 0.05

_BATCH_SIZE = 8192


class Match(NamedTuple):
    """A photo that a search found."""

    image: str
    """The path as it stands in the table, or relative to the folder."""
    score: float
    """Higher is better. It ranks the photos of one search, and is no probability."""
    path: str


class Matches(list[Match]):
    """The matches, best first."""

    def __init__(self, matches: Iterable[Match], problems: list[Problem]) -> None:
        super().__init__(matches)
        self.problems = problems
        """The files that were passed over, and why."""


def search(
    source: Source,
    phrase: str | None = None,
    *,
    like: StrPath | None = None,
    n: int = 20,
    backbone: StrPath | None = None,
    read_options: ReadOptions | None = None,
) -> Matches:
    """The photos that fit a phrase best, or that look most like one photo.

    ::

        for match in metaclassify.search("Photos/", "a dog on a beach", n=5):
            print(match.image, match.score)

    :param source: The folder or table to search.
    :param phrase: What the photos should show. Their keywords and captions count too.
    :param like: In place of a phrase, a photo's name in the source or the path of any photo.
        The photo itself is left out of the matches.
    :param n: The most matches to return.
    :param backbone: The network that computes the features, or a model file that names one.
    :param read_options: How to read a table.
    """
    phrase = (phrase or "").strip()
    if bool(phrase) == (like is not None):
        raise SettingsError("search either by a phrase or with --like PHOTO")
    if n < 1:
        raise SettingsError(f"-n is {n}; ask for one match or more")
    encoder = named_backbone(backbone)
    if phrase:
        _check_reads_phrases(encoder)
    collection, _ = read_source(source, options=read_options)
    example = None
    if like is not None:
        example = extract([find_photo(collection, os.fspath(like))], encoder).or_fail()
    found = extract(collection.photos, encoder).or_fail()
    photos, features = found.photos, found.blocks["features"]
    if example:
        scores = cosines(features, example.blocks["features"][0])
        rows = [row for row in ranked(scores) if found.ids[row] not in example.ids]
    else:
        scores = phrase_scores(phrase, photos, features, encoder)
        rows = ranked(scores)
    matches = (Match(photos[x].name, round(float(scores[x]), 6), photos[x].path) for x in rows[:n])
    return Matches(matches, collection.problems + found.problems)


def phrase_scores(
    phrase: str, photos: Sequence[Photo], features: np.ndarray, backbone: Backbone
) -> np.ndarray:
    """Each picture's cosine to the phrase, and a bonus for the words that the photo has itself.

    No picture shows that it is of Aunt May, but its keywords or its caption may.
    """
    _check_reads_phrases(backbone)
    # Some pictures match every text fairly well, so their match to an empty word is subtracted.
    query = phrase_vector(phrase, backbone) - _BASELINE_WEIGHT * phrase_vector(
        "something", backbone
    )
    scores = cosines(features, query)
    wanted = set(fold(phrase).split())
    for row, photo in enumerate(photos):
        if shared := wanted.intersection(" ".join(map(fold, input_words(photo))).split()):
            scores[row] += _WORD_WEIGHT * len(shared) / len(wanted)
    return scores


def _check_reads_phrases(backbone: Backbone) -> None:
    if not backbone.text_width:
        raise SettingsError(f"{backbone.name} cannot compare pixels with a phrase; use clip-b32")


def cosines(features: np.ndarray, query: np.ndarray) -> np.ndarray:
    """Each row's cosine to the query, without a copy of all the rows in memory."""
    cosines = np.empty(len(features), np.float32)
    for part in slices(len(features), _BATCH_SIZE):
        cosines[part] = unit(features[part]) @ unit(query)
    return cosines


def ranked(scores: np.ndarray) -> list[int]:
    """Rows from the best score to the worst."""
    return np.argsort(-scores, kind="stable").tolist()
