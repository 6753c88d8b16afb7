"""Word vectors for the tag spaces ``w2v``, ``wnet`` and ``synthwnet``, made once and cached."""

from metaclassify.semantics.words.files import export
from metaclassify.semantics.words.sources import stored, synthwnet, w2v, wnet
from metaclassify.semantics.words.vectors import WordVectors

__all__ = ["WordVectors", "export", "stored", "synthwnet", "w2v", "wnet"]
