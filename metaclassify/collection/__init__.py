"""What the user has: photos with their tags, labels and splits, read from any kind of source."""

from metaclassify.collection.options import ReadOptions
from metaclassify.collection.photos import SPLITS, Collection, Photo
from metaclassify.collection.readers import Source, read_collection

__all__ = ["SPLITS", "Collection", "Photo", "ReadOptions", "Source", "read_collection"]
