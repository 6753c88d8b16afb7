"""Learn from people's own keywords, where a missing keyword may be a no or an omission.

For each label, its name's score is blended with a ridge regression from the pixels to its keyword,
and `completeness` calibrates the blend. The photo's other tags then add what that misses.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import expit, logit

from metaclassify.collection import Photo
from metaclassify.collection.labels import implications
from metaclassify.collection.vocabulary import Vocabulary
from metaclassify.methods.fusion.completeness import (
    Completeness,
    KeywordCalibration,
    calibrate_on_keywords,
    effort_levels,
    keyword_chance,
)
from metaclassify.methods.fusion.linear import ImageScaler, LinearModel, TagLift
from metaclassify.neighbours.photoset import PhotoSet
from metaclassify.neighbours.protocols import uniform_hash
from metaclassify.zero_shot import ZeroShot

MAX_PHOTOS = 20_000
"""A larger source is sampled, and the keyworded photos of rare labels are kept first."""
LEAST_PHOTOS = 20
_PENALTY = 6.0
_NAME_PRIOR = 3
"""How many keyworded photos the belief in a label's name is worth."""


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
    zero_shot: ZeroShot,
    is_typical: bool = True,
) -> KeywordModel:
    """From the photos at ``rows``, and the (photos, labels) keywords that are ``written``.

    The names adapt to these photos, if they are typical of those that will be scored.
    """
    uniform = rows[np.argsort(photoset.seeds[rows], kind="stable")][:MAX_PHOTOS]
    zero_shot = zero_shot.adapted_to(photoset.take(uniform), is_typical)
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
    written_here = own[:, columns]
    blend = _calibrated_blend(
        zero_shot.logits(sample)[:, columns], pixel_scores, written_here, weights
    )
    tag_weights, offsets = _tag_line(lifts[:, columns], blend, written_here, weights)
    logits = blend.logits + tag_weights * lifts[:, columns] + offsets
    image_weights *= blend.pixel_weights
    fitted = LinearModel(blend.name_weights, tag_weights, image_weights, blend.intercepts + offsets)
    linear.set_labels(columns, fitted)

    effort = effort_levels([photos[row] for row in rows], own, lineage)[:, columns]
    completeness = Completeness.none(lineage).with_labels(
        columns, blend.calibration, logits, written_here, effort, weights
    )
    i, j = np.nonzero(written_here)
    held_out = sparse.coo_array((logits[i, j], (rows[i], columns[j])), written.shape)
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
    from scipy.linalg import cho_solve, cholesky, solve_triangular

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
    name_weights: np.ndarray
    pixel_weights: np.ndarray
    intercepts: np.ndarray
    logits: np.ndarray
    calibration: KeywordCalibration


def _calibrated_blend(
    name_logits: np.ndarray, pixel_scores: np.ndarray, written: np.ndarray, weights: np.ndarray
) -> _Blend:
    names, pixels = _Standardised(name_logits, weights), _Standardised(pixel_scores, weights)
    share = _share_of_names(names.values, pixels.values, written)
    blend = _Standardised(share * names.values + (1 - share) * pixels.values, weights)

    # A name that does not fit the keyworded photos, such as "Granny", says nothing of their number.
    by_name, by_keywords = weights @ expit(name_logits), weights @ written
    trust = np.clip(2 * share, by_name / weights.sum(), 1)
    doubled = by_keywords + np.minimum(by_keywords, (weights.sum() - by_keywords) / 4)
    counts = np.maximum(by_name**trust * doubled ** (1 - trust), (by_keywords + doubled) / 2)
    fit = calibrate_on_keywords(
        blend.values, written, weights, counts, np.maximum(names.spread, 1.5)
    )

    # Nobody writes "people" on every photo of people. So casual keywords can
    # show that a label is commoner than its name suggests, but not that it is rarer.
    logits = fit.slopes * blend.values + fit.intercepts
    shortfall = np.maximum(-_nth_largest(logits, (name_logits > 0).sum(axis=0)), 0)
    raised = (shortfall * trust * fit.casualness).astype(np.float32)

    gain = fit.slopes / blend.spread
    name_gain, pixel_gain = gain * share / names.spread, gain * (1 - share) / pixels.spread
    means = gain * blend.mean + name_gain * names.mean + pixel_gain * pixels.mean
    return _Blend(name_gain, pixel_gain, fit.intercepts + raised - means, logits + raised, fit)


def _nth_largest(columns: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Of each column, counting from one; 0 for the place 0."""
    pairs = zip(columns.T, places, strict=True)
    return np.array([np.partition(x, -place)[-place] if place else 0 for x, place in pairs])


def _share_of_names(names: np.ndarray, pixels: np.ndarray, written: np.ndarray) -> np.ndarray:
    """Of each label's blend, as a shrunk linear discriminant weighs the two standardised scores."""
    name_gap, pixel_gap = (
        np.maximum((np.minimum(x, 3) * written).sum(axis=0) + _NAME_PRIOR * prior, 0)
        for x, prior in ((names, 2), (pixels, 0))
    )
    correlation = np.einsum("pl,pl->l", names, pixels) / len(names)
    name_weight = np.maximum(1.5 * name_gap - correlation * pixel_gap, 0) + 1e-3
    pixel_weight = np.maximum(1.5 * pixel_gap - correlation * name_gap, 0) + 1e-3
    return np.asarray(name_weight / (name_weight + pixel_weight), np.float32)


def _tag_line(
    lifts: np.ndarray, blend: _Blend, written: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each label's slope and intercept on its tags' lift, to add to the blend's logits.

    They come from how many more keywords than the blend expects the photos with a high lift have,
    and how many fewer the others. But tags always predict a keyword, as a person who writes one
    writes its like; so they count only as far as the blend misses keyworded photos.
    """
    fit, examples = blend.calibration, weights @ written
    chances = keyword_chance(blend.logits, fit.completeness, fit.selectivity)
    is_high = lifts > np.maximum(weights @ (lifts * written) / examples / 2, 0.05)

    def log_odds_ratio(among: np.ndarray) -> np.ndarray:
        total, seen, expected = (weights @ (among * x) for x in (1, written, chances))
        return np.asarray(logit((seen + 1) / (total + 2)) - logit((expected + 1) / (total + 2)))

    high, low = log_odds_ratio(is_high), log_odds_ratio(~is_high)
    mean_lift = (weights @ (lifts * is_high) + 0.1) / (weights @ is_high + 1)
    missed = weights @ (expit(-blend.logits) * written) / examples
    missed = np.clip(2 * missed - 0.3, 0, 1)
    slopes, intercepts = (
        np.maximum(high - low, 0) / mean_lift,
        np.minimum(low, 0) * fit.completeness**2,
    )
    return (slopes * missed).astype(np.float32), (intercepts * missed).astype(np.float32)


class _Standardised:
    def __init__(self, scores: np.ndarray, weights: np.ndarray) -> None:
        shares = weights / weights.sum()
        self.mean = shares @ scores
        centred = scores - self.mean
        self.spread = np.sqrt(shares @ np.square(centred)) + np.float32(1e-4)
        self.values = centred / self.spread
