"""The log-odds that a photo shows a label, from the label's name, the pixels and the tags."""

from dataclasses import asdict, dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import expit, softmax

from metaclassify.collection.vocabulary import Vocabulary
from metaclassify.encoders import DEFAULT_BACKBONE, Backbone, find_backbone
from metaclassify.features.geometry import unit
from metaclassify.neighbours.photoset import PhotoSet
from metaclassify.parallel import slices
from metaclassify.semantics.tagsets import State, TagSets
from metaclassify.semantics.text import TextSpace
from metaclassify.zero_shot.concepts import Concepts
from metaclassify.zero_shot.smoothing import Smoother
from metaclassify.zero_shot.words import everyday_subjects

_BATCH_SIZE = 512
_PATCHES = "patch_mean"
_FEWEST_TO_ADAPT = 20


@dataclass(frozen=True)
class Coefficients:
    """Chosen on validation photos of two unlike collections. A model file keeps its own."""

    sharpness: float = 1.5
    """The softmax's gain on the matches."""
    vagueness: float = 0.4
    """Vague words fit every photo a little, and lose this much for it."""
    vocabulary_weight: float = 200
    """All labels together count as this many subjects: most of a long list is in no photo."""
    max_label_weight: float = 3
    intercept: float = 1.5
    setting: float = 1.7
    breadth: float = 0.15
    """Many narrower words add up to something on any photo, which this takes off again."""
    rivalry: float = 0.2
    rivalry_sharpness: float = 2.5
    all_tags: float = 1.5
    best_tag: float = 4.0
    unrelated_tag: float = 0.15
    """The cosine up to which a tag says nothing about a label."""
    intercept_without_pixels: float = -3.5
    hubness: float = 0.7
    """A word that fits all of a source's photos a little loses this share of that match."""
    similar_photos: float = 0.85
    own_deviation: float = 0.3
    theme: float = 5.0
    common: tuple[float, float] = (0.2, 0.5)
    half_trust: int = 100
    """The number of photos at which a source has half of its full influence."""


@dataclass(frozen=True)
class ZeroShot:
    """Scores labels with no training. A logit above 0 is more likely right than wrong."""

    concepts: Concepts
    tag_space: TextSpace
    sees_pixels: bool
    coefficients: Coefficients
    priors: np.ndarray
    """Each concept's log weight in the softmax."""
    intercepts: np.ndarray
    """One for each label."""
    smoother: Smoother | None = None
    trust: float = 0.0
    """From 0 to 1, how much the smoother counts."""

    @classmethod
    def of(cls, vocabulary: Vocabulary, backbone: Backbone | None) -> "ZeroShot":
        """With no backbone, or one that has no text tower, only tags are read."""
        encoder = backbone if backbone and backbone.text_width else find_backbone(DEFAULT_BACKBONE)
        sees_pixels, k = encoder is backbone, Coefficients()
        concepts = Concepts.of(vocabulary, encoder)
        priors = -k.vagueness * concepts.vagueness
        label_weight = min(k.max_label_weight, k.vocabulary_weight / len(vocabulary.terms))
        priors[concepts.labels] += np.log(label_weight)
        breadth = np.log1p(concepts.implies[concepts.subjects].sum(axis=0))
        intercepts = k.intercept + k.setting * concepts.is_setting - k.breadth * breadth
        if not sees_pixels:
            intercepts[:] = k.intercept_without_pixels
        tag_space = TextSpace.around(everyday_subjects().names, encoder)
        return cls(concepts, tag_space, sees_pixels, k, priors, intercepts.astype(np.float32))

    def logits(self, photos: PhotoSet) -> np.ndarray:
        """(photos, labels) log-odds. Each row depends on its own photo alone."""
        logits = self._from_pixels(photos.features)
        if self.smoother is not None:
            k, usual = self.coefficients, self.smoother.deviations(photos.blocks[_PATCHES])
            own = logits - self.smoother.means
            logits += self.trust * (k.similar_photos * usual - k.own_deviation * own)
        return np.asarray(logits + self._from_tags(photos.tags))

    def adapted_to(self, photos: PhotoSet) -> "ZeroShot":
        """A scorer that has learned from these photos, whose labels it does not know."""
        if not self.sees_pixels or len(photos) < _FEWEST_TO_ADAPT:
            return self
        k = self.coefficients
        trust = len(photos) / (len(photos) + k.half_trust)
        parts = [photos.features[part] for part in slices(len(photos), _BATCH_SIZE)]
        usual = sum(self.concepts.matches(x).sum(axis=0) for x in parts) / len(photos)
        # A match past one deviation is no quirk of the word: the photos really show it.
        priors = self.priors - trust * k.hubness * np.clip(usual, -1, 1)
        # What most of the photos show is more likely in the others too.
        prevalence = expit(self._from_pixels(photos.features)).mean(axis=0)
        common = np.maximum(prevalence - np.interp(self.concepts.is_setting, (0, 1), k.common), 0)
        intercepts = self.intercepts + np.float32(trust * k.theme * common)
        adapted = replace(self, priors=priors, intercepts=intercepts)
        if _PATCHES not in photos.blocks:
            return adapted
        smoother = Smoother.fit(photos.blocks[_PATCHES], adapted._from_pixels(photos.features))
        return replace(adapted, smoother=smoother, trust=trust)

    def _from_pixels(self, features: np.ndarray) -> np.ndarray:
        logits = np.tile(self.intercepts, (len(features), 1))
        if not self.sees_pixels:
            return logits
        k, concepts = self.coefficients, self.concepts
        for part in slices(len(features), _BATCH_SIZE):
            matches = concepts.matches(features[part])
            # A label's share includes its narrower words': unsure tulips add up to a sure flower.
            share = softmax(k.sharpness * matches + self.priors, axis=1) @ concepts.implies
            logits[part] += np.log(share + 1e-12) - np.log(1.01 - share)
            strength = softmax(k.rivalry_sharpness * matches[:, concepts.labels], axis=1) + 1e-12
            own = strength @ concepts.implies[concepts.labels]
            logits[part] -= k.rivalry * np.log1p(strength @ concepts.rivals / own)
        return logits

    def _from_tags(self, tags: TagSets) -> np.ndarray:
        k = self.coefficients
        logits = np.zeros((len(tags), len(self.intercepts)), np.float32)
        vectors = self.tag_space.tag_vectors(tags)
        tagged = np.flatnonzero(tags.sizes)
        for part in slices(len(tagged), _BATCH_SIZE):
            matrix = tags.matrix[tagged[part]]
            each, starts = vectors[matrix.indices].astype(np.float32), matrix.indptr[:-1]
            together = unit(np.add.reduceat(each, starts)) @ self._tag_directions
            best = np.maximum.reduceat(each @ self._tag_directions, starts)
            telling = np.maximum(best - k.unrelated_tag, 0)
            logits[tagged[part]] = k.all_tags * together + k.best_tag * telling
        return logits

    @cached_property
    def _tag_directions(self) -> np.ndarray:
        """(width, labels): each label with its narrower words, less what all captions share."""
        concepts, common = self.concepts, unit(self.tag_space.centre)
        narrower = unit(concepts.implies.T @ concepts.directions)
        directions = concepts.directions[concepts.labels] + narrower
        return unit(directions - np.outer(directions @ common, common)).T

    def state(self) -> State:
        return {
            "concepts": self.concepts.state(),
            "tag_space": self.tag_space.state(),
            "sees_pixels": self.sees_pixels,
            "coefficients": asdict(self.coefficients),
            "priors": self.priors,
            "intercepts": self.intercepts,
            "smoother": self.smoother and asdict(self.smoother),
            "trust": self.trust,
        }

    @classmethod
    def from_state(cls, state: State) -> "ZeroShot":
        restored: State = {
            "concepts": Concepts.from_state(state["concepts"]),
            "tag_space": TextSpace.from_state(state["tag_space"]),
            "coefficients": Coefficients(**state["coefficients"]),
            "smoother": state["smoother"] and Smoother(**state["smoother"]),
        }
        return cls(**state | restored)
