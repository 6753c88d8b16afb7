"""The log-odds that a photo shows a label, from the label's name, the pixels and the tags."""

from dataclasses import asdict, dataclass, replace
from functools import cached_property

import numpy as np

from metaclassify.collection.vocabulary import Vocabulary
from metaclassify.encoders import DEFAULT_BACKBONE, Backbone, find_backbone
from metaclassify.features.geometry import unit
from metaclassify.neighbours.photoset import PhotoSet
from metaclassify.parallel import slices
from metaclassify.semantics.language import ENGLISH, language_of_names, language_of_tags
from metaclassify.semantics.subjects import everyday_subjects
from metaclassify.semantics.tagsets import State, TagSets
from metaclassify.semantics.text import TextSpace
from metaclassify.zero_shot.concepts import Concepts
from metaclassify.zero_shot.smoothing import Smoother

_BATCH_SIZE = 512
_PAIRS_A_BATCH = 2**18
_PATCHES = "patch_mean"
_FEWEST_TO_ADAPT = 20
# These keep exponentials within float32.
_MAX_EXPONENT = 20
_TINY = 1e-30


@dataclass(frozen=True)
class Coefficients:
    """Chosen on validation photos of two unlike collections. A model file keeps its own."""

    vagueness: float = 0.55
    """Vague words fit every photo a little, and lose this much of their match for it."""
    least_vagueness: float = -1.5
    """Being more unusual than this earns a word nothing."""
    vocabulary_weight: float = 200
    """All labels together count as this many subjects, as most of a long list is in no photo."""
    max_label_weight: float = 3
    """No label counts as more subjects than this."""
    sharpness: float = 1.5
    """Log-odds for each standard deviation of a match."""
    pooling: float = 2.5
    """How much the best of a label's narrower words outweighs the others."""
    own_match: float = 0.3
    intercept: float = 1.15
    setting: float = 1.6
    tag: float = 5.0
    unrelated_tag: float = 0.15
    """The cosine up to which a tag says nothing about a label."""
    rivalry: float = 0.8
    rivalry_sharpness: float = 3.0

    # What a source's photos teach.
    half_trust: int = 100
    """The number of photos at which a source has half of its full influence."""
    hubness: float = 0.8
    """A word that fits all of a source's photos a little loses this part of that match."""
    similar_photos: float = 0.85
    own_deviation: float = 0.3
    theme: float = 11.0
    """Log-odds for each part of the source that gets a label, past the usual part."""
    max_theme: float = 4.0
    usual_subject_share: float = 0.12
    usual_setting_share: float = 0.6


@dataclass(frozen=True)
class ZeroShot:
    """Scores labels with no training. A logit above 0 is more likely right than wrong."""

    concepts: Concepts
    tag_space: TextSpace
    sees_pixels: bool
    coefficients: Coefficients
    offsets: np.ndarray
    """What is added to each concept's match."""
    intercepts: np.ndarray
    """What is added to each label's logit."""
    smoother: Smoother | None = None
    trust: float = 0.0
    """From 0 to 1, how much the smoother counts."""

    @classmethod
    def of(cls, vocabulary: Vocabulary, backbone: Backbone | None) -> ZeroShot:
        """With no backbone, or one that has no text tower, only tags are read."""
        encoder = backbone if backbone and backbone.text_width else find_backbone(DEFAULT_BACKBONE)
        sees_pixels = encoder is backbone
        k = Coefficients() if sees_pixels else Coefficients(intercept=-4.0, setting=1.0, tag=7.0)
        language = language_of_names(vocabulary.names, encoder)
        concepts = Concepts.of(vocabulary, encoder, language)
        label_weight = min(k.max_label_weight, k.vocabulary_weight / len(vocabulary.terms))
        offsets = -k.vagueness * np.maximum(concepts.vagueness, k.least_vagueness)
        offsets[concepts.labels] += np.log(label_weight) / k.sharpness
        intercepts = (k.intercept + k.setting * concepts.is_setting).astype(np.float32)
        centre = TextSpace.around(everyday_subjects().names, encoder).centre
        tag_space = TextSpace(encoder, centre, language)
        return cls(concepts, tag_space, sees_pixels, k, offsets, intercepts)

    def logits(self, photos: PhotoSet, pixel_logits: np.ndarray | None = None) -> np.ndarray:
        """(photos, labels) log-odds. Each row depends on its own photo alone."""
        logits = self.pixel_logits(photos.features) if pixel_logits is None else pixel_logits.copy()
        if self.smoother is not None:
            k, usual = self.coefficients, self.smoother.deviations(photos.blocks[_PATCHES])
            own = logits - self.smoother.means
            logits += self.trust * (k.similar_photos * usual - k.own_deviation * own)
        return self._after_rivalry(logits + self._from_tags(photos.tags))

    def adapted_to(self, photos: PhotoSet, with_pixels: bool = True) -> ZeroShot:
        """A scorer that has learned from these photos, whose labels it does not know."""
        adapted = self._adapted_to_tags(photos.tags)
        if not (self.sees_pixels and with_pixels) or len(photos) < _FEWEST_TO_ADAPT:
            return adapted
        return adapted._adapted_to_pixels(photos)

    def _adapted_to_tags(self, tags: TagSets) -> ZeroShot:
        """Read tags in their own language; a few that look English are in that of the names."""
        space = self.tag_space
        language = language_of_tags(tags, space.encoder)
        if language == ENGLISH and len(tags.hashes) < _FEWEST_TO_ADAPT:
            return self
        return replace(self, tag_space=TextSpace(space.encoder, space.centre, language))

    def _adapted_to_pixels(self, photos: PhotoSet) -> ZeroShot:
        k = self.coefficients
        trust = len(photos) / (len(photos) + k.half_trust)
        offsets = self.offsets - trust * k.hubness * self._hubness(photos.features)
        adapted = replace(self, offsets=offsets, intercepts=self.intercepts + self._themes(photos))
        if _PATCHES not in photos.blocks:
            return adapted
        smoother = Smoother.fit(photos.blocks[_PATCHES], adapted.pixel_logits(photos.features))
        return replace(adapted, smoother=smoother, trust=trust)

    def _hubness(self, features: np.ndarray) -> np.ndarray:
        """Each concept's mean match. Past one deviation it is no quirk: the photos show it."""
        parts = slices(len(features), _BATCH_SIZE)
        total = sum(self.concepts.matches(features[part]).sum(axis=0) for part in parts)
        return np.asarray(np.clip(total / len(features), -1, 1))

    def _themes(self, photos: PhotoSet) -> np.ndarray:
        """A label that an unusual share of the photos clearly show is likelier in the others."""
        k = self.coefficients
        shares = (self._after_rivalry(self.pixel_logits(photos.features)) > 0).mean(axis=0)
        usual = np.interp(
            self.concepts.is_setting, (0, 1), (k.usual_subject_share, k.usual_setting_share)
        )
        return np.clip(k.theme * (shares - usual), 0, k.max_theme).astype(np.float32)

    def pixel_logits(self, features: np.ndarray) -> np.ndarray:
        """How far each label, or a narrower word, stands out from all that the photo matches."""
        logits = np.tile(self.intercepts, (len(features), 1))
        if not self.sees_pixels:
            return logits
        k, concepts = self.coefficients, self.concepts
        for part in slices(len(features), _BATCH_SIZE):
            matches = concepts.matches(features[part])
            weighed = np.minimum(matches + self.offsets, _MAX_EXPONENT)
            # A smooth maximum, in which several unsure tulips add up to a sure flower.
            pooled = np.log(np.exp(k.pooling * weighed) @ concepts.implies + _TINY) / k.pooling
            everything = np.log(np.exp(k.sharpness * weighed).sum(axis=1, keepdims=True))
            logits[part] += k.sharpness * pooled - everything
            logits[part] += k.own_match * matches[:, concepts.labels]
        return logits

    def _after_rivalry(self, logits: np.ndarray) -> np.ndarray:
        """Lower each label that has a rival which is likely, and likelier than the label."""
        k = self.coefficients
        for part in slices(len(logits), _BATCH_SIZE):
            strength = np.exp(k.rivalry_sharpness * np.minimum(logits[part], _MAX_EXPONENT))
            ratio = strength @ self.concepts.rivals / (strength + 1)
            logits[part] -= k.rivalry * np.log1p(ratio)
        return logits

    def _from_tags(self, tags: TagSets) -> np.ndarray:
        k = self.coefficients
        logits = np.zeros((len(tags), len(self.intercepts)), np.float32)
        for part in slices(len(tags), max(_PAIRS_A_BATCH // logits.shape[1], _BATCH_SIZE)):
            some = tags.take(part)
            best = some.best_of(self.tag_space.cosines(some, self._tag_directions))
            logits[part] = k.tag * np.maximum(best - k.unrelated_tag, 0)
        return logits

    @cached_property
    def _tag_directions(self) -> np.ndarray:
        """(labels, width): each label with its narrower words, less what all captions share."""
        concepts, common = self.concepts, unit(self.tag_space.centre)
        narrower = unit(concepts.implies.T @ concepts.directions)
        directions = concepts.directions[concepts.labels] + narrower
        return unit(directions - np.outer(directions @ common, common))

    def state(self) -> State:
        return {
            "concepts": self.concepts.state(),
            "tag_space": self.tag_space.state(),
            "sees_pixels": self.sees_pixels,
            "coefficients": asdict(self.coefficients),
            "offsets": self.offsets,
            "intercepts": self.intercepts,
            "smoother": self.smoother and asdict(self.smoother),
            "trust": self.trust,
        }

    @classmethod
    def from_state(cls, state: State) -> ZeroShot:
        restored: State = {
            "concepts": Concepts.from_state(state["concepts"]),
            "tag_space": TextSpace.from_state(state["tag_space"]),
            "coefficients": Coefficients(**state["coefficients"]),
            "smoother": state["smoother"] and Smoother(**state["smoother"]),
        }
        return cls(**state | restored)
