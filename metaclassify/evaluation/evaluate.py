"""Score a model on photos whose truth is known."""

import os

import numpy as np
from scipy.special import expit

from metaclassify.classifier.annotations import warn_of_precision
from metaclassify.classifier.saving import load
from metaclassify.classifier.trained import Classifier
from metaclassify.collection import ReadOptions
from metaclassify.collection.answers import AnswerTables
from metaclassify.collection.labels import UNKNOWN, YES
from metaclassify.errors import SettingsError
from metaclassify.evaluation.baselines import Task
from metaclassify.evaluation.caveats import measure, subsets_of, warnings_of
from metaclassify.evaluation.comparison import Comparison, compare
from metaclassify.evaluation.known_events import context_shifts
from metaclassify.evaluation.result import Evaluation
from metaclassify.evaluation.selection import Selection, select
from metaclassify.featurizer import Matrix, Source, read_source
from metaclassify.progress import log, recording_warnings
from metaclassify.storage import StrPath
from metaclassify.training.calibration import Choice
from metaclassify.training.settings import check_choice

SPLITS = ("train", "val", "test")
_EVENTS = {
    None: "",
    "new": ", all from new events",
    "known": ", all from events that the model knows",
    "mixed": ", from new and known events",
    "untold": "; the source does not show whether the model knows their events",
}


def evaluate(
    classifier: Classifier | StrPath,
    source: Source,
    *,
    split: str | None = None,
    answers: AnswerTables = None,
    baselines: bool = False,
    top_k: int | None = None,
    threshold: float | None = None,
    precision: float | None = None,
    pool: str | None = None,
    features: Matrix | None = None,
    read_options: ReadOptions | None = None,
) -> Evaluation:
    """Measure a trained model against what a source says about its photos.

    ::

        evaluation = metaclassify.evaluate("model.h5", "photos.csv")
        print(evaluation.warnings, evaluation.metrics["map_label"])

    The truth is derived as it was in training, from labels, keywords and answers. The model is
    measured as it was saved, so it learns nothing from the answers that it is scored on.

    Args:
        classifier: A trained model, or its file.
        source: A table, a folder or a DataFrame, or a list of tables, folders and photos.
        split: ``train``, ``val`` or ``test``. By default the test split is scored or, if the
            source has none, the photos that are new to the model.
        answers: A table ``image,label,answer``, or several, in place of the source's own answers.
        baselines: Also fit simpler methods to the model's training photos, and compare.
        top_k: Choose each photo's best labels, so many, in place of using the saved thresholds.
        threshold: Choose the labels that score this or more.
        precision: Choose so that this share of the chosen labels should be right.
        pool: Where neighbours come from: ``bank``, ``source`` or ``both``. By default they follow
            the protocol that the model was trained under.
        features: A matrix, or its file, for a model that was trained on precomputed features.
        read_options: How to read a table whose columns have unusual names.

    Returns:
        The metrics, with the warnings that belong to them and the scores behind them.
    """
    choice, file = Choice(top_k, threshold, precision), None
    check_choice("split", split or "test", SPLITS)
    if isinstance(classifier, str | os.PathLike):
        file = os.fspath(classifier)
        classifier = load(file)
    if not isinstance(classifier, Classifier):
        raise SettingsError("evaluate takes a trained model; get one from metaclassify.load")
    calibration, labels = classifier.calibration, classifier.labels

    with recording_warnings() as logged:
        warn_of_precision(calibration, choice, labels)
        thresholds = np.broadcast_to(calibration.least(choice), len(labels))
        collection, matrix = read_source(source, features, read_options)
        selection = select(classifier, collection, matrix, split=split, answers=answers, pool=pool)
        logits = classifier.own_logits(selection.photoset, selection.pool)
        shifts = context_shifts(classifier, selection, collection, matrix)
        scores = expit(logits + shifts, dtype=float)
        chosen = calibration.choose(scores, choice)
        if not chosen.any():
            log.warning("No label is chosen for any photo. The best score is %.3g.", scores.max())

    truth = selection.truth.closed_world()
    whole = measure(truth, scores, chosen)
    whole["unwritten_as_no"] = int(selection.truth.unwritten.sum())
    whole["learned_or_copies"] = int((selection.is_learned | selection.is_copy).sum())
    subsets = subsets_of(selection, scores, chosen)
    warnings = warnings_of(selection, labels, whole, subsets)
    for warning in warnings:
        log.warning("%s", warning)

    comparison = Comparison({}, "")
    if baselines:
        bank = classifier.bank
        task = Task.of(bank.voters, bank.votes, classifier.rule, selection.photoset)
        # The baselines know nothing of events, so the model is compared without them too.
        comparison = compare(task, truth, expit(logits, dtype=float))
    is_open = (truth != UNKNOWN) & ~selection.truth.by_answers
    return Evaluation(
        metrics=whole,
        warnings=warnings + logged,
        subsets=subsets,
        about={
            "model": _model_in_words(classifier, file),
            "source": str(collection.source),
            "photos": _photos_in_words(selection),
            "choice": _choice_in_words(choice),
        },
        labels=labels,
        photos=selection.photos,
        truth=truth,
        scores=scores,
        chosen=chosen,
        thresholds=thresholds,
        is_disputed=is_open & (calibration.choose(scores, Choice()) != (truth == YES)),
        baselines=comparison.map_labels,
        conclusion=comparison.conclusion,
        problems=selection.problems,
    )


def _model_in_words(classifier: Classifier, file: str | None) -> str:
    backbone = classifier.featurizer.backbone
    words = (
        f"{classifier.run_name} on {backbone.name if backbone else 'precomputed features'}, "
        f"trained on {classifier.history['photos']['train']:,} photos"
    )
    return f"{file} ({words})" if file else words


def _photos_in_words(selection: Selection) -> str:
    which = "that the model never learned from, nor from their near copies"
    if selection.split:
        which = f"of the {selection.split} split"
    return f"{len(selection.photos):,} {which}{_EVENTS[selection.events]}"


def _choice_in_words(choice: Choice) -> str:
    if choice.threshold is not None:
        words = f"a score of {choice.threshold:g} or more"
    elif choice.precision is not None:
        words = f"the threshold that aims at a precision of {choice.precision:g}"
    elif choice.top_k is None:
        return "each label's saved threshold"
    else:
        return f"each photo's {choice.top_k} best labels"
    return words + (f", and at most {choice.top_k} labels a photo" if choice.top_k else "")
