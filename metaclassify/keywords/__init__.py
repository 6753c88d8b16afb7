"""Tags in photo files and in their sidecars: read, merge, undo."""

from metaclassify.keywords.read import Keywords
from metaclassify.keywords.siblings import Siblings
from metaclassify.storage.protected import PHOTO_SUFFIXES, RAW_SUFFIXES

__all__ = ["PHOTO_SUFFIXES", "RAW_SUFFIXES", "Keywords", "Siblings"]
