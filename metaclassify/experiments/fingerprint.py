"""A name for a run's result, which changes whenever anything that the result depends on does."""

from functools import cache

import xxhash

import metaclassify
from metaclassify.classifier.backbones import named_backbone
from metaclassify.collection import ReadOptions
from metaclassify.collection.answers import AnswerStore
from metaclassify.collection.file_cache import file_stamp
from metaclassify.collection.identity import identify
from metaclassify.collection.labels import read_answers
from metaclassify.experiments.run import CLASSIC, Run
from metaclassify.featurizer import read_source


class Fingerprints:
    """Each source and backbone is looked at once, so make a new one for each experiment."""

    def __init__(self) -> None:
        self._source, self._backbone = cache(_source_digest), cache(_backbone_state)

    def of_data(self, run: Run) -> str:
        """The photos, with all that the source says about them."""
        given = run.training
        options = ReadOptions(**run.reading)
        digest = self._source(run.source, given.get("features"), options, given.get("answers"))
        if "external" in given:
            digest += self._source(given["external"], given.get("external_features"), None, None)
        return digest

    def of_run(self, run: Run) -> str:
        names = (run.training.get(option) for option in ("backbone", "text_encoder"))
        sources = {run.source, run.training.get("external"), run.reading.get("images")}
        parts = [
            metaclassify.__version__,
            run.canonical(),
            self.of_data(run),
            *(self._backbone(name) for name in names if name != CLASSIC),
            *(file_stamp(file) for file in run.files if file not in sources),
        ]
        return xxhash.xxh3_64_hexdigest(repr(parts).encode())


def _source_digest(
    source: str, features: str | None, options: ReadOptions | None, answers: str | None
) -> str:
    """A folder's time says nothing of edits within it, and a table's nothing of its photos."""
    collection, _ = read_source(source, features, options)
    photos, digest = collection.photos, xxhash.xxh3_64()
    contents = [file_stamp(features)] if features else identify([photo.path for photo in photos])
    for item in (*photos, *contents, *read_answers(AnswerStore(collection, answers), photos)):
        digest.update(repr(item).encode())
    return digest.hexdigest()


def _backbone_state(name: str | None) -> str:
    backbone = named_backbone(name)
    return f"{backbone.features_key} {backbone.dtype()}"
