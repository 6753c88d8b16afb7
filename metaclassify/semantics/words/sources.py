"""Where each kind of vector comes from, and what identifies it in the cache."""

import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path

from metaclassify.errors import InputError, MissingDependencyError
from metaclassify.progress import log
from metaclassify.semantics.words import store
from metaclassify.semantics.words.files import read_vectors
from metaclassify.semantics.words.imputation import Imputed, train_imputer
from metaclassify.semantics.words.optional import import_gensim
from metaclassify.semantics.words.skipgram import sentences_of, train_skipgram
from metaclassify.semantics.words.vectors import StoredVectors, WordVectors

_VERSION = 1  # Raise it when a way of making vectors changes, so that they are made anew.
_DOWNLOADER_FAMILIES = ("conceptnet-", "fasttext-", "glove-", "word2vec-")


def stored(key: str) -> WordVectors | None:
    """The vectors with this key, if the cache on this machine holds them."""
    entry = store.load(key)
    if entry is None:
        return None
    if "vectors" in entry.arrays:
        return StoredVectors(entry)
    w2v, wnet = stored(entry.notes["w2v"]), stored(entry.notes["wnet"])
    return Imputed(entry, w2v, wnet) if w2v and wnet else None


def w2v(source: str | None, tag_sets: Sequence[Sequence[str]] = ()) -> WordVectors:
    """Vectors from a file or a gensim downloader name; with ``None``, trained on ``tag_sets``."""
    if source is None:
        return _trained(sentences_of(tag_sets))
    if source.startswith(_DOWNLOADER_FAMILIES) and _is_bare_name(source):
        return StoredVectors(
            store.made_once([_VERSION, "download", source], lambda: _download(source))
        )
    return _from_file(Path(source))


def wnet(source: str | None = None) -> WordVectors:
    """Vectors from a file such as Saedi's ``wn2vec.txt``; with ``None``, built from WordNet."""
    if source is not None:
        return _from_file(Path(source))
    return StoredVectors(store.made_once([_VERSION, "wordnet"], _embed_wordnet))


def synthwnet(w2v: WordVectors, wnet: WordVectors) -> WordVectors:
    """``wnet``, with the words that only ``w2v`` knows imputed by a network."""
    recipe = [_VERSION, "imputed", w2v.key, wnet.key]
    return Imputed(store.made_once(recipe, lambda: train_imputer(w2v, wnet)), w2v, wnet)


def _trained(sentences: list[list[str]]) -> WordVectors:
    def train() -> str:
        log.info(f"Training word vectors on the tags of {len(sentences):,} photos")
        return StoredVectors.save(*train_skipgram(sentences))

    return StoredVectors(store.made_once([_VERSION, "skipgram", sentences], train))


def _from_file(path: Path) -> WordVectors:
    try:
        status = path.stat()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; give a file of word vectors") from error
    recipe = [_VERSION, "file", str(path.resolve()), status.st_size, status.st_mtime_ns]
    return StoredVectors(store.made_once(recipe, lambda: _import(path)))


def _import(path: Path) -> str:
    log.info(f"Reading {path} into the cache, once")
    return StoredVectors.save(*read_vectors(path))


def _is_bare_name(source: str) -> bool:
    """A mistyped file name must not start a download."""
    path = Path(source)
    return path.name == source and not path.suffix and not path.is_file()


def _download(name: str) -> str:
    downloader = import_gensim("downloader")
    path = Path(downloader.BASE_DIR, name, f"{name}.gz")
    if not path.exists():  # gensim would go online even for a file that it has.
        log.info(f"Downloading {name}")
        try:
            with redirect_stdout(sys.stderr):  # Its progress bar is no result.
                path = Path(downloader.load(name, return_path=True))
        except Exception as error:  # It raises plain Exception too.
            raise MissingDependencyError(
                f"{name}: gensim cannot download it ({error}); check the name and the network, "
                f"or put the file at {path}"
            ) from error
    return _import(path)


def _embed_wordnet() -> str:
    from metaclassify.semantics.words.katz import embed_graph
    from metaclassify.semantics.words.wordnet import read_database, word_graph

    words, links = word_graph(read_database())
    log.info(f"Building vectors for WordNet's {len(words):,} words, once")
    return StoredVectors.save(words, embed_graph(links))
