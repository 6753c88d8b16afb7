"""The inputs of the ``fusion`` network."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace

import numpy as np
from scipy import sparse

from metaclassify.methods.fusion.format_1_names import Format1Names
from metaclassify.methods.fusion.label_names import LabelNames, NameLogits, NameScorer
from metaclassify.methods.fusion.linear import TagLift
from metaclassify.methods.fusion.meta_features import MetaFeatures
from metaclassify.methods.fusion.tag_statistics import TagStatistics
from metaclassify.models.inputs import ModelInputs
from metaclassify.neighbours.bank import Bank
from metaclassify.neighbours.photoset import PhotoSet
from metaclassify.neighbours.pool import Pool
from metaclassify.neighbours.ranking import Matches
from metaclassify.semantics.tagsets import State
from metaclassify.semantics.text import TextSpace
from metaclassify.training.settings import Settings
from metaclassify.zero_shot import ZeroShot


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
    name_scorer: NameScorer
    meta_features: MetaFeatures | None
    """For the stack, which a model has if some labels were complete."""
    lift: TagLift | None
    """For the linear model, which it has if some were not."""
    input_names: Mapping[str, str]
    """The inputs that the network takes, with the names that it knows them by."""

    def __call__(self, photos: PhotoSet, pool: Pool) -> tuple[ModelInputs, Matches]:
        inputs = base_inputs(photos, self.settings)
        name_logits = NameLogits.of(self.name_scorer, photos)
        own = dict(inputs.own)
        if "names" in self.input_names:
            own["names"] = name_logits.of_pixels[..., None]
        if self.meta_features is None:
            matches = pool.nearest(photos, self.settings.neighbours, self.settings.M)
        else:
            own["meta_features"], matches = self.meta_features(photos, name_logits, pool)
        if self.lift is not None:
            own["priors"] = np.dstack([name_logits.of_all, self.lift(photos.tags)])
        return replace(inputs, own={name: own[x] for x, name in self.input_names.items()}), matches

    def state(self) -> State:
        stack = self.meta_features
        return {
            "name_scorer": self.name_scorer.state(),
            "stack": stack and {"names": asdict(stack.names), "tags": stack.statistics.state()},
            "lift": self.lift and self.lift.state(),
            "input_names": dict(self.input_names),
        }

    @classmethod
    def from_state(
        cls, state: State, settings: Settings, space: TextSpace, bank: Bank
    ) -> FusionInputs:
        scorer, meta_features = name_scorer_from_state(state["name_scorer"]), None
        if stack := state["stack"]:
            names, tags = LabelNames(**stack["names"]), TagStatistics.from_state(stack["tags"])
            meta_features = MetaFeatures(settings, bank, space, scorer, names, tags)
        lift = state["lift"] and TagLift.from_state(state["lift"])
        return cls(settings, scorer, meta_features, lift, state["input_names"])


def name_scorer_from_state(state: State) -> NameScorer:
    return Format1Names(**state) if "backdrop" in state else ZeroShot.from_state(state)
