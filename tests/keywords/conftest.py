import shutil
import subprocess

import pytest
from PIL import Image


@pytest.fixture
def exiftool():
    """Run ExifTool, the reference writer and reader."""
    if not shutil.which("exiftool"):
        pytest.skip("needs ExifTool")

    def call(*words):
        command = ["exiftool", "-q", "-overwrite_original", *map(str, words)]
        subprocess.run(command, check=True, capture_output=True)

    return call


@pytest.fixture
def photo(tmp_path):
    """Make a photo under a name, in the format that the name says."""

    def make(name="a.jpg", **options):
        path = tmp_path / name
        picture = Image.new("RGB", (64, 64), "teal")
        if path.suffix == ".heic":
            import pillow_heif

            pillow_heif.from_pillow(picture).save(path)
        else:
            picture.save(path, **options)
        return path

    return make
