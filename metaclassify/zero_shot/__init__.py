"""Score labels by their names alone, with no training."""

from metaclassify.semantics.subjects import general_vocabulary
from metaclassify.zero_shot.exclusion import without_terms
from metaclassify.zero_shot.scorer import ZeroShot

__all__ = ["ZeroShot", "general_vocabulary", "without_terms"]
