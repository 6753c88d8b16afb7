"""Score labels by their names alone, with no training."""

from metaclassify.zero_shot.scorer import ZeroShot
from metaclassify.zero_shot.words import general_vocabulary, without_terms

__all__ = ["ZeroShot", "general_vocabulary", "without_terms"]
