"""When and where each photo was taken, where it is filed, and what is written about it."""

from metaclassify.collection.context.columns import with_column_context
from metaclassify.collection.context.fields import is_context_column
from metaclassify.collection.context.folders import with_folders, without_class_folders
from metaclassify.collection.context.sidecars import with_json_sidecars
from metaclassify.collection.context.words import input_words, storable_words
from metaclassify.collection.options import ReadOptions
from metaclassify.collection.photos import Collection

__all__ = [
    "input_words",
    "is_context_column",
    "storable_words",
    "with_context",
    "without_class_folders",
]


def with_context(collection: Collection, options: ReadOptions) -> Collection:
    """Add what lies around the photos. Their own metadata was read with their keywords."""
    if options.needs_files:
        collection = with_json_sidecars(collection)
    return with_folders(with_column_context(collection))
