"""What times, places, folders and captions add, on libraries constructed from real photos.

python benchmarks/context.py FOLDER_WITH_THE_TWO_TABLES [--split val] [--only captions]

No public archive has real times and places with complete labels, so the events are made up.
"""

import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path

import click
import numpy as np
from PIL import ExifTags, Image
from sklearn.metrics import f1_score

import metaclassify
from metaclassify.collection import Photo, read_collection
from metaclassify.collection.photos import Context

EVENTS = 20
KEYWORDED_SHARE = 0.4
EVENT_KEYWORDS = ("Lisbon trip", "Anna's wedding", "Summer camp", "Graduation", "Reunion")
SUBJECTS = ("dog", "flower", "car", "sunset", "people")

Figures = Iterator[tuple[str, float]]


@dataclass(frozen=True)
class Library:
    """How a library's events show, and what is wrong with its clocks."""

    time: bool = False
    place: bool = False
    folder: bool = False
    faults: bool = False
    """A third of the photos are from a camera that is 7 hours slow, and a tenth have no date.
    Two events were scanned in one sitting, and a tenth of the positions are 0, 0."""
    look_alike: bool = False
    """Whether the photos of a keyword's event have a concept in common."""


LIBRARIES = {
    "no context": Library(),
    "time": Library(time=True),
    "place": Library(place=True),
    "folder": Library(folder=True),
    "time, events that look alike": Library(time=True, look_alike=True),
    "time, with faults": Library(time=True, faults=True),
    "time, place and folder, with faults": Library(True, True, True, faults=True),
}


def draw_events(
    photos: list[Photo], look_alike: bool, rng: np.random.Generator
) -> list[list[Photo]]:
    """The first events are those that get a keyword."""
    left = [photos[index] for index in rng.permutation(len(photos))]
    concepts = ["sea", "night", "food", "tree", "indoor"] if look_alike else []
    events = []
    for number, size in enumerate(rng.integers(20, 70, EVENTS)):
        wanted = set(concepts[number : number + 1])
        event = [photo for photo in left if wanted <= set(photo.labels or ())][:size]
        taken = {photo.name for photo in event}
        left = [photo for photo in left if photo.name not in taken]
        events.append(event)
    return events


def exif_of(library: Library, event: int, minutes: float, rng: np.random.Generator) -> Image.Exif:
    exif = Image.Exif()
    moment = datetime(2019, 3, 2, 9) + timedelta(days=9 * event, minutes=minutes)
    position = np.array([40 + event / 4, 8 + event / 3]) + rng.normal(0, 0.002, 2)
    if library.faults:
        moment -= timedelta(hours=7 * (rng.random() < 1 / 3))
        if event in (0, EVENTS - 1):
            moment = datetime(2023, 1, 8, 14) + timedelta(minutes=minutes)
        position *= rng.random() > 0.1
    if library.time and not (library.faults and rng.random() < 0.1):
        exif[ExifTags.IFD.Exif] = {ExifTags.Base.DateTimeOriginal: f"{moment:%Y:%m:%d %H:%M:%S}"}
    if library.place:
        north, east = ((float(degrees), 0.0, 0.0) for degrees in position)
        exif[ExifTags.IFD.GPSInfo] = {1: "N", 2: north, 3: "E", 4: east}
    return exif


def write_photo(source: str, target: Path, exif: Image.Exif, keywords: list[str]) -> None:
    """The pixels are copied as they are, so that their features come from the cache."""
    exif[ExifTags.Base.XPKeywords] = ";".join(keywords).encode("utf-16-le")
    segment, content = exif.tobytes(), Path(source).read_bytes()
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_bytes(
        content[:2] + b"\xff\xe1" + (len(segment) + 2).to_bytes(2) + segment + content[2:]
    )


def build(root: Path, photos: list[Photo], library: Library) -> dict[str, set[str]]:
    """Write a library, and return what is true of each photo.

    Subjects are keyworded wherever they show in a few events, and nowhere else, which must not
    make them pass for the names of those events.
    """
    truths = {}
    keyword_rng, rng = np.random.default_rng(0), np.random.default_rng(1)
    for event, members in enumerate(draw_events(photos, library.look_alike, keyword_rng)):
        minutes = np.cumsum(rng.exponential(4, len(members)))
        is_keyworded = keyword_rng.permutation(len(members)) < KEYWORDED_SHARE * len(members)
        for photo, minute, has_keyword in zip(members, minutes, is_keyworded, strict=True):
            name = f"{event:03}/" * library.folder + Path(photo.path).name
            own = list(EVENT_KEYWORDS[event : event + 1])
            subjects = [subject for subject in SUBJECTS if subject in (photo.labels or ())]
            keywords = own * int(has_keyword) + subjects * (event % 4 == 3)
            write_photo(photo.path, root / name, exif_of(library, event, minute, rng), keywords)
            truths[name] = {*own, *subjects}
    return truths


def f1_of_new(predictions: list, truths: dict[str, set[str]], labels: tuple[str, ...]) -> float:
    """Pooled over the pairs of photo and label that are not keywords yet."""
    pairs = [
        (label in truths[prediction.image], label in prediction.new)
        for prediction in predictions
        for label in labels
        if label not in prediction.tags
    ]
    return 100 * f1_score(*zip(*pairs, strict=True), zero_division=0)


def events(data: Path, split: str) -> Figures:
    photos = [x for x in read_collection(data / "concepts.csv").photos if x.split == split]
    for title, library in LIBRARIES.items():
        with tempfile.TemporaryDirectory() as folder:
            root, vocabulary = Path(folder, "Photos"), Path(folder, "keywords.txt")
            truths = build(root, photos, library)
            vocabulary.write_text("\n".join(EVENT_KEYWORDS + SUBJECTS), encoding="utf-8")
            classifiers = {
                "no model": metaclassify.from_names(vocabulary),
                "trained": metaclassify.train(root, vocabulary=vocabulary),
            }
            for name, classifier in classifiers.items():
                predictions = list(classifier.annotate(root, neighbours=False))
                yield (
                    f"{title}, {name}: F1 of events",
                    f1_of_new(predictions, truths, EVENT_KEYWORDS),
                )
                yield f"{title}, {name}: F1 of subjects", f1_of_new(predictions, truths, SUBJECTS)


def captions(data: Path, split: str) -> Figures:
    tagged = read_collection(data / "keywords.csv")
    captioned = tagged.with_photos(
        replace(x, tags=(), context=Context(captions=(f"A photo of {' and '.join(x.tags)}.",)))
        for x in tagged.photos
    )
    for title, collection in {"tags": tagged, "tags told as a caption": captioned}.items():
        learned = (x for x in collection.photos if x.split not in (split, "test"))
        classifier = metaclassify.train(collection.with_photos(learned))
        result = metaclassify.evaluate(classifier, collection, split=split)
        yield f"{title}: map_label", result.metrics["map_label"]


PARTS: dict[str, Callable[[Path, str], Figures]] = {"events": events, "captions": captions}


@click.command(help=__doc__)
@click.argument("data", type=Path)
@click.option("--split", type=click.Choice(["val", "test"]), default="test")
@click.option("--only", type=click.Choice(list(PARTS)))
def main(data: Path, split: str, only: str | None) -> None:
    for part in [only] if only else PARTS:
        for title, figure in PARTS[part](data, split):
            click.echo(f"{title:<70}{figure:6.1f}")


if __name__ == "__main__":
    main()
