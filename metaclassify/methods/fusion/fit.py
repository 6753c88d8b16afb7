"""The second half of fitting ``fusion``: the Keras model, from the stack and the linear model."""

from dataclasses import asdict

import numpy as np

from metaclassify.collection.labels import NO, UNKNOWN, YES, Truth
from metaclassify.framework import keras, layers
from metaclassify.methods.fusion.active_learning import (
    Estimate,
    estimate,
    fit_answers,
    shifts_of,
    threshold_after,
)
from metaclassify.methods.fusion.base_level import labelled_rows
from metaclassify.methods.fusion.inputs import FusionInputs
from metaclassify.methods.fusion.keyword_learning import (
    MAX_PHOTOS,
    KeywordModel,
    sample_of,
)
from metaclassify.methods.fusion.routing import Routed
from metaclassify.methods.fusion.stacking import fit_stack, recipe_for
from metaclassify.methods.interface import Fitted, LabelSummary
from metaclassify.models import fusion
from metaclassify.models.blocks import Inputs, Tensor
from metaclassify.models.spec import SCALING_SAMPLE
from metaclassify.neighbours.context import ContextNeighbours
from metaclassify.parallel import slices
from metaclassify.progress import progress
from metaclassify.roc import roc_auc
from metaclassify.training.calibration import Calibration, calibrate
from metaclassify.training.data import TrainingData
from metaclassify.training.loop import start_afresh

_FEW_PHOTOS = 600
_VISIBLE_AUC = 0.7


def fit_fusion(routed: Routed) -> Fitted:
    data, keywords, is_closed_set, is_stacked, is_complete, by_name, targets, spec, base = routed
    settings, seen = data.settings, data.rows("train", "val", "unlabelled")
    train = labelled_rows(data, targets, "train")

    start_afresh(settings.seed)
    inputs = Inputs(spec)
    image = fusion.image_features(inputs)
    logits = meta_features = None
    held_out, held_truth = np.zeros((0, len(is_stacked))), targets[:0]
    calibration = Calibration.identity(len(is_stacked))
    if base:
        logits, meta_features, held_out, held_truth = fit_stack(inputs, image, data, targets, base)
        calibration = calibrate(held_out, held_truth, per_label=settings.loss == "bce")
    calibration = calibration.except_for(np.flatnonzero(~is_stacked).tolist(), zero_shot=by_name)
    shares = is_stacked.astype(float)
    if len(train) < _FEW_PHOTOS and settings.loss == "bce":
        # The linear model has much to add to so few, but learns by heart what cannot be seen.
        shares[_is_visible(held_out, held_truth)] = len(train) / (len(train) + 100)
    estimates, lift = {}, None
    if (shares < 1).any():
        estimates = _fit_linear(keywords, data, seen, np.flatnonzero(shares < 1))
        lift = keywords.lift
        logits = _with_linear(inputs, image, logits, keywords, shares, calibration)
    if is_closed_set and (least := _open_set_cutoff(data, keywords)) is not None:
        logits = fusion.reject_unnamed(logits, inputs, least)
    model = keras.Model(inputs.used, layers.Identity(name="logits")(logits))

    summaries = _summaries(data.truth[seen], keywords, is_stacked, is_complete, estimates)
    if len(seen) > MAX_PHOTOS:
        _note_samples(summaries, data, seen, np.flatnonzero(~is_stacked))
    answers = data.truth.by_answers[seen].sum(axis=0)
    input_names = {name: name for name in inputs.used}
    recipe = recipe_for(settings, max(len(train), 1), len(is_stacked))
    return Fitted(
        model=model,
        input_builder=FusionInputs(settings, keywords.zero_shot, meta_features, lift, input_names),
        calibration=calibration.with_estimated(threshold_after(answers)),
        data=data,
        recipe=recipe,
        kept_step=recipe.steps,
        held_out_logits=held_out,
        held_out_truth=held_truth,
        summaries=summaries,
    )


def _is_visible(held_out: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """For each label, whether its held-out logits rank its photos well above chance."""
    columns = zip(held_out.T, (truth == YES).T, (truth != UNKNOWN).T, strict=True)
    return np.array([roc_auc(yes[known], x[known]) >= _VISIBLE_AUC for x, yes, known in columns])


def _with_linear(
    inputs: Inputs,
    image: Tensor,
    stacked: Tensor | None,
    keywords: KeywordModel,
    shares: np.ndarray,
    calibration: Calibration,
) -> Tensor:
    """Logits that, once calibrated, are the weighted mean of the two models' log-odds."""
    linear = keywords.linear
    linear.intercepts[:] -= calibration.intercepts
    linear.scale(np.arange(len(shares)), (1 - shares) / calibration.slopes)
    mix = np.column_stack([linear.name_weights, linear.tag_weights, shares])
    image_weights = linear.image_weights * keywords.scaler.gain
    return fusion.linear(inputs, image, stacked, mix, image_weights, linear.intercepts)


def _open_set_cutoff(data: TrainingData, keywords: KeywordModel) -> float | None:
    """Trained on dogs and flowers alone, a model takes whatever is no dog for a flower.

    So if a label's name fits nearly every training photo, a photo that no name fits is rejected.
    """
    features = data.photoset.features[data.rows("train")[:SCALING_SAMPLE]]
    low, typical = np.quantile(keywords.zero_shot.pixel_logits(features).max(axis=1), [0.1, 0.5])
    return float(np.clip(low, -2.5, -2)) if low > -3.5 and typical > 0 else None


def _fit_linear(
    keywords: KeywordModel, data: TrainingData, seen: np.ndarray, labels: np.ndarray
) -> dict[int, Estimate]:
    """Correct these labels by their answers and cells, and estimate how good each is then."""
    photoset, truth = data.photoset, data.truth
    # Every photo that says something of these labels, and a sample of the others.
    is_telling = truth.by_answers | ((truth.values == YES) & ~truth.by_keywords)
    rows = seen[(np.arange(len(seen)) < MAX_PHOTOS) | is_telling[:, labels].any(axis=1)[seen]]
    truth, seeds = truth[rows], photoset.seeds[rows]
    logits = np.concatenate(
        [keywords.logits(photoset.take(rows[x])) for x in slices(len(rows), 4096)]
    )
    photos = [data.photos[row] for row in rows]
    logits += keywords.completeness.discounts(logits, photos, truth.written)
    image, corrections = keywords.scaler(photoset, rows), {}

    for label in progress(labels.tolist(), title="Learning labels", unit="labels"):
        values = truth.values[:, label]
        if len(given := np.flatnonzero((values != UNKNOWN) & ~truth.by_keywords[:, label])):
            corrections[label] = fit_answers(
                logits[given, label], values[given] == YES, seeds[given], image, given
            )
            keywords.linear.correct(label, corrections[label])
    logits[:, list(corrections)] += shifts_of(
        [*corrections.values()], logits[:, list(corrections)], image
    )

    estimates, context = {}, ContextNeighbours(photos, photoset.features[rows])
    for label in labels.tolist():
        values = truth.values[:, label]
        logits[:, label] += context.effect(values == YES, values == NO, logits[:, label]).shift
        answers = truth.values[truth.by_answers[:, label], label]
        is_open = ~truth.by_answers[:, label] & ~truth.written[:, label]
        threshold = float(threshold_after(len(answers)))
        estimates[label] = estimate(logits[is_open, label], threshold, answers == YES)
    return estimates


def _summaries(
    truth: Truth,
    keywords: KeywordModel,
    is_stacked: np.ndarray,
    is_complete: np.ndarray,
    estimates: dict[int, Estimate],
) -> dict[int, LabelSummary]:
    """For the labels whose held-out figures do not tell the whole story."""
    written = truth.written.sum(axis=0)
    return {
        label: LabelSummary(
            keywords=int(written[label]),
            coverage=float(keywords.completeness.coverage[label]),
            estimate=None if is_stacked[label] else asdict(estimates[label]),
        )
        for label in np.flatnonzero(~is_stacked | is_complete).tolist()
    }


def _note_samples(
    summaries: dict[int, LabelSummary], data: TrainingData, seen: np.ndarray, labels: np.ndarray
) -> None:
    """The linear model reads a sample's keywords, though it takes in every answer and cell."""
    rows, _ = sample_of(seen, data.photoset.seeds, data.truth.written)
    for label in labels.tolist():
        if summaries[label]["keywords"] and len(rows) < len(seen):
            summaries[label]["sample"] = len(rows)
