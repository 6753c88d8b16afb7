"""The inputs of ``fusion``, and among them the meta-features of each photo and label."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from metaclassify.methods.fusion.label_names import LabelNames, best_of_tags
from metaclassify.methods.fusion.tag_statistics import TagStatistics, residuals
from metaclassify.models.inputs import ModelInputs
from metaclassify.neighbours.bank import Bank
from metaclassify.neighbours.photoset import PhotoSet
from metaclassify.neighbours.pool import Pool
from metaclassify.neighbours.ranking import Matches
from metaclassify.parallel import slices
from metaclassify.semantics.tagsets import State
from metaclassify.semantics.text import TextSpace
from metaclassify.training.settings import Settings

META_FEATURES = (
    "name in pixels",
    "name in neighbours' pixels",
    "name like a tag",
    "name inside a tag",
    "tags together",
    "tags in favour",
    "tags against",
    "vote",
    "nearest voter",
    "tags",
    "known tags",
    "label rate",
)
VOTERS = 12
_PAIRS_A_BATCH = 2**17


def base_inputs(photos: PhotoSet, settings: Settings) -> ModelInputs:
    """The base learners' inputs, which need no other photo."""
    # Between the sum and the mean: many tags say more than one, but not as many times more.
    damping = np.maximum(photos.tags.sizes, 1).astype(np.float32) ** -0.5
    tags = sparse.diags_array(damping) @ photos.vectors[settings.feed or "text"].astype(np.float32)
    own = {"features": photos.features, "tags": tags, **photos.blocks}
    return ModelInputs(own, photos.seeds, Matches.none(len(photos), 0).rows)


@dataclass(frozen=True)
class FusionInputs:
    settings: Settings
    bank: Bank
    space: TextSpace
    names: LabelNames
    statistics: TagStatistics
    renamed: Mapping[str, str] = field(default_factory=dict)
    """The inputs that the saved network knows by other names."""

    takes_neighbours = False

    def __call__(self, photos: PhotoSet, pool: Pool) -> tuple[ModelInputs, Matches]:
        inputs = base_inputs(photos, self.settings)
        meta_features, matches = self.meta_features(photos, pool)
        own = {**inputs.own, "meta_features": meta_features}
        return replace(inputs, own={self.renamed.get(k, k): x for k, x in own.items()}), matches

    def meta_features(self, photos: PhotoSet, pool: Pool) -> tuple[np.ndarray, Matches]:
        """(photos, labels, meta-features), and the pool's nearest. Only the bank's labels vote."""
        by, k, photos = self.settings.neighbours, self.settings.M, photos.without_blocks()
        if pool is self.bank.voters:
            found = pool.nearest(photos, by, max(k, VOTERS))
            matches, voters = found.part(k=k), found.part(k=VOTERS)
        else:
            matches = pool.nearest(photos, by, k)
            voters = self.bank.voters.nearest(photos, by, VOTERS)
        labels = self.bank.truth.shape[1]
        stacked = np.zeros((len(photos), labels, len(META_FEATURES)), np.float32)
        for part in slices(len(photos), max(_PAIRS_A_BATCH // labels, 1)):
            some = photos.take(np.arange(part.start, part.stop))
            by_name = self._of_pixels(some, pool, matches.part(part)) | self._of_tags(some)
            by_name |= self._of_voters(*voters.part(part))
            for place, name in enumerate(META_FEATURES):
                stacked[part, :, place] = by_name[name]
        return stacked, matches

    def _of_pixels(self, photos: PhotoSet, pool: Pool, matches: Matches) -> dict[str, np.ndarray]:
        own = self.names.in_pixels(photos.features)
        return {
            "name in pixels": own - self._usual_fit,
            "name in neighbours' pixels": self.names.in_neighbours(own, pool.photos, matches),
        }

    def _of_tags(self, photos: PhotoSet) -> dict[str, np.ndarray]:
        likeness = self.names.in_tags(photos.tags, self.space)
        return self.statistics.meta_features(photos.tags, likeness) | {
            "name like a tag": best_of_tags(photos.tags.matrix, likeness),
            "name inside a tag": self.names.inside_tags(photos.tags),
            "tags": np.log1p(photos.tags.sizes)[:, None],
        }

    def _of_voters(self, rows: np.ndarray, similarities: np.ndarray) -> dict[str, np.ndarray]:
        votes = residuals(self.bank.votes[rows], self.statistics.rates)
        return {
            "vote": Matches(rows, np.square(similarities)).mean_of(votes, shrinkage=0.03),
            "nearest voter": similarities[:, :1],
        }

    @cached_property
    def _usual_fit(self) -> np.ndarray:
        """Some names fit every photo better than others do."""
        sample = self.bank.voters.photos.features[:1024]
        return np.asarray(self.names.in_pixels(sample).mean(axis=0))

    def state(self) -> State:
        return {
            "names": asdict(self.names),
            "tags": self.statistics.state(),
            "renamed": dict(self.renamed),
        }

    @classmethod
    def from_state(
        cls, state: State, settings: Settings, space: TextSpace, bank: Bank
    ) -> "FusionInputs":
        names, statistics = LabelNames(**state["names"]), TagStatistics.from_state(state["tags"])
        return cls(settings, bank, space, names, statistics, state["renamed"])
