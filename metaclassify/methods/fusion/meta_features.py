"""What the meta-learner knows of each photo and label, beside the base learners' scores."""

from dataclasses import dataclass

import numpy as np

from metaclassify.methods.fusion.label_names import (
    LabelNames,
    NameLogits,
    NameScorer,
    gain_in_neighbours,
)
from metaclassify.methods.fusion.tag_statistics import TagStatistics, residuals
from metaclassify.neighbours.bank import Bank
from metaclassify.neighbours.photoset import PhotoSet
from metaclassify.neighbours.pool import Pool
from metaclassify.neighbours.ranking import Matches
from metaclassify.parallel import slices
from metaclassify.semantics.text import TextSpace
from metaclassify.training.settings import Settings

META_FEATURES = (
    "name",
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


@dataclass(frozen=True)
class MetaFeatures:
    settings: Settings
    bank: Bank
    space: TextSpace
    name_scorer: NameScorer
    names: LabelNames
    statistics: TagStatistics

    def __call__(
        self, photos: PhotoSet, name_logits: NameLogits, pool: Pool
    ) -> tuple[np.ndarray, Matches]:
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
            by_name = self._of_tags(some) | self._of_voters(*voters.part(part))
            by_name["name"] = name_logits.of_all[part]
            by_name["name in neighbours' pixels"] = gain_in_neighbours(
                self.name_scorer, name_logits.of_pixels[part], pool, matches.part(part)
            )
            for place, name in enumerate(META_FEATURES):
                stacked[part, :, place] = by_name[name]
        return stacked, matches

    def _of_tags(self, photos: PhotoSet) -> dict[str, np.ndarray]:
        likeness = self.space.cosines(photos.tags, self.names.for_tags)
        return self.statistics.meta_features(photos.tags, likeness) | {
            "name like a tag": photos.tags.best_of(likeness),
            "name inside a tag": self.names.inside_tags(photos.tags),
            "tags": np.log1p(photos.tags.sizes)[:, None],
        }

    def _of_voters(self, rows: np.ndarray, similarities: np.ndarray) -> dict[str, np.ndarray]:
        votes = residuals(self.bank.votes[rows], self.statistics.rates)
        return {
            "vote": Matches(rows, np.square(similarities)).mean_of(votes, shrinkage=0.03),
            "nearest voter": similarities[:, :1],
        }
