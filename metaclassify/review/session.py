"""One run of ``metaclassify review``: the suggestions, kept in step with the answers on disk."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

import metaclassify
from metaclassify.classifier.annotator import Annotator
from metaclassify.classifier.container import check_name
from metaclassify.collection import ReadOptions, Source, read_collection
from metaclassify.collection.answers import Answer, AnswerStore
from metaclassify.collection.file_cache import file_stamp
from metaclassify.collection.labels import NO, UNKNOWN
from metaclassify.errors import InputError, SettingsError
from metaclassify.keywords.applications import APPLICATIONS
from metaclassify.keywords.spelling import fold
from metaclassify.keywords.xmp import check_storable
from metaclassify.review.loading import Loading
from metaclassify.review.page import Json
from metaclassify.review.suggestions import VALUES, VERDICTS, Suggestions
from metaclassify.storage import Output, StrPath

MAX_LABEL_LENGTH = 200
MAX_PROBLEMS_LISTED = 500

_NOT_READY = "the first photos are still being read; wait a moment"


class Session:
    """Its methods may be called from several threads, also while `load` runs."""

    def __init__(
        self,
        source: Source,
        classifier: Annotator,
        answers: StrPath | None = None,
        read_options: ReadOptions = ReadOptions(),  # noqa: B008
        backbone: StrPath | None = None,
    ) -> None:
        """``backbone`` is the one that a saved model is trained on."""
        if classifier.featurizer.backbone is None:
            raise SettingsError("the model learned from precomputed features; use annotate --html")
        self._source, self._read_options = source, read_options
        self._classifier, self._table, self._backbone = classifier, answers, backbone
        self.collection = read_collection(source, read_options)
        self._store = AnswerStore(self.collection, answers)
        self._store.prepare()
        self.loading = Loading(self.collection, classifier.featurizer.backbone)
        self.answers_version = 0
        """Rises with every change of an answer."""

        self._lock = threading.RLock()
        self._suggestions: Suggestions | None = None
        self._version = 0
        self._is_loaded = False
        self._store_stamp = ""
        self._restored: set[tuple[int, str]] = set()
        self._taught: list[str] = []
        self._saved_models: set[str] = set()

    def load(self) -> None:
        """Compute the features, and learn anew as photos arrive. Returns when all are in."""
        for photos in self.loading:
            fresh = Suggestions(self._classifier.learner(photos, answers=self._store))
            self._catch_up(fresh)  # Most of the work is done before the page has to wait.
            fresh.update()
            if self._suggestions:  # The first explanation is slow, as it builds an index.
                list(fresh.learner.predictions([0], reasons=True))
            with self._lock:
                if earlier := self._suggestions:
                    self._catch_up(fresh)
                    fresh.add_labels(earlier.labels)
                    fresh.set_keywords(earlier.photos)
                self._suggestions = fresh
                self._read_answers(fresh)
        self._is_loaded = True

    @contextmanager
    def current(self) -> Iterator[Suggestions]:
        """The suggestions after the latest answer. No other thread changes them in the block."""
        with self._lock:
            if not self._suggestions:
                raise InputError(_NOT_READY)
            # Another program may have recorded answers, or somebody typed them into the table.
            if file_stamp(os.fspath(self._store.path)) != self._store_stamp:
                self._read_answers(self._suggestions)
            self._suggestions.update()
            yield self._suggestions

    def version(self) -> str:
        """Changes whenever the page has something new to show."""
        stamp = file_stamp(os.fspath(self._store.path))
        return f"{self._version} {self.loading.done} {self._is_loaded} {stamp}"

    def overview(self) -> Json:
        progress = {
            "version": self.version(),
            "isLoaded": self._is_loaded,
            "done": self.loading.done,
            "total": len(self.collection),
            "problemCount": len(self.loading.problems),
            "problems": list(map(str, self.loading.problems[:MAX_PROBLEMS_LISTED])),
            "applications": list(APPLICATIONS),
        }
        if not self._suggestions:
            return progress
        with self.current() as now:
            return progress | {"ready": len(now.photos), "labels": now.counts()}

    def file_of(self, key: int) -> tuple[str, str]:
        """A readable photo's path and identity. It needs no lock, so pictures never wait."""
        now = self._suggestions
        if not now:
            raise InputError(_NOT_READY)
        return now.photos[now.row(key)].path, now.learner.ids[now.row(key)]

    def answer(self, changes: list[Json]) -> list[Json]:
        """Store and learn the changes whose ``from`` is still the answer, and return those."""
        with self.current() as now:
            ids = now.learner.ids
            taken = [x for x in changes if now.answer(x["photo"], x["label"]) == x["from"]]
            cells = [
                (row, change["label"], change["to"])
                for change in taken
                for row in now.copies[ids[now.row(change["photo"])]]
            ]
            self._store.record(
                Answer(now.photos[row].name, ids[row], label, is_yes)
                for row, label, is_yes in cells
            )
            self._store_stamp = file_stamp(os.fspath(self._store.path))
            for row, label, is_yes in cells:
                now.set_answer(row, label, is_yes)
                if is_yes:
                    self._restored.add((now.photos[row].row, fold(label)))
            self.answers_version += 1
            self._version += 1
            return taken

    def add_label(self, name: str) -> str:
        """Make a label, unless it is one already. Returns its spelling."""
        name = " ".join(name.split())
        if not 0 < len(name.strip("| ")) <= MAX_LABEL_LENGTH:
            raise InputError(f"a label has 1 to {MAX_LABEL_LENGTH} characters; type it again")
        check_storable(name)
        with self.current() as now:
            now.add_labels([name])
            self._version += 1
            return now.labels[now.column(name)]

    def learn(self, label: str) -> None:
        """Begin to suggest a label that had only answers so far."""
        with self.current() as now:
            now.learn(label)
            self._taught.append(label)
            self._version += 1

    def read_keywords(self) -> None:
        """Read the photos' keywords again, since we or another program may have changed them."""
        photos = read_collection(self._source, self._read_options).photos
        with self.current() as now:
            now.set_keywords(photos)
            self._read_answers(now)

    def save_model(self, path: str) -> str:
        """Train on all that is known, and return where the model is."""
        file = os.path.abspath(os.path.expanduser(path.strip()))
        check_name(Path(file))
        if os.path.lexists(file) and file not in self._saved_models:
            raise SettingsError(f"{file} exists; choose another name")
        output = Output(file, "model")
        with self.current() as now:
            photos, vocabulary = self.collection.with_photos(now.photos), now.learner.vocabulary
        metaclassify.train(
            photos, vocabulary=vocabulary, answers=self._table, backbone=self._backbone
        ).save(output)
        self._saved_models.add(file)
        return file

    def _catch_up(self, fresh: Suggestions) -> None:
        for label in list(self._taught):
            fresh.add_labels([label])
            fresh.learn(label)

    def _read_answers(self, now: Suggestions) -> None:
        """Pass on every answer in which the disk and the suggestions differ."""
        stamp = file_stamp(os.fspath(self._store.path))
        stored = self._store.read(now.photos, now.learner.ids)
        now.add_labels(label for _, label in stored)
        answers = np.full_like(now.answers, UNKNOWN)
        for (row, label), is_yes in stored.items():
            answers[row, now.column(label)] = VALUES[is_yes]
        # Deleting one of our keywords is a no, until somebody says yes on the page again.
        deleted = {(photo.row, fold(word)) for photo in now.photos for word in photo.deleted}
        self._restored &= deleted
        for key, label in deleted - self._restored:
            answers[now.row(key), now.columns_of([label])] = NO

        changed = np.argwhere(answers != now.answers).tolist()
        for row, column in changed:
            now.set_answer(row, now.labels[column], VERDICTS[answers[row, column]])
        self.answers_version += bool(changed)
        self._version += 1
        self._store_stamp = stamp
