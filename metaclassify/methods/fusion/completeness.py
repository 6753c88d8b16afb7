"""Positive-unlabelled calibration: how common a label is, when only some of its photos say so.

A photo with the score s shows the label with the log-odds z = a·s + b. It carries the keyword with
the probability c·sigmoid(z - d·(1 - c)), where c is the label's completeness. With d = 0, keywords
are missing at random (Elkan and Noto, 2008); with d > 0, people name only a photo's subject.

The posterior is worked out on a grid, for all labels at once. The labels of a collection share d
and the prior on c, since those are habits of whoever keyworded it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.special import expit, logsumexp, softmax

from metaclassify.collection import Photo
from metaclassify.parallel import slices

_BINS = np.linspace(-3, 9, 61)
_SLOPES = np.geomspace(0.1, 6, 14)
_INTERCEPTS = np.arange(-16, 6, 0.3)
_COMPLETENESS = expit(np.linspace(-4.5, 5.5, 14))
_SELECTIVITY = np.array([0.0, 4.0])

# Photos come in series, so each says less than an independent one would.
_TEMPERING = 0.7
# Scales of Student's t priors, on the logarithms of the prevalence and of the slope.
_PREVALENCE_SCALE = 0.6
_SLOPE_SCALE = 0.6
_MOST_UNWRITTEN = 0.4
"""Of the photos without a keyword, more than this share show it only if its name says so."""
_BATCH_SIZE = 128

BARE, KEYWORDED, WITH_A_TERM = LEVELS = range(3)
"""How far somebody got with a photo, leaving aside the label in question."""


@dataclass(frozen=True)
class KeywordCalibration:
    """One value for each label."""

    slopes: np.ndarray
    intercepts: np.ndarray
    completeness: np.ndarray
    """The share of its most obvious photos that carry the keyword."""
    selectivity: float
    usual_completeness: float
    """Over the labels that show how this collection was keyworded."""

    @property
    def casualness(self) -> np.ndarray:
        """From 0 to 1: how surely each keyword is missing from most of its photos."""
        completeness = np.maximum(self.completeness, self.usual_completeness - 0.2)
        return np.clip((0.7 - completeness) / 0.3, 0, 1)


@dataclass(frozen=True)
class Completeness:
    """What a missing keyword says: a careful archivist's is a no, and a casual tagger's little."""

    lineage: sparse.csr_array
    by_level: np.ndarray
    """(levels of effort, labels) values of c. Nobody has got to a photo with no keywords yet."""
    coverage: np.ndarray
    """Of the keyworded photos that show each label, the share that carry its keyword."""
    selectivity: float = 0.0

    @classmethod
    def none(cls, lineage: sparse.csr_array) -> Completeness:
        zeros = np.zeros((len(LEVELS), lineage.shape[0]), np.float32)
        return cls(lineage, zeros, zeros[0].copy())

    def with_labels(
        self,
        columns: np.ndarray,
        fit: KeywordCalibration,
        logits: np.ndarray,
        written: np.ndarray,
        effort: np.ndarray,
        weights: np.ndarray,
    ) -> Completeness:
        """Scale each label's c by how many more keywords than expected each level of effort has."""
        by_level, coverage = self.by_level.copy(), self.coverage.copy()
        chances = keyword_chance(logits, fit.completeness, fit.selectivity)
        for level in LEVELS:
            seen, expected = (weights @ (x * (effort == level)) + 1 for x in (written, chances))
            by_level[level, columns] = np.minimum(fit.completeness * seen / expected, 0.995)
        shown = weights @ (expit(logits) * (written | (effort != BARE)))
        # Where keywording is usually complete, a low share more likely means a hard label.
        shares = np.minimum(weights @ written / shown, 1)
        is_usual = (fit.usual_completeness > 0.8) & (shares > 0.4)
        coverage[columns] = np.maximum(shares, fit.usual_completeness * is_usual)
        return replace(self, by_level=by_level, coverage=coverage, selectivity=fit.selectivity)

    def discounts(
        self, logits: np.ndarray, photos: Sequence[Photo], written: np.ndarray
    ) -> np.ndarray:
        """What to add to the logits, given that a photo's keywords do not include this one."""
        if not self.by_level.any():
            return np.zeros_like(logits)
        completeness = np.take_along_axis(
            self.by_level, effort_levels(photos, written, self.lineage), axis=0
        )
        logits = np.maximum(logits, -30)
        caught = keyword_chance(logits, completeness, self.selectivity) / expit(logits)
        has_keywords = np.array([bool(photo.tags) for photo in photos])
        return np.asarray(np.log1p(-caught) * (has_keywords[:, None] & ~written))


def effort_levels(
    photos: Sequence[Photo], written: np.ndarray, lineage: sparse.csr_array
) -> np.ndarray:
    """(photos, labels) levels. A label's parents and children come with it, and show no effort."""
    related = (sparse.csr_array(written, dtype=np.int16) @ (lineage + lineage.T).sign()).toarray()
    keywords = np.array([len(photo.tags) for photo in photos])
    levels = np.where(keywords[:, None] > related, np.int8(KEYWORDED), np.int8(BARE))
    levels[written.sum(axis=1, keepdims=True) > related] = WITH_A_TERM
    return levels


def keyword_chance(
    logits: np.ndarray, completeness: np.ndarray, selectivity: float | np.ndarray
) -> np.ndarray:
    """The probability that a photo with these log-odds of showing a label carries its keyword."""
    return np.asarray(completeness * expit(logits - selectivity * (1 - completeness)))


def calibrate_on_keywords(
    scores: np.ndarray,
    written: np.ndarray,
    weights: np.ndarray,
    expected_counts: np.ndarray,
    expected_slopes: np.ndarray,
) -> KeywordCalibration:
    """From standardised, held-out ``scores``, and where each label's keyword is ``written``.

    A photo stands for ``weights`` photos. The expected values are the centres of the priors.
    """
    with_keyword, without = _histograms(scores, written, weights)
    slope, intercept = (x.ravel() for x in np.meshgrid(_SLOPES, _INTERCEPTS))
    logits = np.outer(_BINS, slope) + intercept
    # The axes are the bin, the line from score to logit, the completeness and the selectivity.
    chance = keyword_chance(logits[..., None, None], _COMPLETENESS[:, None], _SELECTIVITY)
    log_chances = np.float32(_TEMPERING * np.concatenate([np.log(chance), np.log1p(-chance)]))

    counts = (with_keyword + without) @ expit(logits)
    log_prior = _log_t(
        np.log((counts + 0.5) / (expected_counts[:, None] + 0.5)) / _PREVALENCE_SCALE
    )
    log_prior += _log_t(np.log(slope / expected_slopes[:, None]) / _SLOPE_SCALE)

    # A keyword that the scores cannot explain, such as "Canon", fits "every photo shows it" well.
    keyworded, photos = with_keyword.sum(axis=1), weights.sum()
    most = np.maximum(keyworded + _MOST_UNWRITTEN * (photos - keyworded), 1.1 * expected_counts)
    log_prior -= 200 * np.maximum(counts - most[:, None], 0) / photos

    evidence, lines = [], []
    for part in slices(len(counts), _BATCH_SIZE):
        seen = np.hstack([with_keyword[part], without[part]], dtype=np.float32)
        joint = np.tensordot(seen, log_chances, 1) + np.float32(log_prior[part, :, None, None])
        top = joint.max(axis=1, keepdims=True)
        mass = np.exp(joint - top)
        total = mass.sum(axis=1)
        evidence.append(top[:, 0] + np.log(total))
        lines.append(np.tensordot(np.array([slope, intercept], np.float32), mass, (1, 1)) / total)
    say = _say_of(with_keyword)
    posterior = _posterior_of_habits(np.concatenate(evidence).astype(float), say)
    slopes, intercepts = (np.concatenate(lines, axis=1) * posterior).sum(axis=(2, 3))
    selectivity = float(posterior[0].sum(axis=0) @ _SELECTIVITY)
    completeness = posterior.sum(axis=2) @ _COMPLETENESS
    slopes, intercepts, completeness = np.array([slopes, intercepts, completeness], np.float32)
    usual = float(say @ completeness / (say.sum() + 1))
    return KeywordCalibration(slopes, intercepts, completeness, selectivity, usual)


def _histograms(
    scores: np.ndarray, written: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """(labels, bins) counts of the photos with the keyword, and of those without."""
    counts = np.zeros((scores.shape[1], 2 * len(_BINS)))
    for label, row in enumerate(counts):
        bins = np.rint((scores[:, label] - _BINS[0]) / (_BINS[1] - _BINS[0])).astype(int)
        places = bins.clip(0, len(_BINS) - 1) + len(_BINS) * ~written[:, label]
        row[:] = np.bincount(places, weights, len(row))
    return counts[:, : len(_BINS)], counts[:, len(_BINS) :]


def _say_of(with_keyword: np.ndarray) -> np.ndarray:
    """Only a label whose keyworded photos stand out shows how people keyword; "2008" does not."""
    keywords = with_keyword.sum(axis=1)
    standing_out = with_keyword @ (_BINS > 0.75) / keywords
    return np.asarray(np.minimum(keywords / 10, 1) ** 2 * standing_out**4)


def _posterior_of_habits(evidence: np.ndarray, say: np.ndarray) -> np.ndarray:
    """Empirical Bayes, from each label's log-likelihood of every completeness and selectivity."""
    prior = np.full(evidence.shape[1:], 1 / len(_COMPLETENESS))
    for _ in range(4):
        counts = np.tensordot(say, softmax(evidence + np.log(prior), axis=1), 1) + 3 / len(
            _COMPLETENESS
        )
        prior = counts / counts.sum(axis=0)
    joint = evidence + np.log(prior)
    return np.asarray(softmax(joint, axis=1) * softmax(say @ logsumexp(joint, axis=1)))


def _log_t(x: np.ndarray) -> np.ndarray:
    """Student's t with four degrees of freedom, whose tails let the keywords overrule a name."""
    return np.asarray(-2.5 * np.log1p(np.square(x) / 4))
