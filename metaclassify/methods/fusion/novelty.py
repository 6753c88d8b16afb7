"""Open-set recognition, for a model that has never seen a photo without a label.

Trained on dogs and flowers alone, a model takes whatever is no dog for a flower. So a photo that
is further from each label's centroid than that label's own photos are has all its logits lowered.
"""

import numpy as np

from metaclassify.collection.labels import YES
from metaclassify.features.geometry import unit

_FEW_UNLABELLED = 0.1
_OUTLYING_SHARE = 0.03
_LOGITS_A_DEVIATION = 10.0


def is_closed_set(truth: np.ndarray) -> bool:
    return bool((truth == YES).any(axis=1).mean() > 1 - _FEW_UNLABELLED)


def familiarity(features: np.ndarray, truth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A dense layer on unit features, which is below zero for each label that a photo is unlike."""
    directions, kernel, bias = unit(features), [], []
    for is_example in (truth == YES).T:
        if len(examples := directions[is_example]) > 1:
            total = examples.sum(axis=0)
            cosines = np.einsum("ij,ij->i", examples, unit(total - examples))  # Leave one out.
            gain = _LOGITS_A_DEVIATION / (cosines.std() + 0.01)
            kernel.append(gain * unit(total))
            bias.append(-gain * np.quantile(cosines, _OUTLYING_SHARE))
    if not kernel:
        return np.zeros((features.shape[1], 1)), np.zeros(1)
    return np.transpose(kernel), np.array(bias)
