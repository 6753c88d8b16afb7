"""Files of word vectors: word2vec, GloVe and fastText in, word2vec text out."""

import gzip
import lzma
import re
import struct
import zlib
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import BinaryIO, cast

import numpy as np

from metaclassify.errors import InputError
from metaclassify.parallel import batched
from metaclassify.progress import progress
from metaclassify.semantics.words.optional import import_gensim
from metaclassify.semantics.words.vectors import WordVectors
from metaclassify.storage import Output, StrPath

_FASTTEXT_MAGIC = (793712314).to_bytes(4, "little")
_HEADER = re.compile(rb"(\d+)[ \t]+(\d+)[ \t\r]*\n")
_CONTROL_BYTE = re.compile(rb"[\x00-\x08\x0e-\x1f]")
# How gensim and the decompressors meet a damaged file, or a kind of model that they do not read.
_UNREADABLE = (
    *(OSError, ValueError, EOFError, AssertionError, NotImplementedError),
    *(struct.error, zlib.error, lzma.LZMAError),
)
_SAMPLE_BYTES = 2**18
_EXPORT_BLOCK = 4096


def read_vectors(path: Path) -> tuple[list[str], np.ndarray]:
    """The words and vectors of a file, whose contents tell its format. It may be compressed."""
    try:
        words, vectors = _read(str(path.absolute()))
        if not vectors.size:
            raise ValueError("it holds no vectors")
        if not np.isfinite([vectors.min(), vectors.max()]).all():
            raise ValueError("some values are not finite")
    except MemoryError as error:
        raise InputError(f"{path}: too large for the memory here; keep fewer words") from error
    except _UNREADABLE as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(
            f"{path}: cannot be read as word vectors ({cause}); "
            "give a whole word2vec, GloVe or fastText file"
        ) from error
    return words, vectors


def export(vectors: WordVectors, path: StrPath) -> None:
    """Write word2vec text, with enough digits to give back the same float32 values."""
    words = vectors.words()
    line = "%s" + " %.9g" * vectors.width + "\n"
    with (
        Output.at(path, "vectors").draft() as draft,
        _created(draft) as file,
        progress(title="Writing vectors", unit="words", total=len(words)) as bar,
    ):
        file.write(f"{len(words)} {vectors.width}\n".encode())
        for block in batched(words, _EXPORT_BLOCK):
            rows = zip(block, vectors.lookup(block)[0].tolist(), strict=True)
            file.write("".join(line % (word, *row) for word, row in rows).encode())
            bar.update(len(block))


@contextmanager
def _created(path: Path) -> Iterator[BinaryIO | gzip.GzipFile]:
    if path.suffix.lower() != ".gz":
        with _open(str(path), "wb") as file:
            yield file
    else:  # gzip would record the time and the draft's name, so that no two exports were alike.
        with path.open("wb") as file, gzip.GzipFile("", "wb", fileobj=file, mtime=0) as packed:
            yield packed


def _open(path: str, mode: str) -> BinaryIO:
    """Open a file, through the compression that its extension names."""
    import smart_open

    return cast(BinaryIO, smart_open.open(path, mode))


def _read(path: str) -> tuple[list[str], np.ndarray]:
    with _open(path, "rb") as file:
        sample = file.read(_SAMPLE_BYTES).removeprefix(BOM_UTF8)
    if sample.startswith(b"PK\x03\x04"):
        raise ValueError("it is a zip archive, which needs unpacking")
    if sample.startswith(_FASTTEXT_MAGIC):
        model = import_gensim("models.fasttext").load_facebook_vectors(path)
    elif _is_word2vec_binary(sample):
        load = import_gensim("models").KeyedVectors.load_word2vec_format
        model = load(path, binary=True, unicode_errors="replace")
    else:  # gensim's text reader takes no spaces in words.
        with _open(path, "rb") as file:
            return _read_text(file, sample)
    count = len(model.key_to_index)  # Repeated words leave empty places at the end.
    return model.index_to_key[:count], model.vectors[:count]


def _is_word2vec_binary(sample: bytes) -> bool:
    header = _HEADER.match(sample)
    if not header or not _CONTROL_BYTE.search(sample):
        return False
    first_row = sample[header.end() :].partition(b"\n")[0]
    return _count_closing_numbers(first_row) < int(header[2])


def _read_text(file: BinaryIO, sample: bytes) -> tuple[list[str], np.ndarray]:
    first = file.readline(_SAMPLE_BYTES).removeprefix(BOM_UTF8)
    header = _HEADER.fullmatch(first)
    width = int(header[2]) if header else _usual_width(sample)
    if not width:
        raise ValueError("its lines do not end in numbers")
    lines = enumerate(chain([b"" if header else first], file), start=1)
    words, vectors = _parse_lines(lines, width)
    if header and len(words) < int(header[1]):
        raise ValueError(f"it ends after {len(words):,} of {int(header[1]):,} words")
    return words, vectors


def _parse_lines(lines: Iterable[tuple[int, bytes]], width: int) -> tuple[list[str], np.ndarray]:
    """The last ``width`` fields of a line are its vector, and all before them is its word."""
    words, values = [], bytearray()
    for number, line in progress(lines, title="Reading vectors", unit="words"):
        if line.strip():
            fields = (b"_" + line).rsplit(None, width)  # The mark holds the place of a blank word.
            try:
                values += np.array(fields[1:], dtype=np.float32).reshape(width).tobytes()
            except ValueError:
                raise ValueError(f"line {number} is not a word and {width} numbers") from None
            words.append(fields[0][1:].decode(errors="replace"))
    return words, np.frombuffer(values, dtype=np.float32).reshape(-1, width)


def _usual_width(sample: bytes) -> int:
    """Lines vote on the width, since a word such as ``route 66`` itself ends in a number."""
    votes = Counter(_count_closing_numbers(line) for line in sample.splitlines() if line.strip())
    return max(sorted(votes), key=votes.__getitem__, default=0)


def _count_closing_numbers(line: bytes) -> int:
    fields = line.split()[1:]
    for count, field in enumerate(reversed(fields)):
        try:
            float(field)
        except ValueError:
            return count
    return len(fields)
