"""Files on disk: the package's folders, text in, and writes that are whole or absent."""

from metaclassify.storage.atomic import StrPath, atomic_path, check_writable, write_atomically
from metaclassify.storage.folders import cache_folder, shipped_file, sole_maker
from metaclassify.storage.outputs import Output
from metaclassify.storage.text import read_text

__all__ = [
    "Output",
    "StrPath",
    "atomic_path",
    "cache_folder",
    "check_writable",
    "read_text",
    "shipped_file",
    "sole_maker",
    "write_atomically",
]
