import zlib

import numpy as np
import pytest
from PIL import Image

from metaclassify.collection import ReadOptions, read_collection


@pytest.fixture
def photo(tmp_path):
    """Make a small photo under the test's folder; its pixels follow from its name."""

    def make(name, **saving):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        noise = np.random.default_rng(zlib.crc32(name.encode())).integers(0, 256, (24, 32, 3))
        Image.fromarray(noise.astype(np.uint8)).save(path, **saving)
        return path

    return make


@pytest.fixture
def write(tmp_path):
    """Make a text file under the test's folder, with its line ends as given."""

    def make(name, text, encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode(encoding))
        return path

    return make


@pytest.fixture
def read(write):
    """The photos of a table whose files do not matter."""

    def photos(text, name="t.csv", **options):
        return read_collection(write(name, text), ReadOptions(needs_files=False, **options)).photos

    return photos
