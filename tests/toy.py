"""A small world for tests: photos of coloured things, and a backbone that understands them."""

import csv
import os
import zlib
from dataclasses import dataclass

import numpy as np
from PIL import Image

from metaclassify.encoders import Backbone
from metaclassify.keywords import Siblings
from metaclassify.keywords.read import keywords_in
from metaclassify.keywords.stores import Stores
from metaclassify.neighbours.photoset import PhotoSet
from metaclassify.semantics.tagsets import TagSets

COLOURS = ["red", "green", "blue"]
PLACES = {"paris": ["louvre", "seine", "eiffel"], "rome": ["forum", "tiber", "vatican"]}
WIDTH = 32


@dataclass(frozen=True, kw_only=True)
class ToyBackbone(Backbone):
    """The first three features are the colours, in pixels and in text alike."""

    name: str = "clip-b32"
    width: int = WIDTH
    patch_width: int = 16
    text_width: int = WIDTH
    side: int = 8

    @property
    def key(self):
        return "toy"

    def encode_images(self, pixels, dtype):
        colours = pixels.mean(axis=(1, 2)) / 64 - 2
        texture = (pixels - pixels.mean(axis=(1, 2), keepdims=True)).reshape(len(pixels), -1)
        colours *= 2.3 if self.patch_extremes else 1  # Models of format 1 saw fainter ones.
        return np.hstack([colours, texture[:, : WIDTH + 3 * 16 - 3] / 90])

    def encode_texts(self, texts, dtype):
        vectors = np.zeros((len(texts), WIDTH))
        for vector, text in zip(vectors, texts, strict=True):
            word = text.rstrip(".").split()[-1]
            vector[3:] = np.random.default_rng(zlib.crc32(word.encode())).normal(0, 0.1, WIDTH - 3)
            vector[:3] = [colour in word for colour in COLOURS]
            vector[3:5] += [word in (place, *sights) for place, sights in PLACES.items()]
        return vectors


def draw(path, colours, seed):
    random = np.random.default_rng(seed)
    levels = [180 if colour in colours else 70 for colour in COLOURS]
    pixels = np.uint8(levels + random.uniform(-60, 60, (8, 8, 3)))
    Image.fromarray(pixels).resize((32, 32), Image.Resampling.NEAREST).save(path)
    return path


def make_collection(folder, count=240):
    """Colours show only in the pixels, and places only in the tags."""
    random, rows = np.random.default_rng(0), []
    (folder / "photos").mkdir()
    for number in range(count):
        colours = [colour for colour in COLOURS if random.random() < 0.4]
        place = [None, *PLACES][number % 3]
        tags = [f"noise{x}" for x in random.choice(20, 1)]
        tags += random.choice(PLACES.get(place, ["home", "desk", "cup"]), 2, replace=False).tolist()
        draw(folder / "photos" / f"{number}.png", colours, number)
        rows.append(
            {
                "image": f"photos/{number}.png",
                "tags": ";".join(tags),
                "labels": ";".join(filter(None, [*colours, place])),
                "split": ["train", "train", "train", "val", "test"][number % 5],
            }
        )
    return write_table(folder / "photos.csv", rows)


def read_rows(table):
    """A table's rows, with paths that hold wherever they are written again."""
    with table.open(newline="", encoding="utf-8") as file:
        return [row | {"image": str(table.parent / row["image"])} for row in csv.DictReader(file)]


def write_table(path, rows, columns=None):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, columns or list(rows[0]), extrasaction="ignore")
        writer.writeheader()
        writer.writerows(rows)
    return path


def scores_of(predictions):
    return np.array([list(prediction.scores.values()) for prediction in predictions])


def photoset(tags, features=None, seed=0, **vectors):
    random = np.random.default_rng(seed)
    ids = np.array([random.bytes(16).hex() for _ in tags], "S32")
    features = random.normal(size=(len(tags), 64)) if features is None else features
    return PhotoSet(ids, np.float32(features), TagSets.of(tags), vectors)


def read_keywords(path):
    """The keywords of one photo, going by its own files alone and not by its folder's ledger."""
    return keywords_in(Stores(path, Siblings(path.parent, os.listdir(path.parent))))
