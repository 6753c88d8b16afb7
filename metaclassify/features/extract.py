"""The features of photos: from the cache where it has them, and otherwise from the backbone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate

import numpy as np

from metaclassify.collection import Photo
from metaclassify.collection.identity import identify
from metaclassify.encoders import Backbone
from metaclassify.encoders.runtime import batch_size
from metaclassify.errors import InputError, Problem, SettingsError
from metaclassify.features.cache import Computed, cached_vectors
from metaclassify.features.decode import square_pixels, views
from metaclassify.features.geometry import unit
from metaclassify.parallel import as_completed, batched
from metaclassify.progress import progress
from metaclassify.storage.arrays import copy_rows


@dataclass(frozen=True)
class Features:
    """The photos that could be read, each with its identity and its rows of features."""

    photos: list[Photo]
    ids: list[str]
    blocks: dict[str, np.ndarray]
    """(photos, width) arrays, named as in `Backbone.blocks`. There is always ``features``."""
    problems: list[Problem]

    def or_fail(self) -> Features:
        """With no photo left, there is no run to save."""
        if not self.photos:
            others = len(self.problems) - 1
            raise InputError(
                str(self.problems[0]) + f" (and {others:,} more like it)" * bool(others)
            )
        return self


def extract(photos: Sequence[Photo], backbone: Backbone) -> Features:
    """One photo that cannot be read becomes a problem, and costs the others nothing."""
    found = identify([photo.path for photo in photos])
    problems = [outcome for outcome in found if isinstance(outcome, Problem)]
    photos = [photo for photo, id_ in zip(photos, found, strict=True) if isinstance(id_, str)]
    ids = [id_ for id_ in found if isinstance(id_, str)]
    features = Features(list(photos), ids, {}, problems)
    for ending, part in backbone.parts.items():
        features = _with_blocks(features, part, ending)
    return features


def cached_share(photos: Sequence[Photo], backbone: Backbone) -> float:
    """About what share of the readable photos have their features in the cache."""
    found = identify([photo.path for photo in photos[:: len(photos) // 500 + 1]])
    ids = [id_ for id_ in found if isinstance(id_, str)]
    width = sum(backbone.blocks.values())
    _, filled = cached_vectors(_cache_name(backbone), ids, width, lambda missing: ())
    return float(filled.sum() / max(len(ids), 1))


def _cache_name(backbone: Backbone) -> str:
    return f"photo-vectors-{backbone.features_key}-{backbone.dtype()}"


def _with_blocks(features: Features, backbone: Backbone, ending: str) -> Features:
    """Add one network's blocks, and drop the photos that cannot be decoded."""
    photos, ids, dtype = features.photos, features.ids, backbone.dtype()
    causes: dict[str, str] = {}

    def compute(missing: list[str]) -> Computed:
        paths = {id_: photo.path for id_, photo in zip(ids, photos, strict=True)}
        tasks = batched([(id_, paths[id_]) for id_ in missing], batch_size(dtype))
        with progress(title="Reading pixels", unit="photos", total=len(missing)) as bar:
            for _, (vectors, failures) in as_completed(partial(_encode, backbone, dtype), tasks):
                yield list(vectors), np.array(list(vectors.values()))
                causes.update(failures)
                bar.update(len(vectors) + len(failures))

    *starts, width = accumulate(backbone.blocks.values())
    vectors, filled = cached_vectors(_cache_name(backbone), ids, width, compute)
    added = zip((x + ending for x in backbone.blocks), np.hsplit(vectors, starts), strict=True)
    lost = [Problem(photos[row].path, causes[ids[row]]) for row in np.flatnonzero(~filled)]
    features = Features(photos, ids, features.blocks | dict(added), features.problems + lost)
    return only(features, filled)


def only(features: Features, kept: np.ndarray) -> Features:
    """The rows where ``kept`` is true, copied only if some are dropped."""
    if kept.all():
        return features
    rows = np.flatnonzero(kept)
    return replace(
        features,
        photos=[features.photos[row] for row in rows],
        ids=[features.ids[row] for row in rows],
        blocks={name: copy_rows(block, rows) for name, block in features.blocks.items()},
    )


def _encode(
    backbone: Backbone, dtype: str, task: Sequence[tuple[str, str]]
) -> tuple[dict[str, np.ndarray], dict[str, str]]:
    """Decode and encode a few photos, so that one thread decodes while another computes."""
    pixels, failures = {}, {}
    for id_, path in task:
        try:
            pixels[id_] = _views(path, backbone)
        except InputError as error:
            failures[id_] = str(error).removeprefix(f"{path}: ")
    if not pixels:
        return {}, failures
    batches = batched([view for photo in pixels.values() for view in photo], batch_size(dtype))
    vectors = np.vstack([backbone.encode_images(np.stack(batch), dtype) for batch in batches])
    vectors = vectors[:, : sum(backbone.blocks.values())]
    if not np.isfinite(vectors).all():
        raise SettingsError(
            f"{backbone.name} fails in {dtype} on this device; pass --dtype float32"
        )
    each = np.split(vectors, list(accumulate(map(len, pixels.values())))[:-1])
    return {id_: _pooled(x, backbone.width) for id_, x in zip(pixels, each, strict=True)}, failures


def _views(path: str, backbone: Backbone) -> np.ndarray:
    if backbone.use_profile:
        return views(path, backbone.side, backbone.max_tiles)
    return square_pixels(path, backbone.side, backbone.share)[None]


def _pooled(vectors: np.ndarray, width: int) -> np.ndarray:
    """One row from a photo's views. Of a panorama's tiles, the odd one out has the subject."""
    whole, tiles = vectors[0], vectors[1:]
    if not len(tiles):
        return np.asarray(whole)
    directions = unit(tiles[:, :width])
    oddness = np.linalg.norm(directions - directions.mean(axis=0), axis=1) ** 4 + 1e-12
    return np.asarray((whole + 2 * np.average(tiles, axis=0, weights=oddness)) / 3)
