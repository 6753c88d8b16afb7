"""A collection made ready for any architecture: described, split, and with its bank chosen."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np

from metaclassify.classifier.describer import Described, Describer, read_source
from metaclassify.classifier.settings import Settings
from metaclassify.collection import Collection, Photo
from metaclassify.collection.vocabulary import Vocabulary
from metaclassify.encoders import Backbone
from metaclassify.errors import InputError, Problem, SettingsError
from metaclassify.features.cache import copy_rows
from metaclassify.features.extract import extract
from metaclassify.keywords.spelling import fold
from metaclassify.neighbours.bank import Bank, bounded
from metaclassify.neighbours.copies import copy_groups, copy_similarity
from metaclassify.neighbours.photoset import PhotoSet
from metaclassify.neighbours.pool import Pool
from metaclassify.neighbours.protocols import luck_of, pool_rows
from metaclassify.progress import log
from metaclassify.semantics.binary import BinarySpace
from metaclassify.semantics.registry import SPACES
from metaclassify.semantics.space import SpaceSettings, TagSpace
from metaclassify.semantics.tagsets import TagSets
from metaclassify.training.materials import Materials
from metaclassify.training.recipes import Recipe, recipe_for
from metaclassify.training.splits import HELD_OUT, LEAST_FOR_TEST, share_out, stratified

LEAST_EXAMPLES = 3
LEAST_PHOTOS = 6
MAX_VALIDATION = 20_000
_LEAST_VALIDATION = 1000
"""A smaller validation part is worth more to ``fusion`` as training photos."""


@dataclass
class Lesson:
    settings: Settings
    recipe: Recipe
    vocabulary: Vocabulary
    describer: Describer
    photos: list[Photo]
    photoset: PhotoSet
    truth: np.ndarray
    splits: np.ndarray
    banked: np.ndarray
    """The rows that are in the bank."""
    bank: Bank
    external: Pool | None
    by_name: list[int]
    problems: list[Problem]

    def rows(self, split: str) -> np.ndarray:
        """In the order of their identities, so that the table's order changes nothing."""
        rows = np.flatnonzero(self.splits == split)
        rows = rows[np.argsort(self.photoset.seeds[rows], kind="stable")]
        return rows[:MAX_VALIDATION] if split == "val" else rows

    def pool(self, split: str) -> Pool:
        rows = pool_rows(self.settings.protocol, split, self.splits, self._luck)
        if rows is None:
            return self.external or self.bank.pool
        return self.bank.pool.like(self.photoset.take(rows))

    def prior(self) -> np.ndarray:
        """Each label's log-odds among the training photos."""
        truth = self.truth[self.splits == "train"]
        positives = truth.sum(axis=0) + 0.5
        return np.asarray(np.log(positives / (len(truth) + 1 - positives)), np.float32)

    def with_backbone(self, backbone: Backbone) -> "Lesson":
        """The same photos and bank, with this backbone's features."""
        photoset = replace(self.photoset, features=extract(self.photos, backbone).vectors)
        bank_photos = photoset.take(self.banked)
        bank = replace(self.bank, pool=Pool(bank_photos, copy_similarity(bank_photos.features)))
        describer = replace(self.describer, backbone=backbone)
        return replace(self, describer=describer, photoset=photoset, bank=bank)

    @cached_property
    def _luck(self) -> np.ndarray:
        return luck_of(self.photoset.seeds, self.settings.seed)


def truth_of(photos: Sequence[Photo], labels: Sequence[str]) -> np.ndarray:
    """(photos, labels) booleans; a label that is not listed is passed over."""
    columns = {fold(label): column for column, label in enumerate(labels)}
    truth = np.zeros((len(photos), len(labels) + 1), bool)
    for row, photo in enumerate(photos):
        for label in photo.labels or ():
            truth[row, columns.get(fold(label), -1)] = True
    return truth[:, :-1]


def prepare(
    collection: Collection,
    matrix: np.ndarray | None,
    vocabulary: Vocabulary,
    describer: Describer,
    settings: Settings,
    materials: Materials,
) -> Lesson:
    photos, photoset, problems = described = describer.read(collection, matrix)
    _check_metadata(collection, photoset, settings)
    truth = truth_of(photos, vocabulary.names)
    splits = assign_splits(described, truth, settings)
    if materials.vocabulary is None:
        vocabulary, truth = _without_test_only(vocabulary, truth, splits)
    training = splits == "train"
    if training.sum() < LEAST_PHOTOS or not truth[training].any():
        raise InputError(
            f"{collection.source}: {training.sum()} photos to train on, "
            f"{truth[training].any(axis=1).sum()} with a label; label at least {LEAST_PHOTOS}, "
            "or annotate with --labels and no model"
        )
    recipe = recipe_for(settings, int(training.sum()))
    falls_back = settings.architecture.evidence or materials.vocabulary is not None
    by_name = _too_rare(vocabulary, truth[training], falls_back)

    known = np.flatnonzero(training | (splits == "unlabelled"))
    banked = known[
        bounded(photoset.seeds[known], truth[known], training[known], settings.bank_size)
    ]
    tags = photoset.tags.take(known[np.argsort(photoset.seeds[known], kind="stable")])
    space_settings = materials.space_settings(settings, describer.backbone)
    names = sorted({*settings.spaces, *["text"] * bool(by_name)})
    describer = replace(describer, spaces={n: _fit_space(n, tags, space_settings) for n in names})
    photoset = describer.with_vectors(photoset)

    within = (
        None if recipe.search_every_tag else BinarySpace.fit("id", tags, space_settings).vocabulary
    )
    bank_photos = photoset.without_details().take(banked)
    pool = Pool(bank_photos, copy_similarity(bank_photos.features), within)
    external = None
    if materials.external is not None:
        other = describer.describe(*read_source(materials.external, materials.external_features))
        external, problems = (
            pool.like(other.photoset.without_details().sample()),
            problems + other.problems,
        )
    bank = Bank(pool, truth[banked] & training[banked, None], training[banked])
    return Lesson(
        settings,
        recipe,
        vocabulary,
        describer,
        photos,
        photoset,
        truth,
        splits,
        banked,
        bank,
        external,
        by_name,
        problems,
    )


def assign_splits(described: Described, truth: np.ndarray, settings: Settings) -> np.ndarray:
    """The source's own splits, with the missing parts carved from its training photos."""
    photos, photoset, _ = described
    given = [photo.split or "train" for photo in photos]
    splits = np.where([photo.labels is None for photo in photos], "unlabelled", given)
    splits[[photo.split == "test" for photo in photos]] = "test"
    if settings.architecture.evidence and 0 < (few := (splits == "val").sum()) < _LEAST_VALIDATION:
        log.info(
            "The %d validation photos join the training photos, which are cross-validated.", few
        )
        splits[splits == "val"] = "train"
    rows = np.flatnonzero(splits == "train")
    shares = {}
    if not any(p.split in ("train", "val", "test") for p in photos) and len(rows) >= LEAST_FOR_TEST:
        shares["test"] = HELD_OUT
    cross_validates = settings.architecture.evidence and len(rows) * HELD_OUT < _LEAST_VALIDATION
    if "val" not in splits and not cross_validates:
        shares["val"] = HELD_OUT
    if shares and len(rows):
        splits[rows] = share_out(places_of(photoset, truth, rows, settings.seed), shares)
    return splits


def places_of(photos: PhotoSet, truth: np.ndarray, rows: np.ndarray, seed: int) -> np.ndarray:
    """`stratified` numbers for these rows, with copies kept together."""
    features = photos.features if len(rows) == len(photos) else copy_rows(photos.features, rows)
    groups = copy_groups(features, photos.seeds[rows])
    return stratified(truth[rows], groups, luck_of(photos.seeds[rows], seed))


def _without_test_only(
    vocabulary: Vocabulary, truth: np.ndarray, splits: np.ndarray
) -> tuple[Vocabulary, np.ndarray]:
    """Not even the list of labels may depend on the test photos."""
    kept = truth[splits != "test"].any(axis=0)
    if not kept.all():
        names = np.array(vocabulary.names, object)
        log.warning("Left out, as only test photos have them: %s", ", ".join(names[~kept]))
    return Vocabulary(tuple(compress(vocabulary.terms, kept))), truth[:, kept]


def _too_rare(vocabulary: Vocabulary, truth: np.ndarray, falls_back: bool) -> list[int]:
    counts = truth.sum(axis=0)
    rare = np.flatnonzero(counts < LEAST_EXAMPLES).tolist()
    if rare:
        fate = "are scored by their names" if falls_back else "will be learned badly"
        listed = ", ".join(f"{vocabulary.terms[label].name} ({counts[label]})" for label in rare)
        log.warning("Labels with under %d training examples %s: %s", LEAST_EXAMPLES, fate, listed)
    return rare if falls_back else []


def _fit_space(name: str, tags: TagSets, settings: SpaceSettings) -> TagSpace:
    space = SPACES[name].fit(name, tags, settings)
    if tags.matrix.nnz:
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
