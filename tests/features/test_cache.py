import subprocess
import sys

import numpy as np
import pytest

from metaclassify.features import cache
from metaclassify.storage import arrays, cache_folder

KEYS = [str(number) for number in range(60)]
WRITER = """
import os, sys, numpy
from metaclassify.features.cache import cached_vectors
def compute(missing):
    for key in missing:
        if key == sys.argv[1]:
            os.kill(os.getpid(), 9)
        yield [key], numpy.full((1, 4), int(key))
vectors, _ = cached_vectors("shared", [str(n) for n in range(60)], 4, compute)
assert vectors[:, 0].tolist() == list(range(60))
"""


@pytest.fixture
def cache_file():
    return cache_folder() / "shared.sqlite"


def finish():
    asked = []

    def compute(missing):
        asked.extend(missing)
        yield missing, np.repeat(np.array(missing, float)[:, None], 4, axis=1)

    vectors, filled = cache.cached_vectors("shared", KEYS, 4, compute)
    assert filled.all()
    assert vectors[:, 3].tolist() == list(range(60))
    return asked, vectors


def test_after_a_kill_only_the_rest_is_done():
    assert subprocess.run([sys.executable, "-c", WRITER, "25"]).returncode != 0
    assert finish()[0] == KEYS[25:]


def test_two_processes_fill_one_cache():
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, "never"]) for _ in range(2)]
    assert [writer.wait() for writer in writers] == [0, 0]
    assert finish()[0] == []


def test_many_vectors_are_mapped_from_disk(monkeypatch):
    monkeypatch.setattr(arrays, "MAX_BYTES_IN_MEMORY", 100)
    assert isinstance(finish()[1], arrays.MappedArray)


def test_a_damaged_vector_is_computed_again_and_mended(cache_file):
    finish()
    content = bytearray(cache_file.read_bytes())
    content[content.index(np.full(4, 37, np.float16).tobytes())] ^= 1
    cache_file.write_bytes(content)
    assert finish()[0] == ["37"]
    assert finish()[0] == []
