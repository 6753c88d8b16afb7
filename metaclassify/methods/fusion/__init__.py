"""The default method, which learns each label from whatever there is.

Complete labels go to a stack of base learners on pixels, tags, names and neighbours. The others
start from their names, which keywords and answers then correct through a linear model.
"""

from dataclasses import replace

from metaclassify.featurizer import Featurizer
from metaclassify.methods.fusion.inputs import FusionInputs
from metaclassify.methods.interface import Fitted, Method
from metaclassify.neighbours.bank import Bank
from metaclassify.semantics.tagsets import State
from metaclassify.training.data import Needs, TrainingData
from metaclassify.training.settings import Settings


class Fusion(Method):
    def resolved(self, settings: Settings) -> Settings:
        return replace(settings, feed=settings.feed or "text")

    def needs(self, settings: Settings) -> Needs:
        spaces = {"text", settings.feed or "text", *{settings.neighbours} - {"id"}}
        return Needs(
            frozenset(spaces),
            uses_tags=True,
            cross_validates=True,
            reads_names=True,
            reads_blocks=True,
        )

    def fit(self, data: TrainingData) -> Fitted:
        from metaclassify.methods.fusion.routing import routed

        first_half = routed(data)  # It imports Keras beside its own work.
        from metaclassify.methods.fusion.fit import fit_fusion

        return fit_fusion(first_half)

    def input_builder(
        self, state: State, settings: Settings, featurizer: Featurizer, bank: Bank
    ) -> FusionInputs:
        return FusionInputs.from_state(state, settings, featurizer.text_space, bank)
