"""Train a classifier on a source."""

from dataclasses import asdict, fields
from typing import Any

import numpy as np

from metaclassify.classifier.describer import Source
from metaclassify.classifier.settings import Settings, check_choice
from metaclassify.classifier.trained import Classifier
from metaclassify.errors import SettingsError
from metaclassify.metrics import map_label
from metaclassify.training.calibrate import calibrate
from metaclassify.training.end_to_end import train_from_pixels
from metaclassify.training.lesson import Lesson
from metaclassify.training.materials import Materials
from metaclassify.training.networks import Fitted, fit_network
from metaclassify.training.prepare import prepare
from metaclassify.training.recipes import RECIPES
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


def sort_options(options: dict[str, Any]) -> tuple[Settings, Materials]:
    """Check training's options, and part those that a model keeps from those that it does not."""
    groups = [[field.name for field in fields(kind)] for kind in (Settings, Materials)]
    for name in options:
        check_choice("an option", name, [*groups[0], *groups[1]])
    kept, others = (
        {k: options[k] for k in group if options.get(k) is not None} for group in groups
    )
    if "m" in kept and isinstance(kept["m"], int):
        kept.setdefault("M", 2 * kept["m"])
    if "external" in others:
        kept.setdefault("protocol", "external")
    settings, materials = Settings(**kept), Materials(**others)
    check_choice("recipe", settings.recipe, RECIPES)
    if (settings.protocol == "external") != (materials.external is not None):
        raise SettingsError("--protocol external and --external SOURCE go together")
    if settings.architecture.pixels and others.keys() & {"features", "backbone"}:
        raise SettingsError(f"{settings.arch} learns from pixels; give no backbone and no features")
    if materials.vocabulary is None and (materials.only_with_term or materials.train_on_added):
        raise SettingsError("--only-with-term and --train-on-added need --vocabulary FILE")
    return settings, materials


def _finished(lesson: Lesson, fitted: Fitted, materials: Materials) -> Classifier:
    backbone, seeds = lesson.describer.backbone, lesson.photoset.seeds
    history = {
        "recipe": asdict(fitted.recipe),
        "kept_step": fitted.step,
        "parameters": fitted.model.count_params(),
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
        model=fitted.model,
        wiring=fitted.wiring,
        vocabulary=lesson.vocabulary,
        describer=lesson.describer,
        calibration=calibrate(fitted.logits, fitted.truth, per_label=lesson.settings.loss == "bce"),
        bank=lesson.bank,
        external=lesson.external,
        learned=np.unique(seeds[np.isin(lesson.splits, ("train", "val"))]),
        by_name=lesson.by_name,
        history=history,
        problems=lesson.problems,
    )
