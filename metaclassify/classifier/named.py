"""Labels with no training: their names are compared with pixels, tags and neighbours."""

import os
from collections.abc import Callable, Iterable
from weakref import WeakKeyDictionary

import numpy as np
from scipy.special import expit

from metaclassify.classifier.annotator import Annotator
from metaclassify.classifier.backbones import named_backbone
from metaclassify.classifier.explanations import Scored
from metaclassify.collection.labels import LabelRule
from metaclassify.collection.vocabulary import Vocabulary, read_vocabulary
from metaclassify.errors import SettingsError
from metaclassify.features.geometry import unit
from metaclassify.featurizer import Featurizer
from metaclassify.methods.fusion.label_names import LabelNames, best_of_tags, general_vocabulary
from metaclassify.neighbours.photoset import PhotoSet
from metaclassify.neighbours.pool import Pool
from metaclassify.neighbours.ranking import Matches
from metaclassify.semantics.text import TextSpace
from metaclassify.storage import StrPath
from metaclassify.training.calibration import Calibration

# Chosen on validation photos, for two unlike sets of labels at once.
_NEIGHBOURS = 6
_NEIGHBOUR_WEIGHT = 0.1
_TAG_WEIGHT = 0.1
_SLOPE = 30.0
NAME_THRESHOLD = 0.45
_MAX_LOOKALIKES = 20_000

Adjustment = Callable[[PhotoSet, np.ndarray], np.ndarray]


def from_names(
    labels: Iterable[str] | StrPath | None = None, backbone: StrPath | None = None
) -> "NameClassifier":
    """A classifier for these names, a vocabulary file, or else the built-in one.

    ::

        metaclassify.from_names(["beach", "dog"]).predict("pier.jpg").labels
    """
    if labels is None:
        vocabulary = general_vocabulary()
    elif isinstance(labels, os.PathLike) or (isinstance(labels, str) and labels.endswith(".txt")):
        vocabulary = read_vocabulary(labels)
    else:
        vocabulary = Vocabulary.of(labels)
    if not vocabulary.terms:
        raise SettingsError("there are no labels to score; name some, as in beach,dog")
    encoder = named_backbone(backbone)
    if not encoder.text_width:
        raise SettingsError(f"{encoder.name} cannot compare pixels with names; use clip-b32")
    space = TextSpace.around(general_vocabulary().names, encoder)
    names = LabelNames.of(vocabulary, space, encoder)
    return NameClassifier(vocabulary, names, space, Featurizer(encoder))


class NameClassifier(Annotator):
    rule = LabelRule(from_keywords=True)

    def __init__(
        self, vocabulary: Vocabulary, names: LabelNames, space: TextSpace, featurizer: Featurizer
    ) -> None:
        self.vocabulary, self.names, self.space, self.featurizer = (
            vocabulary,
            names,
            space,
            featurizer,
        )
        ones = np.ones(len(vocabulary.terms))
        self.calibration = Calibration(_SLOPE * ones, 0 * ones, NAME_THRESHOLD * ones)
        self._adjustments: WeakKeyDictionary[Pool, Adjustment] = WeakKeyDictionary()

    def pool_for(self, photos: PhotoSet, pool: str | None) -> Pool:
        if pool not in (None, "source"):
            raise SettingsError("with no model there is no bank; leave out --pool")
        return Pool(photos.sample())

    def score(self, photos: PhotoSet, pool: Pool) -> Scored:
        matches = pool.nearest(photos, "id", _NEIGHBOURS)
        return Scored(self.probabilities(photos, pool, matches), matches)

    def probabilities(self, photos: PhotoSet, pool: Pool, matches: Matches) -> np.ndarray:
        if pool not in self._adjustments:
            self._adjustments[pool] = self._learn_from(pool.photos)
        own = self.names.in_pixels(photos.features)
        likeness = best_of_tags(photos.tags.matrix, self.names.in_tags(photos.tags, self.space))
        return self.calibration.probabilities(
            self._adjustments[pool](photos, own)
            + _NEIGHBOUR_WEIGHT * self.names.in_neighbours(own, pool.photos, matches)
            + _TAG_WEIGHT * np.square(np.maximum(likeness - 0.3, 0) / 0.7)
        )

    def _learn_from(self, pool: PhotoSet) -> Adjustment:
        """Regress the names' own verdicts on the pool's finer features.

        Photos that look alike then lend each other their scores, and single mistakes wash out.
        """
        count = min(len(pool), _MAX_LOOKALIKES)
        if "patch_mean" not in pool.blocks or count < 50:
            return lambda photos, own: own
        details = pool.blocks["patch_mean"][:count].astype(np.float32)
        centre, spread = details.mean(axis=0), details.std(axis=0) + 1e-6
        looks, fits = unit((details - centre) / spread), self.names.in_pixels(pool.features[:count])
        usual, deviation = fits.mean(axis=0), fits.std(axis=0) + 1e-6
        verdicts = expit(2 * ((fits - usual) / deviation - 1))
        penalty = (5 + count / 200) * np.eye(len(centre), dtype=np.float32)
        weights = np.linalg.solve(
            looks.T @ looks + penalty, looks.T @ (verdicts - verdicts.mean(axis=0))
        )
        weights *= deviation / ((looks @ weights).std(axis=0) + 1e-6)
        trust = 0.55 * count / (count + 200)

        def adjusted(photos: PhotoSet, own: np.ndarray) -> np.ndarray:
            lent = usual + unit((photos.blocks["patch_mean"] - centre) / spread) @ weights
            return np.asarray(own + trust * (lent - own))

        return adjusted
