"""NLTK's WordNet as a graph of words.

NLTK finds the files, plain or zipped. They are parsed here, as ``wndb(5)`` lays them out, because
NLTK's reader takes eight times as long and has no public way to list every relation.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from zipfile import BadZipFile

import numpy as np
from scipy import sparse

from metaclassify.errors import InputError, MissingDependencyError

_FILES = {"n": "data.noun", "v": "data.verb", "a": "data.adj", "r": "data.adv"}
_ADJECTIVE_MARKER = re.compile(r"\((a|p|ip)\)$")


@dataclass(frozen=True, slots=True)
class _Synset:
    words: list[str]
    pointers: list[tuple[str, int, int]]
    """The target synset, and which word of each is meant, counting from 1; 0 means all."""


def read_database() -> dict[str, bytes]:
    """The data file of each part of speech."""
    import nltk.data

    database = {}
    for part, name in _FILES.items():
        try:
            with nltk.data.find(f"corpora/wordnet/{name}").open() as file:
                database[part] = file.read()
        except LookupError as error:
            if "writable by other accounts" in str(error):
                raise InputError(
                    "NLTK refuses its WordNet, which other accounts can write to; "
                    "run `chmod -R go-w` on NLTK's data folder"
                ) from error
            raise MissingDependencyError(
                "WordNet is not among NLTK's data; run `python -m nltk.downloader wordnet`, "
                "or set NLTK_DATA to a folder that holds corpora/wordnet"
            ) from error
        except (OSError, ValueError, BadZipFile) as error:
            raise InputError(f"WordNet's {name}: cannot be read ({error}); copy it anew") from error
    return database


def word_graph(database: dict[str, bytes]) -> tuple[list[str], sparse.csr_array]:
    """The lower-case words, and a symmetric 0/1 matrix that links synonyms and related words."""
    try:
        synsets = dict(_parse(database))
        words = sorted({word for synset in synsets.values() for word in synset.words})
        rows = {word: row for row, word in enumerate(words)}
        ends = np.fromiter((rows[word] for pair in _links(synsets) for word in pair), np.int32)
    except (ValueError, LookupError) as error:
        raise InputError(
            "NLTK's WordNet is damaged; run `python -m nltk.downloader --force wordnet`"
        ) from error
    sources, targets = ends.reshape(-1, 2).T
    links = sparse.csr_array((sources != targets, (sources, targets)), shape=(len(words),) * 2)
    return words, (links + links.T).astype(np.float32)


def _parse(database: dict[str, bytes]) -> Iterator[tuple[str, _Synset]]:
    for part, content in database.items():
        for line in content.decode().splitlines():
            if line[:1].isdigit():  # The licence's lines are indented.
                fields = line.partition("|")[0].split()
                yield part + fields[0], _synset(fields)


def _synset(fields: list[str]) -> _Synset:
    words_end = 4 + 2 * int(fields[3], 16)
    words = [_ADJECTIVE_MARKER.sub("", word).lower() for word in fields[4:words_end:2]]
    pointers = []
    for start in range(words_end + 1, words_end + 1 + 4 * int(fields[words_end]), 4):
        _, offset, part, ends = fields[start : start + 4]
        part = "a" if part == "s" else part  # Satellite adjectives lie among the others.
        pointers.append((part + offset, int(ends[:2], 16), int(ends[2:], 16)))
    return _Synset(words, pointers)


def _links(synsets: dict[str, _Synset]) -> Iterator[tuple[str, str]]:
    for synset in synsets.values():
        yield from product(synset.words, repeat=2)
        for target, own_word, other_word in synset.pointers:
            others = synsets[target].words
            if own_word:
                yield synset.words[own_word - 1], others[other_word - 1]
            else:
                yield from product(synset.words, others)
