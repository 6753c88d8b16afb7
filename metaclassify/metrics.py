"""How good a ranking or a choice of labels is.

``truth`` and ``scores`` have the shape (photos, labels). The truth is yes, no or unknown, and a
pair that is unknown counts neither for nor against.

A mean over labels leaves out the labels with no yes. Precision and average precision also leave
out a label whose pairs are all yes or unknown, because no model could get that one wrong. Means
over photos do the same.
"""

from itertools import pairwise

import numpy as np

from metaclassify.collection.labels import NO, UNKNOWN, YES
from metaclassify.errors import InputError
from metaclassify.parallel import slices

TOP_KS = (3, 5)
CALIBRATION_BINS = 10
_BLOCK_CELLS = 2**21  # Scores handled at a time, so that no step copies the whole matrix.


def summarise(truth: np.ndarray, scores: np.ndarray) -> dict[str, float | int]:
    """Every metric of both papers, in percent, with the counts behind them.

    The keys are ``map_label``, ``map_image``, those of `choice_metrics` with ``_at_3`` and
    ``_at_5``, the same again after ``upper_bound_``, and four whole-number counts.
    """
    by_label, by_photo = average_precisions(truth, scores), average_precisions(truth.T, scores.T)
    summary = {"map_label": _mean_percent(by_label), "map_image": _mean_percent(by_photo)}
    for prefix, ranking in (("", scores), ("upper_bound_", _perfect_scores(truth))):
        for k in TOP_KS:
            measured = choice_metrics(truth, top_k(ranking, k))
            summary |= {f"{prefix}{name}_at_{k}": value for name, value in measured.items()}
    return summary | {
        "photos": len(by_photo),
        "labels": len(by_label),
        "photos_left_out": int(np.isnan(by_photo).sum()),
        "labels_left_out": int(np.isnan(by_label).sum()),
    }


def average_precisions(truth: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Each label's average precision as a fraction, or NaN if it is left out.

    Photos with equal scores share the last of their places, as in scikit-learn.

    >>> average_precisions(np.array([[1], [0], [1]]), np.array([[0.9], [0.8], [0.1]])).round(2)
    array([0.83])
    """
    positives, scores = _checked(truth, scores)
    precisions = np.full(positives.shape[1], np.nan)
    for block in _blocks(*positives.T.shape):
        # Gathering the columns before turning them is several times kinder to the CPU's cache.
        turned = (array[:, block].copy(order="K").T for array in (positives, scores))
        precisions[block] = _row_average_precisions(*turned)
    return np.where(lacks_negatives(truth), np.nan, precisions)


def lacks_negatives(truth: np.ndarray) -> np.ndarray:
    """For each label, whether some of its pairs are unknown and none is a known no."""
    truth = np.asarray(truth)
    return np.asarray((truth == UNKNOWN).any(axis=0) & ~(truth == NO).any(axis=0))


def map_label(truth: np.ndarray, scores: np.ndarray) -> float:
    """The mean over labels of how well each ranks the photos, in percent."""
    return _mean_percent(average_precisions(truth, scores))


def map_image(truth: np.ndarray, scores: np.ndarray) -> float:
    """The mean over photos of how well each ranks the labels, in percent."""
    return map_label(np.transpose(truth), np.transpose(scores))


def top_k(scores: np.ndarray, k: int) -> np.ndarray:
    """Each photo's ``k`` best labels, as a boolean array; the earlier label wins a tie."""
    chosen = np.ones(scores.shape, dtype=bool)
    if k >= scores.shape[1]:
        return chosen
    for block in _blocks(*scores.shape):
        rows = scores[block]
        bar = np.partition(rows, -k, axis=1)[:, -k, None]
        kept = rows >= bar
        surplus = np.count_nonzero(kept, axis=1) - k
        crowded = surplus > 0
        tied = rows[crowded] == bar[crowded]
        places_from_end = np.cumsum(tied[:, ::-1], axis=1)[:, ::-1]
        kept[crowded] &= ~tied | (places_from_end > surplus[crowded, None])
        chosen[block] = kept
    return chosen


def precision_recall(truth: np.ndarray, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each label's precision and recall under a boolean choice, as fractions.

    A label that is never chosen has precision 0, and one that is left out has NaN.
    """
    hits, positives, choices = _counts(truth, chosen)
    has_precision = (positives > 0) & ~lacks_negatives(truth)
    return np.where(has_precision, hits / np.maximum(choices, 1), np.nan), _ratio(hits, positives)


def choice_metrics(truth: np.ndarray, chosen: np.ndarray) -> dict[str, float]:
    """Precision and recall per label, per image and pooled, and N+, in percent."""
    precision, recall = precision_recall(truth, chosen)
    image_precision, image_recall = precision_recall(truth.T, chosen.T)
    hits, positives, choices = _counts(truth, chosen)
    judged = ~lacks_negatives(truth)
    pooled_precision = hits[judged].sum() / max(1, choices[judged].sum())
    return {
        "precision_label": _mean_percent(precision),
        "recall_label": _mean_percent(recall),
        "precision_image": _mean_percent(image_precision),
        "recall_image": _mean_percent(image_recall),
        "precision_overall": float(100 * pooled_precision) if judged.any() else np.nan,
        "recall_overall": float(100 * hits.sum() / positives.sum()) if positives.any() else np.nan,
        "n_plus": _mean_percent(np.sign(recall)),
    }


def reliability(
    truth: np.ndarray, probabilities: np.ndarray, floor: float = 0.1
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Mean probability, share that is true, and count, of the probabilities above ``floor``.

    There is one entry for each tenth of 0..1 that holds any.
    """
    positives, probabilities = _checked(truth, probabilities)
    counted = (probabilities > floor) & ~lacks_negatives(truth)
    stated = probabilities[counted]
    bins = np.minimum((stated * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    counts = np.bincount(bins)
    used = counts > 0
    claimed, observed = (
        np.bincount(bins, x)[used] / counts[used] for x in (stated, positives[counted])
    )
    return claimed, observed, counts[used]


def calibration_error(truth: np.ndarray, probabilities: np.ndarray, floor: float = 0.1) -> float:
    """Expected calibration error among the probabilities above ``floor``, as a fraction."""
    if lacks_negatives(truth).all():
        return np.nan
    claimed, observed, counts = reliability(truth, probabilities, floor)
    return float(np.abs(claimed - observed) @ counts / max(1, counts.sum()))


def resampled_map_label(
    truth: np.ndarray, scores: np.ndarray, *, resamples: int = 200, seed: int = 0
) -> np.ndarray:
    """`map_label` in each bootstrap resample of the photos.

    Resampling inflates a rare label's average precision, so the values are centred on the measured
    one. The same seed gives every model the same resamples, so that differences are paired.
    """
    measured = average_precisions(truth, scores)
    if np.isnan(measured).all():
        return np.full(resamples, np.nan)
    positives, scores = _checked(truth, scores)
    draws = _draw_counts(len(positives), resamples, seed)
    precisions = [
        _reweighed_average_precisions(positives[:, label].copy(), scores[:, label].copy(), draws)
        for label in np.flatnonzero(~np.isnan(measured))
    ]
    means = np.array([_mean_percent(resample) for resample in np.transpose(precisions)])
    return np.asarray(means - np.nanmean(means) + _mean_percent(measured))


def interval(resampled: np.ndarray) -> tuple[float, float]:
    """The ends of the range that holds 95% of the resampled values."""
    if np.isnan(resampled).all():
        return np.nan, np.nan
    low, high = np.nanquantile(resampled, [0.025, 0.975])
    return float(low), float(high)


def _perfect_scores(truth: np.ndarray) -> np.ndarray:
    """Each yes above each unknown, and those above each no, in random order within the three."""
    scores = np.random.default_rng(0).random(truth.shape, dtype=np.float32)
    np.add(scores, 2, out=scores, where=truth == YES)
    np.add(scores, 1, out=scores, where=truth == UNKNOWN)
    return scores


def _counts(truth: np.ndarray, chosen: np.ndarray) -> list[np.ndarray]:
    """Each label's hits, positives and choices among its known pairs."""
    positives, chosen = _checked(truth, np.asarray(chosen, dtype=bool))
    return [x.sum(axis=0, dtype=np.int32) for x in (positives & chosen, positives, chosen)]


def _draw_counts(photos: int, resamples: int, seed: int) -> np.ndarray:
    """How often each photo is drawn in each resample: (photos, resamples)."""
    random = np.random.default_rng(seed)
    draws = np.empty((photos, resamples), dtype=np.uint8)
    for resample in range(resamples):
        draws[:, resample] = np.bincount(random.integers(photos, size=photos), minlength=photos)
    return draws


def _reweighed_average_precisions(
    truth: np.ndarray, scores: np.ndarray, draws: np.ndarray
) -> np.ndarray:
    """One label's average precision in every resample, from a single sort."""
    order = np.argsort(scores)[::-1]
    positives = order[truth[order]]
    ranks = len(order) - np.searchsorted(scores[order[::-1]], scores[positives])
    retrieved = _sums_of_first(draws, order, ranks)
    hits = _sums_of_first(draws, positives, np.searchsorted(ranks, ranks, side="right"))
    gains = draws[positives] * hits / np.maximum(retrieved, 1)
    return _ratio(gains.sum(axis=0), hits[-1])


def _sums_of_first(rows: np.ndarray, order: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """``rows[order[:count]].sum(axis=0)`` for each count."""
    ends, places = np.unique(counts, return_inverse=True)
    stretches = [
        rows.take(order[start:end], axis=0).sum(axis=0, dtype=np.int32)
        for start, end in pairwise([0, *ends.tolist()])
    ]
    return np.cumsum(stretches, axis=0)[places]


def _row_average_precisions(truth: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Only the positives need a rank, and finding those is far cheaper than an argsort."""
    count, length = scores.shape
    rows, columns = np.nonzero(truth)
    ascending = scores.copy(order="C")
    ascending.sort(axis=1)
    ranks = length - _count_below(ascending, rows, scores[rows, columns])
    places = np.sort(rows * length + ranks - 1)  # By row, and by rank within it.
    hits = np.searchsorted(places, places, side="right") - np.searchsorted(rows, rows)
    precisions = hits / (places % length + 1)
    return _ratio(np.bincount(rows, precisions, count), np.bincount(rows, minlength=count))


def _count_below(ascending: np.ndarray, rows: np.ndarray, values: np.ndarray) -> np.ndarray:
    """A binary search for each value, in its own row."""
    low, high = np.zeros_like(rows), np.full_like(rows, ascending.shape[1] - 1)
    for _ in range(ascending.shape[1].bit_length()):
        middle = (low + high) // 2
        below = ascending[rows, middle] < values
        low, high = np.where(below, middle + 1, low), np.where(below, high, middle)
    return low


def _blocks(rows: int, columns: int) -> list[slice]:
    return slices(rows, max(1, _BLOCK_CELLS // max(1, columns)))


def _ratio(parts: np.ndarray, wholes: np.ndarray) -> np.ndarray:
    return np.divide(parts, wholes, out=np.full(len(parts), np.nan), where=wholes > 0)


def _mean_percent(fractions: np.ndarray) -> float:
    defined = fractions[~np.isnan(fractions)]
    return float(100 * defined.mean()) if defined.size else np.nan


def _checked(truth: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The positives, and the scores with each unknown pair ranked last and never chosen."""
    truth, scores = np.asarray(truth), np.asarray(scores)
    if truth.ndim != 2 or truth.shape != scores.shape:
        raise InputError(
            f"truth has shape {truth.shape} and scores {scores.shape}; both must be photos x labels"
        )
    if scores.dtype.kind == "f" and np.isnan(scores.max(initial=0)):
        raise InputError("some scores are not numbers; the model has diverged, so train it again")
    if (unknown := truth == UNKNOWN).any():
        scores = np.where(unknown, False if scores.dtype == bool else -np.inf, scores)
    return truth == YES, scores
