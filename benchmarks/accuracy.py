"""The default model's accuracy on the two MIRFLICKR tasks, beside scikit-learn's.

python benchmarks/accuracy.py FOLDER_WITH_THE_TWO_TABLES [--split val] [--scenes TABLE]
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import compress
from pathlib import Path

import click
import numpy as np
from peers.logistic import PEERS, Tuned

import metaclassify
from metaclassify import metrics
from metaclassify.classifier.backbones import named_backbone
from metaclassify.collection import Collection, read_collection
from metaclassify.collection.labels import truth_of
from metaclassify.collection.vocabulary import Vocabulary
from metaclassify.experiments.variations import with_overlap
from metaclassify.featurizer import Featurizer
from metaclassify.training.calibration import Choice

Figures = Iterator[tuple[str, float]]


def only(collection: Collection, *splits: str) -> Collection:
    return collection.with_photos(photo for photo in collection.photos if photo.split in splits)


def default_model(collection: Collection, split: str, options: dict) -> Figures:
    classifier = metaclassify.train(only(collection, "train", "val"), **options)
    result = metaclassify.evaluate(classifier, collection, split=split)
    for name in ("map_label", "map_image", "calibration_error"):
        yield f"default: {name}", result.metrics[name]
    chosen = classifier.calibration.choose(result.scores, Choice(precision=0.9))
    for name in ("precision_overall", "recall_overall"):
        yield f"--precision 0.9: {name}", metrics.choice_metrics(result.truth, chosen)[name]
    bare = collection.with_photos(replace(photo, tags=()) for photo in collection.photos)
    yield "default, tags removed", map_label(classifier, bare, split)


def visual(collection: Collection, split: str, options: dict) -> Figures:
    classifier = metaclassify.train(only(collection, "train", "val"), arch="visual", **options)
    yield "visual", map_label(classifier, collection, split)


def few_labels(collection: Collection, split: str, options: dict) -> Figures:
    for count in (200, 1000):
        first = collection.with_photos(only(collection, "train").photos[:count])
        classifier = metaclassify.train(first, **options)
        result = metaclassify.evaluate(classifier, collection, split=split).metrics
        yield f"{count} labelled photos", result["map_label"]
        yield f"{count} labelled photos: calibration_error", result["calibration_error"]


def foreign_tags(collection: Collection, split: str, options: dict) -> Figures:
    scored = (replace(photo, split="test") for photo in only(collection, split).photos)
    parted = collection.with_photos([*only(collection, "train").photos, *scored])
    parted = with_overlap(parted, 0, options["seed"])
    classifier = metaclassify.train(only(parted, "train"), **options)
    yield "default, no tag in common", map_label(classifier, parted, "test")


def names_only(collection: Collection, split: str, options: dict) -> Figures:
    scored = only(collection, split)
    names = metaclassify.from_names(collection.labels, options["backbone"])
    scores = [list(x.scores.values()) for x in names.annotate(scored, neighbours=False)]
    yield (
        "names only",
        metrics.map_label(truth_of(scored.photos, names.vocabulary).values, np.array(scores)),
    )


def peer(collection: Collection, split: str, options: dict) -> Figures:
    parts = []
    for name in ("train", "val", split):
        photos, photoset, _ = Featurizer(named_backbone(options["backbone"])).read(
            only(collection, name)
        )
        parts.append(
            (
                [photoset.features, *photoset.blocks.values()],
                [x.tags for x in photos],
                truth_of(photos, Vocabulary.of(collection.labels)).values,
            )
        )
    for name, (make_model, tags) in PEERS.items():
        scores = Tuned(make_model, tags, *parts[:2]).scores(parts[2])
        yield f"scikit-learn {name}: map_label", metrics.map_label(parts[-1][-1], scores)


def map_label(classifier: metaclassify.Classifier, collection: Collection, split: str) -> float:
    return metaclassify.evaluate(classifier, collection, split=split).metrics["map_label"]


def scenes(table: Path, backbone: str) -> float:
    """map_label by five-fold cross-validation."""
    collection = read_collection(table)
    vocabulary, folds = Vocabulary.of(collection.labels), np.arange(len(collection)) % 5
    scores = np.zeros((len(collection), len(vocabulary.terms)))
    for fold in range(5):
        known, new = (compress(collection.photos, x) for x in (folds != fold, folds == fold))
        training = collection.with_photos(replace(photo, split="train") for photo in known)
        classifier = metaclassify.train(training, backbone=backbone)
        predictions = classifier.annotate(collection.with_photos(new), neighbours=False)
        scores[folds == fold] = [
            [x.scores.get(y, 0) for y in vocabulary.names] for x in predictions
        ]
    return metrics.map_label(truth_of(collection.photos, vocabulary).values, scores)


# Each with its tasks, and whether it is repeated for every seed.
PARTS = {
    "default": (default_model, ["concepts", "keywords"], True),
    "visual": (visual, ["concepts", "keywords"], False),
    "few": (few_labels, ["concepts"], True),
    "foreign": (foreign_tags, ["keywords"], False),
    "names": (names_only, ["concepts", "keywords"], False),
    "peer": (peer, ["concepts", "keywords"], False),
}


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, path_type=Path))
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--split", default="test", type=click.Choice(["val", "test"]))
@click.option("--backbone", default="clip-b32")
@click.option("--seeds", default=3)
@click.option("--scenes", "scenes_table", type=click.Path(exists=True, path_type=Path))
def main(
    folder: Path,
    parts: tuple[str, ...],
    split: str,
    backbone: str,
    seeds: int,
    scenes_table: Path | None,
) -> None:
    if scenes_table:
        print(f"scenes, cross-validated {scenes(scenes_table, backbone):.2f}", flush=True)
    tasks = {task: read_collection(folder / f"{task}.csv") for task in ("concepts", "keywords")}
    for measure, names, is_repeated in (PARTS[part] for part in parts or PARTS):
        for task in names:
            figures = defaultdict(list)
            for seed in range(seeds if is_repeated else 1):
                for name, value in measure(
                    tasks[task], split, {"seed": seed, "backbone": backbone}
                ):
                    figures[name].append(value)
            for name, values in figures.items():
                each = " ".join(f"{value:.3f}" for value in values)
                print(f"{task:9} {name:46} {np.mean(values):8.3f}  ({each})", flush=True)


if __name__ == "__main__":
    main()
