"""A controlled vocabulary: the terms that can become labels."""

from metaclassify.collection.vocabulary.read import read_vocabulary
from metaclassify.collection.vocabulary.terms import Term, Vocabulary

__all__ = ["Term", "Vocabulary", "read_vocabulary"]
