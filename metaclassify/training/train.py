"""Train a classifier on a source."""

from dataclasses import asdict
from typing import Any

import numpy as np

from metaclassify.classifier.describer import Source
from metaclassify.classifier.named import NAME_THRESHOLD
from metaclassify.classifier.network import Network
from metaclassify.classifier.trained import Classifier
from metaclassify.metrics import map_label
from metaclassify.training.calibrate import calibrate
from metaclassify.training.end_to_end import train_from_pixels
from metaclassify.training.lesson import Lesson
from metaclassify.training.materials import Materials
from metaclassify.training.networks import Fitted, fit_network
from metaclassify.training.options import sort_options
from metaclassify.training.prepare import prepare
from metaclassify.training.stacking import fit_fusion


def train(source: Source, **options: Any) -> Classifier:
    """Learn the labels of a table or a folder.

    The options are those of ``metaclassify train``, with ``_`` for ``-``: the fields of
    :class:`Settings` and :class:`Materials`. ::

        metaclassify.train("photos.csv", arch="ltwin", feed="text").save("model.h5")
    """
    settings, materials = sort_options(options)
    lesson = prepare(source, settings, materials)
    if settings.architecture.pixels:
        lesson, fitted = train_from_pixels(lesson)
    else:
        fitted = (fit_fusion if settings.architecture.evidence else fit_network)(lesson)
    return _finished(lesson, fitted, materials)


def _finished(lesson: Lesson, fitted: Fitted, materials: Materials) -> Classifier:
    calibration = calibrate(fitted.logits, fitted.truth, per_label=lesson.settings.loss == "bce")
    model = fitted.model
    backbone, seeds = lesson.describer.backbone, lesson.photoset.seeds
    history = {
        "recipe": asdict(fitted.recipe),
        "kept_step": fitted.step,
        "parameters": model.count_params(),
        "dtype": backbone and backbone.dtype(),
        "photos": {
            name: int((lesson.splits == name).sum()) for name in ("train", "val", "unlabelled")
        },
        "validation_map_label": map_label(fitted.truth, fitted.logits)
        if fitted.truth.any()
        else None,
        "only_with_term": materials.only_with_term,
        "empty_is_unknown": materials.empty_labels == "unknown",
    }
    return Classifier(
        network=Network(lambda: model),
        wiring=fitted.wiring,
        vocabulary=lesson.vocabulary,
        describer=lesson.describer,
        calibration=calibration.except_for(lesson.by_name, NAME_THRESHOLD),
        bank=lesson.bank,
        external=lesson.external,
        learned=np.unique(seeds[np.isin(lesson.splits, ("train", "val"))]),
        history=history,
        problems=lesson.problems,
    )
