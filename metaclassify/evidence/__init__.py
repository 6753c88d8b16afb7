"""What the labels' names, the tags' records and the neighbours say about each label."""

from metaclassify.evidence.gather import CLUES, Evidence

__all__ = ["CLUES", "Evidence"]
