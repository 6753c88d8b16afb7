"""Train a classifier on a source."""

from dataclasses import asdict, fields, replace
from typing import Any

import numpy as np

from metaclassify.classifier.backbones import named_backbone
from metaclassify.classifier.fallback import ZeroShotFallback
from metaclassify.classifier.network import Network
from metaclassify.classifier.proposals import propose_keywords
from metaclassify.classifier.trained import Classifier, History
from metaclassify.collection import Collection, ReadOptions
from metaclassify.collection.answers import AnswerStore, AnswerTables
from metaclassify.collection.labels import YES
from metaclassify.collection.vocabulary import Vocabulary
from metaclassify.encoders import Backbone
from metaclassify.errors import InputError, SettingsError
from metaclassify.featurizer import (
    Matrix,
    Source,
    context_kinds,
    read_source,
    without_context_kinds,
)
from metaclassify.methods import find_method
from metaclassify.methods.interface import Fitted
from metaclassify.metrics import map_label
from metaclassify.progress import log
from metaclassify.storage import StrPath
from metaclassify.training.data import training_data
from metaclassify.training.settings import DataConfig, Settings, check_choice
from metaclassify.zero_shot import ZeroShot


def train(
    source: Source,
    *,
    vocabulary: StrPath | Vocabulary | None = None,
    answers: AnswerTables = None,
    arch: str = "fusion",
    backbone: StrPath | None = None,
    features: Matrix | None = None,
    only_with_term: bool = False,
    train_on_added: bool = False,
    empty_labels: str | None = None,
    neighbours: str = "id",
    feed: str | None = None,
    neighbours_from: str | None = None,
    events: str = "new",
    m: int = 3,
    M: int | None = None,
    loss: str = "bce",
    protocol: str | None = None,
    external: Source | None = None,
    external_features: Matrix | None = None,
    recipe: str = "default",
    epochs: int | None = None,
    seed: int = 0,
    tau: int = 5000,
    bank_size: int = 100_000,
    narrow: int = 1,
    text_encoder: str | None = None,
    w2v: str | None = None,
    wnet: str | None = None,
    read_options: ReadOptions | None = None,
) -> Classifier:
    """Learn labels from a table's labels, the photos' own keywords and answers, in any mixture.

    ::

        metaclassify.train("photos.csv").save("model.h5")

    This seeds Python's, NumPy's and Keras's global random generators.

    Args:
        source: A table, a folder or a DataFrame, or a list of tables, folders and photos.
        vocabulary: A file of the terms to learn from the photos' own keywords. By default the
            labels are those of the table, or else the keywords that are worth learning.
        answers: A table ``image,label,answer``, in place of the source's own store of answers.
        arch: ``fusion``, or one of the papers' models, such as ``ltwin``.
        backbone: The network that reads the pixels; ``clip-b32`` by default.
        features: A matrix, or its file, with a row for each photo, in place of a backbone.
        only_with_term: Take a photo with one term as reviewed for all the terms, and a photo
            with none as unlabelled.
        train_on_added: Learn from the keywords that ``apply`` wrote, too.
        empty_labels: ``none`` or ``unknown``: what an empty labels cell means.
        neighbours: The tag space that finds neighbours.
        feed: The tag space that the network is fed; ``text`` for ``fusion``, and else ``id``.
        neighbours_from: What to find neighbours by in place of the tags, with commas between:
            ``time``, ``place``, ``folder``, ``album``, ``tags``, or a column's name.
        events: ``new`` sets whole events aside for testing, and ``known`` single photos.
        m: How many neighbours make a neighbourhood.
        M: How many nearest photos those are drawn from; twice ``m`` by default.
        loss: ``bce``, ``softmax``, ``pairwise`` or ``warp``.
        protocol: Where neighbours come from in training and evaluation; ``bank`` by default.
        external: Another source to find neighbours in, for the ``external`` protocol.
        external_features: That source's precomputed features.
        recipe: ``default``, or ``thesis`` for the thesis's literal settings.
        epochs: Passes over the photos, in place of the recipe's budget.
        seed: Another seed gives other splits and starting weights.
        tau: How many of the commonest tags the ``id`` space keeps.
        bank_size: The most photos that the model file carries as neighbours.
        narrow: Divide the widths of ``alexnet`` by this.
        text_encoder: Whose text tower reads tags; the backbone's, or else ``clip-b32``'s.
        w2v: A vector file or a gensim name; by default, vectors are trained on the tags.
        wnet: The published ``wn2vec.txt``; by default, vectors are built from WordNet.
        read_options: How to read a table whose columns have unusual names.
    """
    settings, config = split_options({k: x for k, x in locals().items() if k != "source"})
    method = find_method(settings.arch)
    needs = method.needs(settings)
    collection, matrix = read_source(source, features, read_options)
    encoder = needs.backbone or (named_backbone(backbone) if matrix is None else None)
    if encoder and len(encoder.parts) > 1 and not needs.reads_blocks:
        raise SettingsError(f"{settings.arch} takes one backbone; only fusion combines several")
    if vocabulary is None and not collection.labels:
        config = replace(config, vocabulary=_worth_learning(collection, encoder, matrix, answers))
    return _classifier(
        method.fit(training_data(collection, matrix, encoder, settings, config, needs))
    )


def split_options(options: dict[str, Any]) -> tuple[Settings, DataConfig]:
    """Check `train`'s options, and part those that a model keeps from those that it does not."""
    groups = [[field.name for field in fields(kind)] for kind in (Settings, DataConfig)]
    for name in options:
        check_choice("an option", name, [*groups[0], *groups[1]])
    kept, others = (
        {name: options[name] for name in group if options.get(name) is not None} for group in groups
    )
    if isinstance(kept.get("m"), int):
        kept.setdefault("M", 2 * kept["m"])
    if "external" in others:
        kept.setdefault("protocol", "external")
    settings, config = Settings(**kept), DataConfig(**others)
    if context_kinds(settings.neighbours_from):
        settings = _with_context_neighbours(settings, kept.get("protocol"))
    if (settings.protocol == "external") != (config.external is not None):
        raise SettingsError("--protocol external and --external SOURCE go together")
    has_own_backbone = find_method(settings.arch).needs(settings).backbone
    if has_own_backbone and others.keys() & {"features", "backbone"}:
        raise SettingsError(f"{settings.arch} learns from pixels; give no backbone and no features")
    return settings, config


def _with_context_neighbours(settings: Settings, protocol: str | None) -> Settings:
    """No model file holds times, places or folders, so those neighbours come from the source."""
    if find_method(settings.arch).needs(settings).reads_names:
        log.info("%s learns from times, places and folders whenever it annotates.", settings.arch)
        return replace(settings, neighbours_from=without_context_kinds(settings.neighbours_from))
    if protocol in ("bank", "external"):
        raise SettingsError(
            f"the {protocol} protocol has no times, places or folders; leave out --protocol"
        )
    return replace(settings, protocol=protocol or "whole")


def _worth_learning(
    collection: Collection,
    backbone: Backbone | None,
    matrix: np.ndarray | None,
    answers: AnswerTables,
) -> Vocabulary:
    """The labels that have answers and, unless a table of those was named, the best keywords."""
    labels = AnswerStore(collection, answers).labels()
    if not (answers and labels) and (proposals := propose_keywords(collection, backbone, matrix)):
        labels += [proposal.keyword for proposal in proposals]
        log.info(
            "Learning the %d keywords that the pixels can find; --vocabulary FILE chooses others.",
            len(proposals),
        )
    if not labels:
        raise InputError(
            f"{collection.source}: no photo has labels or a keyword worth learning; give "
            "--vocabulary, --answers, --labels-column, or --folder-labels for a folder a class"
        )
    return Vocabulary.of(labels)


def _classifier(fitted: Fitted) -> Classifier:
    data, backbone = fitted.data, fitted.data.featurizer.backbone
    has_score = (fitted.held_out_truth == YES).any()
    history = History(
        recipe=asdict(fitted.recipe),
        kept_step=fitted.kept_step,
        parameters=fitted.model.count_params(),
        dtype=backbone.dtype() if backbone else None,
        photos={name: int((data.splits == name).sum()) for name in ("train", "val", "unlabelled")},
        examples=(data.truth.values[data.splits == "train"] == YES).sum(axis=0).tolist(),
        validation_map_label=(
            map_label(fitted.held_out_truth, fitted.held_out_logits) if has_score else None
        ),
        labels={data.vocabulary.terms[x].name: summary for x, summary in fitted.summaries.items()},
    )
    calibration, fallback = fitted.calibration, None
    if by_name := fitted.scored_by_name:
        terms = Vocabulary(tuple(data.vocabulary.terms[column] for column in by_name))
        calibration = calibration.except_for(by_name, zero_shot=by_name)
        fallback = ZeroShotFallback(ZeroShot.of(terms, backbone))
    return Classifier(
        network=Network(lambda: fitted.model),
        input_builder=fitted.input_builder,
        settings=data.settings,
        vocabulary=data.vocabulary,
        rule=data.rule,
        featurizer=data.featurizer,
        calibration=calibration,
        bank=data.bank,
        external=data.external,
        learned=np.unique(data.photoset.seeds[np.isin(data.splits, ("train", "val"))]),
        history=history,
        fallback=fallback,
        problems=data.problems,
    )
