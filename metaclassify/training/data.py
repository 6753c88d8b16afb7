"""A source made ready for any method: featurized, labelled, split, and with its bank chosen."""

from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from metaclassify.collection import Collection, Photo
from metaclassify.collection.answers import AnswerStore
from metaclassify.collection.context import without_class_folders
from metaclassify.collection.labels import NO, YES, LabelRule, Truth, read_answers, truth_of
from metaclassify.collection.vocabulary import Vocabulary, read_vocabulary
from metaclassify.encoders import Backbone
from metaclassify.errors import InputError, Problem, SettingsError, some_of
from metaclassify.featurizer import Featurizer, read_source
from metaclassify.neighbours.bank import Bank, bounded
from metaclassify.neighbours.copies import copy_groups
from metaclassify.neighbours.events import KINDS
from metaclassify.neighbours.photoset import PhotoSet
from metaclassify.neighbours.pool import Pool
from metaclassify.neighbours.protocols import pool_rows, uniform_hash
from metaclassify.progress import log
from metaclassify.semantics.binary import BinarySpace
from metaclassify.semantics.registry import SPACES
from metaclassify.semantics.space import SpaceSettings, TagSpace
from metaclassify.semantics.tagsets import TagSets
from metaclassify.training.settings import DataConfig, Settings
from metaclassify.training.splits import MAX_HELD_OUT, assign_splits

LEAST_PHOTOS = 6
LEAST_EXAMPLES = 3


@dataclass(frozen=True)
class Needs:
    """What a method asks of its data."""

    spaces: frozenset[str] = frozenset()
    """The tag spaces whose vectors it reads."""
    uses_tags: bool = False
    cross_validates: bool = False
    """Whether it can do without a validation part."""
    reads_names: bool = False
    """Whether it can do without labelled photos."""
    reads_blocks: bool = False
    """Whether it reads patch features, and the features of a second backbone."""
    backbone: Backbone | None = None
    """For a method that trains its own, what stands in until then."""


@dataclass(frozen=True)
class TrainingData:
    settings: Settings
    vocabulary: Vocabulary
    rule: LabelRule
    featurizer: Featurizer
    photos: list[Photo]
    photoset: PhotoSet
    storable_tags: TagSets
    """The photos' tags without the words that could betray a caption, a person or a place."""
    truth: Truth
    splits: np.ndarray
    groups: np.ndarray
    """A number for each photo, which it shares with its near copies."""
    bank_rows: np.ndarray
    bank: Bank
    external: Pool | None
    problems: list[Problem]

    def rows(self, *splits: str) -> np.ndarray:
        """In the order of their identities, so that the table's order changes nothing."""
        rows = _in_identity_order(np.isin(self.splits, splits), self.photoset)
        return rows[:MAX_HELD_OUT] if splits == ("val",) else rows

    def targets(self, rows: np.ndarray) -> np.ndarray:
        """The truth for a supervised loss, which has to take an unwritten keyword as a no."""
        return self.truth[rows].closed_world()

    def pool(self, split: str) -> Pool:
        hashes = uniform_hash(self.photoset.seeds, self.settings.seed)
        rows = pool_rows(self.settings.protocol, split, self.splits, hashes)
        if rows is None:
            return self.external or self.bank.pool
        rows = rows[np.argsort(self.photoset.seeds[rows], kind="stable")]
        return self.bank.pool.like(self.photoset.without_blocks().take(rows))

    def check_negatives(self) -> None:
        """A supervised loss would put a label that is never absent on every photo."""
        targets = self.targets(self.rows("train"))
        always = (targets == YES).any(axis=0) & ~(targets == NO).any(axis=0)
        if names := list(compress(self.vocabulary.names, always)):
            raise InputError(
                f"every training photo has {some_of(names)}; "
                "add photos without it, or use the default --arch, which needs no negatives"
            )

    def rare_labels(self, fate: str, unless_answered: bool = False) -> list[int]:
        """The labels with too few examples to learn from, each of which is named in a warning."""
        truth = self.truth[self.splits == "train"]
        counts = (truth.values == YES).sum(axis=0)
        is_taught = truth.by_answers.sum(axis=0) >= LEAST_EXAMPLES
        rare = np.flatnonzero((counts < LEAST_EXAMPLES) & ~(is_taught & unless_answered)).tolist()
        if rare:
            names = [f"{self.vocabulary.terms[label].name} ({counts[label]})" for label in rare]
            log.warning(
                "Labels with under %d training examples %s: %s",
                LEAST_EXAMPLES,
                fate,
                some_of(names),
            )
        return rare


def labels_to_learn(collection: Collection, config: DataConfig) -> tuple[Vocabulary, LabelRule]:
    """The vocabulary's terms, or else the labels of the table and of the answers."""
    if config.vocabulary is not None:
        vocabulary = config.vocabulary
        if not isinstance(vocabulary, Vocabulary):
            vocabulary = read_vocabulary(vocabulary)
        return vocabulary, config.label_rule(from_keywords=True)
    answered = AnswerStore(collection, config.answers).labels()
    if not collection.labels:
        raise InputError(
            f"{collection.source}: no photo has labels; add a labels column, "
            "or pass --vocabulary FILE to learn from the photos' keywords"
        )
    photos = collection.photos
    empty = sum(photo.labels == () and photo.absent is None for photo in photos)
    if not config.empty_labels and empty > len(photos) / 2 and not any(p.split for p in photos):
        raise InputError(
            f"{collection.source}: {empty:,} of {len(photos):,} labels cells are empty. "
            "Do they mean none or unknown? Say which with --empty-labels"
        )
    return Vocabulary.of([*collection.labels, *answered]), config.label_rule(from_keywords=False)


def training_data(
    collection: Collection,
    matrix: np.ndarray | None,
    backbone: Backbone | None,
    settings: Settings,
    config: DataConfig,
    needs: Needs,
) -> TrainingData:
    vocabulary, rule = labels_to_learn(collection, config)
    store = AnswerStore(collection, config.answers)
    collection = without_class_folders(collection, vocabulary.words())
    featurizer = Featurizer(
        backbone,
        hidden=frozenset(vocabulary.words() if rule.from_keywords else ()),
        neighbours_from=settings.neighbours_from,
    )
    photos, photoset, problems = featurizer.read(collection, matrix)
    _check_metadata(collection, photoset, settings, needs)

    answers = read_answers(store, photos, map(bytes.decode, photoset.ids))
    truth = truth_of(photos, vocabulary, rule, answers)
    groups = copy_groups(photoset)
    splits = assign_splits(
        photos,
        photoset,
        truth.closed_world(),
        groups,
        settings.seed,
        needs.cross_validates,
        settings.events,
    )
    _keep_answers_in_training(splits, photos, groups, truth)
    if not rule.from_keywords:
        vocabulary, truth = _without_test_only_labels(vocabulary, truth, splits)
    if not (needs.reads_names and (rule.from_keywords or truth.by_answers.any())):
        _check_enough(collection, truth.values[splits == "train"])

    seen = _in_identity_order(np.isin(splits, ("train", "unlabelled")), photoset)
    storable_tags = featurizer.storable_tags(photoset, photos)
    tags, space_settings = storable_tags.take(seen), config.space_settings(settings, backbone)
    spaces = {name: _fit_space(name, tags, space_settings) for name in sorted(needs.spaces)}
    featurizer = replace(featurizer, spaces=spaces)
    photoset = featurizer.with_vectors(photoset)

    bank_rows = seen[bounded(photoset.seeds[seen], truth[seen].closed_world(), settings.bank_size)]
    # Rare tags make the best neighbours, but the thesis searches only the τ commonest.
    is_literal = settings.recipe == "thesis"
    within = BinarySpace.fit("id", tags, space_settings).vocabulary if is_literal else None
    banked = featurizer.without_context(
        photoset.without_blocks().take(bank_rows), [photos[row] for row in bank_rows]
    )
    bank = Bank.of(banked, truth[bank_rows].closed_world(), within)
    external, more_problems = _external_pool(config, featurizer, bank)
    return TrainingData(
        settings=settings,
        vocabulary=vocabulary,
        rule=rule,
        featurizer=featurizer,
        photos=photos,
        photoset=photoset,
        storable_tags=storable_tags,
        truth=truth,
        splits=splits,
        groups=groups,
        bank_rows=bank_rows,
        bank=bank,
        external=external,
        problems=problems + more_problems,
    )


def _in_identity_order(chosen: np.ndarray, photos: PhotoSet) -> np.ndarray:
    rows = np.flatnonzero(chosen)
    return rows[np.argsort(photos.seeds[rows], kind="stable")]


def _keep_answers_in_training(
    splits: np.ndarray, photos: list[Photo], groups: np.ndarray, truth: Truth
) -> None:
    """An answer cost somebody's time, so none is held out unless the source's own split says so."""
    is_free = np.array([photo.split in (None, "unlabelled") for photo in photos])
    is_answered = np.isin(groups, groups[truth.by_answers.any(axis=1)])
    splits[is_free & is_answered & (splits != "unlabelled")] = "train"


def _without_test_only_labels(
    vocabulary: Vocabulary, truth: Truth, splits: np.ndarray
) -> tuple[Vocabulary, Truth]:
    """Not even the list of labels may depend on the test photos."""
    kept = ((truth.values == YES) | truth.by_answers)[splits != "test"].any(axis=0)
    if not kept.all():
        left_out = list(compress(vocabulary.names, ~kept))
        log.warning("Left out, as only test photos have them: %s", some_of(left_out))
    return Vocabulary(tuple(compress(vocabulary.terms, kept))), truth[:, kept]


def _external_pool(
    config: DataConfig, featurizer: Featurizer, bank: Bank
) -> tuple[Pool | None, list[Problem]]:
    if config.external is None:
        return None, []
    other = featurizer.featurize(*read_source(config.external, config.external_features))
    if other.photoset.features.shape[1] != bank.pool.photos.features.shape[1]:
        raise InputError("the external features have another width; compute both in one way")
    stored = featurizer.without_context(other.photoset.without_blocks(), other.photos)
    return bank.pool.like(stored.sample()), other.problems


def _check_enough(collection: Collection, truth: np.ndarray) -> None:
    positives = (truth == YES).any(axis=1).sum()
    if len(truth) < LEAST_PHOTOS or not positives:
        raise InputError(
            f"{collection.source}: {len(truth)} photos to train on, {positives} with a label; "
            f"label at least {LEAST_PHOTOS}, or annotate with --labels and no model"
        )


def _fit_space(name: str, tags: TagSets, settings: SpaceSettings) -> TagSpace:
    space = SPACES[name].fit(name, tags, settings)
    if tags.matrix.nnz and name != "text":  # A text tower knows every tag.
        log.info(
            "Tag coverage of %s: %.1f%% of the training tags.", name, 100 * space.coverage(tags)
        )
    return space


def _check_metadata(
    collection: Collection, photos: PhotoSet, settings: Settings, needs: Needs
) -> None:
    if photos.links is not None and not photos.links.matrix.nnz:
        columns = sorted({name for photo in collection.photos for name in photo.metadata or ()})
        raise SettingsError(
            f"{collection.source}: no photo has {settings.neighbours_from!r}; "
            f"choose from: {some_of([*KINDS, *columns], 20)}"
        )
    if needs.uses_tags and not photos.tags.matrix.nnz:
        log.warning("No photo has tags to go by, so the model learns from the pixels alone.")
