"""From a source to a lesson."""

from dataclasses import replace

import numpy as np

from metaclassify.classifier.describer import Describer, Source, read_source
from metaclassify.classifier.settings import Settings
from metaclassify.collection import Collection
from metaclassify.encoders.miniature import Miniature
from metaclassify.errors import InputError, Problem, SettingsError
from metaclassify.neighbours.bank import Bank, bounded
from metaclassify.neighbours.photoset import PhotoSet
from metaclassify.neighbours.pool import Pool
from metaclassify.progress import log
from metaclassify.semantics.binary import BinarySpace
from metaclassify.semantics.registry import SPACES
from metaclassify.semantics.space import SpaceSettings, TagSpace
from metaclassify.semantics.tagsets import TagSets
from metaclassify.training.labels import too_rare, truth_of, without_test_only
from metaclassify.training.lesson import Lesson
from metaclassify.training.materials import Materials
from metaclassify.training.recipes import recipe_for
from metaclassify.training.splits import assign_splits

LEAST_PHOTOS = 6


def prepare(source: Source, settings: Settings, materials: Materials) -> Lesson:
    collection, matrix = read_source(source, materials.features, materials.read_options)
    collection, vocabulary = materials.labelled(collection)
    describer = Describer(
        Miniature() if settings.architecture.pixels else materials.chosen_backbone(),
        hidden=frozenset(() if materials.vocabulary is None else vocabulary.words()),
        links_column=settings.neighbours_from,
    )
    photos, photoset, problems = described = describer.read(collection, matrix)
    _check_metadata(collection, photoset, settings)

    truth = truth_of(photos, vocabulary.names)
    splits = assign_splits(described, truth, settings)
    if materials.vocabulary is None:
        vocabulary, truth = without_test_only(vocabulary, truth, splits)
    training = splits == "train"
    _check_enough(collection, truth[training])
    falls_back = settings.architecture.evidence or materials.vocabulary is not None
    by_name = too_rare(vocabulary, truth[training], falls_back)
    recipe = recipe_for(settings, int(training.sum()), photoset.features.shape[1])

    known = np.flatnonzero(training | (splits == "unlabelled"))
    known = known[np.argsort(photoset.seeds[known], kind="stable")]
    tags, fitting = (
        photoset.tags.take(known),
        materials.space_settings(settings, describer.backbone),
    )
    names = sorted({*settings.spaces, *["text"] * bool(by_name)})
    describer = replace(describer, spaces={name: _fit_space(name, tags, fitting) for name in names})
    photoset = describer.with_vectors(photoset)

    kept = bounded(photoset.seeds[known], truth[known], training[known], settings.bank_size)
    banked = known[kept]
    within = None if recipe.search_every_tag else BinarySpace.fit("id", tags, fitting).vocabulary
    bank = Bank.of(photoset.without_details().take(banked), truth[banked], training[banked], within)
    external, more_problems = _external(materials, describer, bank)
    return Lesson(
        settings=settings,
        recipe=recipe,
        vocabulary=vocabulary,
        describer=describer,
        photos=photos,
        photoset=photoset,
        truth=truth,
        splits=splits,
        banked=banked,
        bank=bank,
        external=external,
        by_name=by_name,
        problems=problems + more_problems,
    )


def _external(
    materials: Materials, describer: Describer, bank: Bank
) -> tuple[Pool | None, list[Problem]]:
    if materials.external is None:
        return None, []
    other = describer.describe(*read_source(materials.external, materials.external_features))
    if other.photoset.features.shape[1] != bank.pool.photos.features.shape[1]:
        raise InputError("the external features have another width; compute both in one way")
    return bank.pool.like(other.photoset.without_details().sample()), other.problems


def _check_enough(collection: Collection, truth: np.ndarray) -> None:
    if len(truth) < LEAST_PHOTOS or not truth.any():
        raise InputError(
            f"{collection.source}: {len(truth)} photos to train on, {truth.any(axis=1).sum()} with "
            f"a label; label at least {LEAST_PHOTOS}, or annotate with --labels and no model"
        )


def _fit_space(name: str, tags: TagSets, settings: SpaceSettings) -> TagSpace:
    space = SPACES[name].fit(name, tags, settings)
    if tags.matrix.nnz and name != "text":  # A text tower knows every tag.
        log.info(
            "Tag coverage of %s: %.1f%% of the training tags.", name, 100 * space.coverage(tags)
        )
    return space


def _check_metadata(collection: Collection, photos: PhotoSet, settings: Settings) -> None:
    if photos.links is not None and not photos.links.matrix.nnz:
        columns = sorted({name for photo in collection.photos for name in photo.metadata or ()})
        raise SettingsError(
            f"{collection.source}: no photo has {settings.neighbours_from!r}; "
            f"its other columns are: {', '.join(columns) or 'none'}"
        )
    if settings.searches and not photos.tags.matrix.nnz:
        log.warning("No photo has tags to go by, so the model learns from the pixels alone.")
