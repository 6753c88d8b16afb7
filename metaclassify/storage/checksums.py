"""Checksums that tell whole bytes from damaged ones. They are no defence against forgery."""

import os
from pathlib import Path
from typing import BinaryIO

import xxhash

CHECKSUM_BYTES = 8
_CHUNK_BYTES = 2**20


def checksum(content: bytes) -> bytes:
    return xxhash.xxh3_64_digest(content)


def append_checksum(path: Path) -> None:
    """End a file with the checksum of its content; LiteRT, HDF5 and NumPy all read past it."""
    with path.open("r+b") as file:
        file.write(_checksum_of_start(file, os.fstat(file.fileno()).st_size))


def has_checksum(path: Path) -> bool:
    """Whether the file is there, and is as `append_checksum` left it."""
    try:
        with path.open("rb") as file:
            length = os.fstat(file.fileno()).st_size - CHECKSUM_BYTES
            return _checksum_of_start(file, length) == file.read()
    except OSError:
        return False


def _checksum_of_start(file: BinaryIO, length: int) -> bytes:
    digest = xxhash.xxh3_64()
    for start in range(0, length, _CHUNK_BYTES):
        digest.update(file.read(min(_CHUNK_BYTES, length - start)))
    return digest.digest()
