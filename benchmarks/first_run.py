"""How good the suggestions are with no model, on MIRFLICKR and on ADE20K's scenes.

python benchmarks/first_run.py MIRFLICKR_FOLDER SCENES_FOLDER [PART ...] [--split val]

The defaults were chosen on MIRFLICKR's val rows and on every other scene, which is --split val.
With --sheets FOLDER, it also draws contact sheets of the built-in vocabulary's suggestions.
"""

import textwrap
import tomllib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
from PIL import Image, ImageDraw, ImageOps
from sklearn.metrics import average_precision_score, f1_score, precision_recall_fscore_support

import metaclassify
from metaclassify.collection import Collection, read_collection
from metaclassify.parallel import batched

NAMES = (
    *("animals", "baby", "bird", "car", "clouds", "dog", "flower", "food", "lake", "night"),
    *("people", "portrait", "river", "sea", "sky", "sunset", "tree", "water"),
)
ABSENT = ("giraffe", "gift")

Figures = Iterator[tuple[str, str]]


class Data(NamedTuple):
    everything: Collection
    """All of MIRFLICKR, for its commonest tags."""
    photos: Collection
    scenes: Collection


def annotate(photos: Collection, names: Sequence[str] | None = None) -> list:
    """The photos' true labels are taken away first."""
    unlabelled = photos.with_photos(replace(photo, labels=None) for photo in photos.photos)
    return list(metaclassify.from_names(names).annotate(unlabelled, neighbours=False))


def untagged(photos: Collection) -> Collection:
    return photos.with_photos(replace(photo, tags=()) for photo in photos.photos)


def holds(sets: Sequence, names: Sequence[str]) -> np.ndarray:
    return np.array([[name in (each or ()) for name in names] for each in sets])


def truth_of(photos: Collection, names: Sequence[str]) -> np.ndarray:
    return holds([photo.labels for photo in photos.photos], names)


def map_label(truth: np.ndarray, predictions: list) -> str:
    scores = [list(prediction.scores.values()) for prediction in predictions]
    return f"{100 * average_precision_score(truth, scores):.1f}"


def pooled(truth: np.ndarray, chosen: np.ndarray) -> str:
    found = precision_recall_fscore_support(truth.ravel(), chosen.ravel(), average="binary")
    return "precision {:.1f}, recall {:.1f}, F1 {:.1f}".format(*100 * np.array(found[:3]))


def given_names(data: Data) -> Figures:
    """Judged on the pairs of photo and name that are not keywords yet."""
    for task, photos, names in (
        ("18 names", data.photos, NAMES),
        ("scenes", data.scenes, data.scenes.labels),
    ):
        predictions, truth = annotate(photos, names), truth_of(photos, names)
        is_open = ~holds([photo.tags for photo in photos.photos], names)
        wanted, new = truth & is_open, holds([x.new for x in predictions], names)
        mean = 100 * f1_score(wanted, new, average="macro", zero_division=0)
        yield task, f"{pooled(wanted, new)}, mean F1 {mean:.1f}"
        yield f"{task}: mAP", map_label(truth, predictions)


def built_in(data: Data) -> Figures:
    """With no tags. It has no word for "baby", so those all count as missed."""
    labels = [prediction.labels for prediction in annotate(untagged(data.photos))]
    chosen = holds(labels, ["animal", *NAMES[1:]])
    yield "built-in, on the 18 words", pooled(truth_of(data.photos, NAMES), chosen)
    yield "built-in: labels a photo", f"{np.mean(list(map(len, labels))):.1f}"
    for word in ABSENT:
        alone = [prediction.new for prediction in annotate(data.photos, [word])]
        shares = (holds(x, [word]).mean() for x in (labels, alone))
        yield f"photos that get {word}", "{:.1%} built-in, {:.1%} as the only name".format(*shares)


def only_dogs(data: Data) -> Figures:
    dogs = untagged(
        data.photos.with_photos(x for x in data.photos.photos if "dog" in (x.labels or ()))
    )
    for title, names in (("built-in", None), ("the 18 names", NAMES), ("one name", ["dog"])):
        found = holds([prediction.labels for prediction in annotate(dogs, names)], ["dog"])
        yield f"{len(dogs)} dogs that get dog, {title}", f"{found.mean():.1%}"


def large_vocabulary(data: Data) -> Figures:
    counts = Counter(tag for photo in data.everything.photos for tag in photo.tags)
    terms = [tag for tag, _ in counts.most_common(4000)]
    new = [len(x.new) for x in annotate(data.photos.with_photos(data.photos.photos[:1000]), terms)]
    yield "4,000 tags as terms: new keywords", f"median {np.median(new):.0f}, most {max(new)}"


def languages(data: Data) -> Figures:
    """With no tags."""
    translations = tomllib.loads(Path(__file__).with_name("translations.toml").read_text("utf-8"))
    photos, truth = untagged(data.photos), truth_of(data.photos, NAMES)
    for language, line in {"en": ", ".join(NAMES), **translations}.items():
        names = line.split(", ")
        predictions = annotate(photos, names)
        chosen = holds([prediction.labels for prediction in predictions], names)
        yield (
            f"18 names in {language}",
            f"mAP {map_label(truth, predictions)}, {pooled(truth, chosen)}",
        )


def folder_sizes(data: Data) -> Figures:
    """The same untagged photos in folders of several sizes. Ten don't affect each other."""
    for task, source, names in (
        ("18 names", data.photos, NAMES),
        ("scenes", data.scenes, data.scenes.labels),
    ):
        photos = untagged(source.with_photos(source.photos[:2000]))
        truth, alone = truth_of(photos, names), None
        for size in (10, 50, 500):
            folders = map(photos.with_photos, batched(photos.photos, size))
            predictions = [x for folder in folders for x in annotate(folder, names)]
            chosen = holds([prediction.labels for prediction in predictions], names)
            alone = chosen if alone is None else alone
            changed = (chosen != alone).any(axis=1).mean()
            figures = f"mAP {map_label(truth, predictions)}, {pooled(truth, chosen)}"
            yield f"{task}, folders of {size}", f"{figures}; {changed:.0%} of photos change"


def draw_sheets(photos: Collection, stem: Path, side: int = 250) -> None:
    """Twenty photos a sheet, each with the built-in vocabulary's suggestions from pixels alone."""
    for number, some in enumerate(batched(annotate(untagged(photos)), 20)):
        sheet = Image.new("RGB", (5 * side, 4 * side), "white")
        for place, prediction in enumerate(some):
            x, y = place % 5 * side, place // 5 * side
            with Image.open(prediction.path) as photo:
                sheet.paste(ImageOps.contain(photo, (side - 6, side - 60)), (x, y))
            words = textwrap.fill(f"{20 * number + place}: {', '.join(prediction.labels)}", 33)
            ImageDraw.Draw(sheet).text((x, y + side - 58), words, "black", font_size=15, spacing=1)
        sheet.save(f"{stem}-{number}.png")


PARTS = {
    "names": given_names,
    "built-in": built_in,
    "dogs": only_dogs,
    "large": large_vocabulary,
    "folders": folder_sizes,
    "languages": languages,
}
FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


@click.command(help=__doc__)
@click.argument("mirflickr", type=FOLDER)
@click.argument("ade20k", type=FOLDER)
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--split", default="test", type=click.Choice(["val", "test"]))
@click.option("--sheets", type=FOLDER)
def main(
    mirflickr: Path, ade20k: Path, parts: tuple[str, ...], split: str, sheets: Path | None
) -> None:
    everything, scenes = map(read_collection, (mirflickr / "concepts.csv", ade20k / "photos.csv"))
    data = Data(
        everything,
        everything.with_photos(photo for photo in everything.photos if photo.split == split),
        scenes.with_photos(scenes.photos[split == "test" :: 2]),
    )
    for part in parts or PARTS:
        for name, figures in PARTS[part](data):
            print(f"{name:38} {figures}", flush=True)
    if sheets:
        draw_sheets(read_collection(mirflickr / "originals"), sheets / "originals")
        draw_sheets(scenes.with_photos(data.scenes.photos[::5]), sheets / "scenes")


if __name__ == "__main__":
    main()
