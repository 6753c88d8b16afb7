"""Learn from people's own keywords, where a missing keyword may be a no or an omission.

Three scores are blended for each label: its name, a ridge regression from the pixels to its
keyword, and the lift of the photo's other tags. `completeness` then calibrates the blend.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import cho_solve, cholesky, solve_triangular
from scipy.special import expit

from metaclassify.collection import Photo
from metaclassify.collection.labels import implications
from metaclassify.collection.vocabulary import Vocabulary
from metaclassify.encoders import Backbone
from metaclassify.methods.fusion.completeness import (
    Completeness,
    KeywordCalibration,
    calibrate_on_keywords,
    effort_levels,
)
from metaclassify.methods.fusion.linear import ImageScaler, LinearModel, TagLift
from metaclassify.metrics import average_precisions
from metaclassify.neighbours.photoset import PhotoSet
from metaclassify.neighbours.protocols import uniform_hash
from metaclassify.zero_shot import ZeroShot

MAX_PHOTOS = 20_000
"""A larger source is sampled, and the keyworded photos of rare labels are kept first."""
LEAST_PHOTOS = 20
_PENALTY = 6.0
_NAME_PRIOR = 3
"""How many keyworded photos the belief in a label's name is worth."""
_MOST_FOR_TAGS = 0.85


@dataclass(frozen=True)
class KeywordModel:
    """What names and keywords say of each label. With no keywords, it scores by names alone."""

    zero_shot: ZeroShot
    scaler: ImageScaler
    linear: LinearModel
    lift: TagLift
    completeness: Completeness
    held_out: sparse.coo_array
    """The logits of keyworded photos, each as if it lacked that keyword."""

    def logits(self, photos: PhotoSet) -> np.ndarray:
        linear, logits = self.linear, self.zero_shot.logits(photos)
        logits = linear.name_weights * logits + linear.intercepts
        if linear.tag_weights.any():
            logits += linear.tag_weights * self.lift(photos.tags)
        if linear.image_weights.any():
            logits += self.scaler(photos) @ linear.image_weights
        return np.asarray(logits, np.float32)


def learn_keywords(
    photos: Sequence[Photo],
    photoset: PhotoSet,
    rows: np.ndarray,
    written: np.ndarray,
    vocabulary: Vocabulary,
    backbone: Backbone | None,
) -> KeywordModel:
    """From the photos at ``rows``, and the (photos, labels) keywords that are ``written``."""
    uniform = rows[np.argsort(photoset.seeds[rows], kind="stable")][:MAX_PHOTOS]
    zero_shot = ZeroShot.of(vocabulary, backbone).adapted_to(photoset.take(uniform))
    scaler, lineage = ImageScaler.of(photoset, uniform), implications(vocabulary)
    linear = LinearModel.of_names(scaler.width, written.shape[1])
    rows, weights = sample_of(rows, photoset.seeds, written)
    own = written[rows] & (len(rows) >= LEAST_PHOTOS)
    if not len(columns := np.flatnonzero(own.any(axis=0))):
        no_lift = TagLift.of(photoset.tags.take(rows[:1]), own[:1])
        nothing = sparse.coo_array(written.shape, dtype=np.float32)
        return KeywordModel(zero_shot, scaler, linear, no_lift, Completeness.none(lineage), nothing)

    sample = photoset.take(rows)
    image_weights, pixel_scores = ridge(scaler(sample), own[:, columns])
    lifts = np.where(own, *(TagLift.of(sample.tags, own, x)(sample.tags) for x in (1, 0)))
    scores = zero_shot.logits(sample)[:, columns], pixel_scores, lifts[:, columns]
    blend = _calibrated_blend(scores, own[:, columns], weights)
    names, pixels, tags = blend.gains
    linear.set_labels(columns, LinearModel(names, tags, image_weights * pixels, blend.intercepts))

    effort = effort_levels([photos[row] for row in rows], own, lineage)[:, columns]
    completeness = Completeness.none(lineage).with_labels(
        columns, blend.calibration, blend.logits, own[:, columns], effort, weights
    )
    i, j = np.nonzero(own[:, columns])
    held_out = sparse.coo_array((blend.logits[i, j], (rows[i], columns[j])), written.shape)
    lift = TagLift.of(sample.tags, own & (linear.tag_weights > 0))
    return KeywordModel(zero_shot, scaler, linear, lift, completeness, held_out)


def sample_of(
    rows: np.ndarray, seeds: np.ndarray, written: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Some of the ``rows``, in the order of their identities, and how many each stands for."""
    rows = rows[np.argsort(seeds[rows], kind="stable")]
    chances = np.full(len(rows), min(MAX_PHOTOS / len(rows), 1.0))
    if len(rows) > MAX_PHOTOS:
        places, labels = np.nonzero(written[rows])
        counts = np.bincount(labels)
        quota = np.clip(MAX_PHOTOS / max(len(np.unique(labels)), 1), 5, 200)
        np.maximum.at(chances, places, np.minimum(quota / counts[labels], 1))
    kept = uniform_hash(seeds[rows], 0) < chances
    return rows[kept], (1 / chances[kept]).astype(np.float32)


def ridge(image: np.ndarray, written: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The weights from pixels to keywords, and each photo's score as if it lacked the keyword."""
    targets = written - written.mean(axis=0, dtype=np.float32)
    is_dual = len(image) < image.shape[1]  # The smaller of two equal systems is solved.
    gram = image @ image.T if is_dual else image.T @ image
    gram[np.diag_indices_from(gram)] += _PENALTY
    factor = cholesky(gram, lower=True, overwrite_a=True, check_finite=False)

    def squared_lengths(columns: np.ndarray) -> np.ndarray:
        solved = solve_triangular(factor, columns, lower=True, check_finite=False)
        return np.asarray(np.einsum("ij,ij->j", solved, solved))

    rows = np.flatnonzero(written.any(axis=1))
    if is_dual:
        weights = image.T @ cho_solve((factor, True), targets, check_finite=False)
        leverages = 1 - _PENALTY * squared_lengths(np.eye(len(image), dtype=np.float32)[:, rows])
    else:
        weights = cho_solve((factor, True), image.T @ targets, check_finite=False)
        leverages = squared_lengths(image[rows].T)
    scores = image @ weights
    scores[rows] -= leverages[:, None] * written[rows]
    return weights, scores


class _Blend(NamedTuple):
    gains: list[np.ndarray]
    """For each score, its weight in each label's logit."""
    intercepts: np.ndarray
    logits: np.ndarray
    calibration: KeywordCalibration


def _calibrated_blend(
    raw_scores: Sequence[np.ndarray], written: np.ndarray, weights: np.ndarray
) -> _Blend:
    """From the held-out scores of the names, the pixels and the tags."""
    scores = [_Standardised(x, weights) for x in raw_scores]
    names, pixels, tags = (score.values for score in scores)
    shares = _shares(names, pixels, tags, written)
    blend = _Standardised(shares[0] * names + shares[1] * pixels + shares[2] * tags, weights)

    # A name that does not fit the keyworded photos, such as "Granny", says nothing of their number.
    by_name, by_keywords = weights @ expit(raw_scores[0]), weights @ written
    trust = np.clip(2 * shares[0], by_name / weights.sum(), 1)
    counts = np.maximum(by_name**trust * (2 * by_keywords) ** (1 - trust), by_keywords)
    slopes = np.maximum(scores[0].spread, 1.5)
    fit = calibrate_on_keywords(blend.values, written, weights, counts, slopes)

    gains = [fit.slopes * x / y.spread / blend.spread for x, y in zip(shares, scores, strict=True)]
    intercepts = fit.intercepts - fit.slopes * blend.mean / blend.spread
    intercepts -= sum(gain * score.mean for gain, score in zip(gains, scores, strict=True))
    return _Blend(gains, intercepts, fit.slopes * blend.values + fit.intercepts, fit)


def _shares(
    names: np.ndarray, pixels: np.ndarray, tags: np.ndarray, written: np.ndarray
) -> list[np.ndarray]:
    """Each standardised score's weight for each label.

    Names and pixels are weighed as by a shrunk linear discriminant. Tags always predict a keyword,
    as a person who writes one writes its like, but they miss the photos that nobody described; so
    they count only where they far outdo the pixels, as for "London".
    """
    examples = written.sum(axis=0)
    name_gap, pixel_gap = (
        np.maximum((np.minimum(x, 3) * written).sum(axis=0) + _NAME_PRIOR * prior, 0)
        for x, prior in ((names, 2), (pixels, 0))
    )
    correlation = np.einsum("pl,pl->l", names, pixels) / len(names)
    name_share = np.maximum(1.5 * name_gap - correlation * pixel_gap, 0) + 1e-3
    pixel_share = np.maximum(1.5 * pixel_gap - correlation * name_gap, 0) + 1e-3
    name_share = (name_share / (name_share + pixel_share)).astype(np.float32)
    pixel_share = 1 - name_share
    by_content = average_precisions(written, name_share * names + pixel_share * pixels)
    lead = np.clip((average_precisions(written, tags) / by_content - 1.2) / 2, 0, 1)
    tag_share = (_MOST_FOR_TAGS * lead * examples / (examples + 5)).astype(np.float32)
    return [name_share * (1 - tag_share), pixel_share * (1 - tag_share), tag_share]


class _Standardised:
    def __init__(self, scores: np.ndarray, weights: np.ndarray) -> None:
        shares = weights / weights.sum()
        self.mean = shares @ scores
        centred = scores - self.mean
        self.spread = np.sqrt(shares @ np.square(centred)) + np.float32(1e-4)
        self.values = centred / self.spread
