"""What training reads beside its source, and how it reads the source's labels."""

from dataclasses import dataclass, replace

from metaclassify.classifier.backbones import named_backbone
from metaclassify.classifier.describer import Matrix, Source
from metaclassify.classifier.settings import Settings, check_choice
from metaclassify.collection import Collection, ReadOptions
from metaclassify.collection.vocabulary import Vocabulary, label_by_keywords, read_vocabulary
from metaclassify.encoders import DEFAULT_BACKBONE, Backbone
from metaclassify.errors import InputError, SettingsError
from metaclassify.semantics.space import SpaceSettings
from metaclassify.storage import StrPath


@dataclass(frozen=True)
class Materials:
    """These may name the user's files, so none of them is saved in a model."""

    backbone: StrPath | None = None
    """A name, or a model file whose backbone to use."""
    features: Matrix | None = None
    text_encoder: str | None = None
    w2v: str | None = None
    wnet: str | None = None
    external: Source | None = None
    external_features: Matrix | None = None
    vocabulary: StrPath | Vocabulary | None = None
    only_with_term: bool = False
    train_on_added: bool = False
    empty_labels: str | None = None
    """``none`` or ``unknown``: what a table's empty labels cell means."""
    read_options: ReadOptions | None = None

    def chosen_backbone(self) -> Backbone | None:
        if self.features is not None:
            if self.backbone is not None:
                raise SettingsError("give a backbone or precomputed features, not both")
            return None
        return named_backbone(self.backbone)

    def space_settings(self, settings: Settings, backbone: Backbone | None) -> SpaceSettings:
        own = backbone.name if backbone and backbone.text_width else DEFAULT_BACKBONE
        return SpaceSettings(settings.tau, self.text_encoder or own, self.w2v, self.wnet)

    def labelled(self, collection: Collection) -> tuple[Collection, Vocabulary]:
        """The collection with its truth in place, and the labels to learn."""
        if self.vocabulary is None:
            collection = self._with_empty_cells_read(collection)
            return collection, Vocabulary.of(collection.labels)
        vocabulary = self.vocabulary
        if not isinstance(vocabulary, Vocabulary):
            vocabulary = read_vocabulary(vocabulary)
        return truth_in(
            collection, vocabulary, self.only_with_term, self.train_on_added
        ), vocabulary

    def _with_empty_cells_read(self, collection: Collection) -> Collection:
        check_choice("empty_labels", self.empty_labels or "none", ("none", "unknown"))
        photos = collection.photos
        if not collection.labels:
            raise InputError(
                f"{collection.source}: no photo has labels; add a labels column, "
                "or pass --vocabulary FILE to learn from the photos' keywords"
            )
        if self.empty_labels == "unknown":
            return without_empty_cells(collection)
        empty = sum(photo.labels == () for photo in photos)
        if not self.empty_labels and empty > len(photos) / 2 and not any(p.split for p in photos):
            raise InputError(
                f"{collection.source}: {empty:,} of {len(photos):,} labels cells are empty. "
                "Do they mean none or unknown? Say which with --empty-labels"
            )
        return collection


def without_empty_cells(collection: Collection) -> Collection:
    """Take a photo with no labels as one that nobody has looked at."""
    return collection.with_photos(replace(p, labels=p.labels or None) for p in collection.photos)


def truth_in(
    collection: Collection, vocabulary: Vocabulary, only_with_term: bool, added: bool = False
) -> Collection:
    """Labels from the terms among each photo's keywords, and in its labels cell if it has one."""
    merged = [replace(p, tags=p.tags + p.labels) if p.labels else p for p in collection.photos]
    found = label_by_keywords(collection.with_photos(merged), vocabulary, only_with_term, added)
    pairs = zip(collection.photos, found.photos, strict=True)
    return collection.with_photos(replace(photo, labels=new.labels) for photo, new in pairs)
