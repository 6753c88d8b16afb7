"""The clues that ``fusion`` weighs, for each photo and label."""

from dataclasses import asdict, dataclass
from functools import cached_property

import numpy as np

from metaclassify.evidence.names import LabelNames, best_of_tags
from metaclassify.evidence.records import TagRecords
from metaclassify.neighbours.bank import Bank
from metaclassify.neighbours.photoset import PhotoSet
from metaclassify.neighbours.pool import Pool
from metaclassify.neighbours.ranking import Matches
from metaclassify.parallel import slices
from metaclassify.semantics.tagsets import State
from metaclassify.semantics.text import TextSpace

CLUES = (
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
_PAIRS_AT_ONCE = 2**17


@dataclass(frozen=True)
class Evidence:
    bank: Bank
    space: TextSpace
    names: LabelNames
    records: TagRecords

    def gather(self, photos: PhotoSet, pool: Pool, by: str, k: int) -> tuple[np.ndarray, Matches]:
        """(photos, labels, clues), and the pool's ``k`` nearest. Only the bank's labels vote."""
        if pool is self.bank.voters:
            found = pool.nearest(photos, by, max(k, VOTERS))
            matches, voters = found.part(k=k), found.part(k=VOTERS)
        else:
            matches, voters = (
                pool.nearest(photos, by, k),
                self.bank.voters.nearest(photos, by, VOTERS),
            )
        labels = self.bank.truth.shape[1]
        evidence = np.zeros((len(photos), labels, len(CLUES)), np.float32)
        for part in slices(len(photos), max(_PAIRS_AT_ONCE // labels, 1)):
            some = photos.take(np.arange(part.start, part.stop))
            clues = self._of_pixels(some, pool, matches.part(part)) | self._of_tags(some)
            clues |= self._votes(*voters.part(part))
            for place, name in enumerate(CLUES):
                evidence[part, :, place] = clues[name]
        return evidence, matches

    def _of_pixels(self, photos: PhotoSet, pool: Pool, matches: Matches) -> dict[str, np.ndarray]:
        own = self.names.in_pixels(photos.features)
        return {
            "name in pixels": own - self._usual_fit,
            "name in neighbours' pixels": self.names.in_neighbours(own, pool.photos, matches),
        }

    def _of_tags(self, photos: PhotoSet) -> dict[str, np.ndarray]:
        likeness = self.names.in_tags(photos.tags, self.space)
        return self.records.clues(photos.tags, likeness) | {
            "name like a tag": best_of_tags(photos.tags.matrix, likeness),
            "name inside a tag": self.names.inside_tags(photos.tags),
            "tags": np.log1p(photos.tags.sizes)[:, None],
        }

    def _votes(self, rows: np.ndarray, similarities: np.ndarray) -> dict[str, np.ndarray]:
        surprises = self.bank.votes[rows] - self.records.rates
        return {
            "vote": Matches(rows, np.square(similarities)).mean_of(surprises, doubt=0.03),
            "nearest voter": similarities[:, :1],
        }

    @cached_property
    def _usual_fit(self) -> np.ndarray:
        """Some names fit every photo better than others do."""
        return np.asarray(
            self.names.in_pixels(self.bank.voters.photos.features[:1024]).mean(axis=0)
        )

    def state(self) -> State:
        """The records' counts are left out, since they follow from the bank."""
        return {"names": asdict(self.names), "tag_weights": self.records.weights}

    @classmethod
    def from_state(cls, state: State, bank: Bank, space: TextSpace) -> "Evidence":
        records = TagRecords.of(bank.voters.photos.tags, bank.votes, state["tag_weights"])
        return cls(bank, space, LabelNames(**state["names"]), records)
