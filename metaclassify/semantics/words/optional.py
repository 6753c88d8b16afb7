"""gensim, which is installed apart because it has to be compiled."""

from importlib import import_module
from types import ModuleType

from metaclassify.errors import MissingDependencyError


def import_gensim(module: str) -> ModuleType:
    try:
        return import_module(f"gensim.{module}")
    except ImportError as error:
        raise MissingDependencyError(
            "these word vectors need gensim; in a clone of metaclassify, run bin/install-gensim"
        ) from error
