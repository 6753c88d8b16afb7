"""The one place where photos become a model's inputs, in training, evaluation and annotation."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from metaclassify.classifier.settings import Settings
from metaclassify.evidence import Evidence
from metaclassify.models.inputs import ModelInputs
from metaclassify.neighbours.photoset import DETAILS, PhotoSet
from metaclassify.neighbours.pool import Pool
from metaclassify.neighbours.ranking import Matches
from metaclassify.semantics.space import Vectors


@dataclass(frozen=True)
class Wiring:
    settings: Settings
    evidence: Evidence | None = None

    def inputs(self, photos: PhotoSet, pool: Pool) -> tuple[ModelInputs, Matches]:
        settings, architecture = self.settings, self.settings.architecture
        inputs, matches = self.own_inputs(photos), Matches.none(len(photos), 0)
        if self.evidence is not None:
            evidence, matches = self.evidence.gather(photos, pool, settings.neighbours, settings.M)
            inputs = replace(inputs, own={**inputs.own, "evidence": evidence})
        elif architecture.neighbours:
            matches = pool.nearest(photos, settings.neighbours, settings.M)

        others: dict[str, Vectors] = {}
        if architecture.neighbours:
            others["neighbour_features"] = pool.photos.features
        if architecture.neighbour_tags:
            others["neighbour_tags"] = pool.photos.vectors[settings.feed_space]
        return replace(inputs, nearest=matches.rows, pool=others, m=settings.m), matches

    def own_inputs(self, photos: PhotoSet) -> ModelInputs:
        """Those that need no other photo."""
        architecture = self.settings.architecture
        own: dict[str, Vectors] = {"features": photos.features}
        if architecture.tags:
            own["tags"] = photos.vectors[self.settings.feed_space]
        if architecture.evidence:
            # Between the sum and the mean: many tags say more than one, but not as many times more.
            damping = np.maximum(photos.tags.sizes, 1).astype(np.float32) ** -0.5
            own["tags"] = sparse.diags_array(damping) @ own["tags"].astype(np.float32)
            if DETAILS in photos.vectors:
                own[DETAILS] = photos.vectors[DETAILS]
        return ModelInputs(own, photos.seeds, Matches.none(len(photos), 0).rows)
