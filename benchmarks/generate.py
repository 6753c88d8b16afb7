"""Collections of any size, bred from real photos, so that their tags are as skewed as real ones.

python benchmarks/generate.py TABLE PHOTOS STEM [LABELS]    writes STEM.csv and STEM.npy
python benchmarks/generate.py TABLE PHOTOS FILE.npy         writes only π, 300 wide
"""

import csv
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from metaclassify.collection import Photo, read_collection
from metaclassify.encoders import find_backbone
from metaclassify.features.extract import extract
from metaclassify.features.geometry import unit
from metaclassify.parallel import slices
from metaclassify.semantics.tagsets import TagSets
from metaclassify.semantics.text import TextSpace


def offspring(photos: list[Photo], count: int) -> Iterator[tuple[int, list[str]]]:
    """Each has most of one real photo's tags, and a few of another's."""
    random = np.random.default_rng(0)
    for parent, other in random.integers(len(photos), size=(count, 2)):
        tags = [tag for tag in photos[parent].tags if random.random() < 0.7]
        yield parent, tags + [tag for tag in photos[other].tags if random.random() < 0.2]


def tag_vectors(table: Path, count: int, width: int) -> np.ndarray:
    """π of so many tagged photos, along its ``width`` principal axes."""
    sets = [tags for _, tags in offspring(read_collection(table).photos, 2 * count) if tags]
    tags = TagSets.of(sets[:count])
    vectors = unit(TextSpace.around(tags.spellings, find_backbone("clip-b32")).encode(tags))
    return unit(vectors @ np.linalg.eigh(vectors.T @ vectors)[1][:, -width:])


def write_collection(table: Path, count: int, stem: Path, labels: int = 0) -> None:
    """Half of the photos share one tag, and one in fifty has the same three.

    With ``labels``, so many of the commonest tags are the labels, in place of the table's.
    """
    found = extract(read_collection(table).photos, find_backbone("clip-b32"))
    uses = Counter(tag for photo in found.photos for tag in photo.tags)
    names, parents = {tag for tag, _ in uses.most_common(labels)}, []
    with stem.with_suffix(".csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["image", "tags", "labels"])
        for row, (parent, tags) in enumerate(offspring(found.photos, count)):
            parents.append(parent)
            photo = found.photos[parent]
            truth = names.intersection(photo.tags) if labels else photo.labels
            tags = ["holiday", "family", "camera"] if row % 50 == 0 else tags + ["me"] * (row % 2)
            kept = ";".join(tag for tag in tags if tag not in names)
            writer.writerow([f"{row}.jpg", kept, ";".join(sorted(truth))])

    real, random = unit(found.blocks["features"]), np.random.default_rng(0)
    features = np.lib.format.open_memmap(stem.with_suffix(".npy"), "w+", np.float32, (count, 512))
    for part in slices(count, 8192):
        copies = real[parents[part]]
        features[part] = copies + 0.02 * random.standard_normal(copies.shape, np.float32)


if __name__ == "__main__":
    table, count, target = Path(sys.argv[1]), int(sys.argv[2]), Path(sys.argv[3])
    if target.suffix == ".npy":
        np.save(target, tag_vectors(table, count, 300))
    else:
        write_collection(table, count, target, *map(int, sys.argv[4:]))
