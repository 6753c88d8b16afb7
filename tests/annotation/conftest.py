import json
import shutil
import subprocess
from pathlib import Path

import pytest
from lxml import etree
from PIL import Image

from metaclassify.annotation.apply import apply_results, undo
from metaclassify.classifier.prediction import Prediction
from metaclassify.collection import read_collection

RDF = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}"
FIELDS = {
    "subject": "{http://purl.org/dc/elements/1.1/}subject",
    "hierarchy": "{http://ns.adobe.com/lightroom/1.0/}hierarchicalSubject",
    "tags_list": "{http://www.digikam.org/ns/1.0/}TagsList",
    "record": "{urn:metaclassify:xmp/}Added",
}
BLANK = f"""<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="{RDF[1:-1]}">
<rdf:Description rdf:about=""/></rdf:RDF></x:xmpmeta>"""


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

    def apply(self, *labels, **options):
        """Give a.jpg these labels, which must succeed."""
        outcome = apply_results(self.results({"a.jpg": labels}), self.folder, **options)
        assert not outcome.problems
        return outcome

    def undo(self):
        outcome = undo(self.folder)
        assert not outcome.problems
        return outcome

    def state(self, name="a.jpg"):
        """A photo's own keywords, ours, and those of ours that were deleted."""
        (photo,) = (x for x in read_collection(self.folder).photos if x.name == name)
        return sorted(photo.tags), sorted(photo.added), sorted(photo.deleted)

    def sidecar(self, name="a.jpg.xmp", **fields):
        """Set or, with None, remove keyword fields, as an application does that keeps the rest."""
        path = self.folder / name
        root = etree.fromstring(path.read_bytes() if path.exists() else BLANK)
        for field, items in fields.items():
            for old in root.findall(f".//{FIELDS[field]}"):
                old.getparent().remove(old)
            if items is not None:
                bag = etree.SubElement(etree.SubElement(root[0][0], FIELDS[field]), f"{RDF}Bag")
                for item in items:
                    etree.SubElement(bag, f"{RDF}li").text = item
        path.write_bytes(etree.tostring(root))
        return path

    def keywords(self, *words, name="a.jpg.xmp"):
        """Set all three keyword fields."""
        return self.sidecar(name, subject=words, hierarchy=words, tags_list=words)

    def field(self, field, name="a.jpg.xmp"):
        items = etree.parse(self.folder / name).findall(f".//{FIELDS[field]}//{RDF}li")
        return [item.text for item in items]

    def move(self, old, new):
        """Move a photo with its sidecar."""
        (self.folder / new).parent.mkdir(exist_ok=True)
        for path in list(self.folder.glob(f"{old}*")):
            path.rename(self.folder / (new + path.name.removeprefix(Path(old).name)))

    def contents(self):
        files = (path for path in self.folder.rglob("*") if path.is_file())
        return {path.relative_to(self.folder).as_posix(): path.read_bytes() for path in files}
