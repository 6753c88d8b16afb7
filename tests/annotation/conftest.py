import json
import shutil
import subprocess

import pytest
from PIL import Image

from metaclassify.classifier.prediction import Prediction


@pytest.fixture
def library(tmp_path):
    return Library(tmp_path)


@pytest.fixture
def predicted():
    """Make a prediction whose chosen labels are all new, unless ``fields`` says otherwise."""

    def make(image, labels, **fields):
        usual = {"path": image, "id": "", "tags": [], "new": list(labels)}
        usual["scores"] = dict.fromkeys(labels, 0.9)
        return Prediction(image=image, labels=list(labels), **usual | fields)

    return make


@pytest.fixture
def exiftool():
    """Run ExifTool, the reference writer and reader; gives the first file's tags."""
    if not shutil.which("exiftool"):
        pytest.skip("needs ExifTool")

    def call(*words):
        command = ["exiftool", "-q", "-json", "-struct", "-G1", "-overwrite_original", *words]
        printed = subprocess.run(command, check=True, capture_output=True).stdout
        return json.loads(printed, parse_int=str)[0] if printed else {}

    return call


class Library:
    """A folder of photos, with a results file beside it."""

    def __init__(self, root):
        self.folder = root / "Photos"
        self.folder.mkdir()
        self._results = root / "results.jsonl"

    def __truediv__(self, name):
        return self.folder / name

    def photo(self, name="a.jpg", **options):
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        picture = Image.effect_noise((64, 64), 50).convert("RGB")
        if path.suffix == ".heic":
            import pillow_heif

            pillow_heif.from_pillow(picture).save(path)
        else:
            picture.save(path, **options)
        return path

    def results(self, labels_by_image, **fields):
        lines = ({"image": name, "labels": x, **fields} for name, x in labels_by_image.items())
        self._results.write_text("".join(json.dumps(line) + "\n" for line in lines))
        return self._results

    def contents(self):
        files = (path for path in self.folder.rglob("*") if path.is_file())
        return {path.relative_to(self.folder).as_posix(): path.read_bytes() for path in files}
