"""Every command, cold and warm, on few photos and on many. It needs an idle machine.

    python benchmarks/survey.py FOLDER_WITH_THE_TWO_TABLES

The cache should hold the tables' features already. The survey works in a copy of it.
"""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from itertools import count, cycle, islice
from pathlib import Path

import pillow_heif
from PIL import Image
from timing import CALL, OURS, timed

from metaclassify.storage import cache_folder

LARGE = (4000, 3000)
_shifts = count(1)


def new_photos(data: Path, folder: Path, photos: int, ending="jpg", size=(128, 128)) -> Path:
    """Photos that no cache knows."""
    folder.mkdir(exist_ok=True)
    for path in islice(cycle(sorted((data / "originals").iterdir())), photos):
        shift, photo = next(_shifts), Image.open(path).convert("RGB")
        quickly = {"compress_level": 1, "enc_params": {"preset": "ultrafast"}}
        photo.resize(size).rotate(shift / 7).save(folder / f"new{shift}.{ending}", **quickly)
    return folder


def jobs(data: Path, work: Path) -> Iterator[tuple[str, list]]:
    table, model, results = data / "concepts.csv", work / "model.h5", work / "results.csv"
    annotate = [*OURS, "annotate", "--model", model, "-o", results]
    yield "train, 12,000 photos", [*OURS, "train", table, "-o", model]
    timed([*OURS, "eval", model, table], work / "cache")  # It converts the model once.
    yield "eval, 4,000 photos", [*OURS, "eval", model, table]
    yield "info", [*OURS, "info", model]
    photo = min((data / "images").iterdir())
    yield "neighbours, among 20,000", [*OURS, "neighbours", table, photo]
    yield "predict, each of 100 calls, cached", [*CALL, "predicting", model, table]

    for photos in (1, 100):
        folder = new_photos(data, work / f"{photos}", photos)
        yield f"annotate, {photos} new", [*annotate, folder]
        yield f"annotate, {photos} again", [*annotate, folder]
    yield "apply, 100", [*OURS, "apply", results, folder]
    yield "undo, 100", [*OURS, "undo", folder]

    folder = shutil.copytree(data / "images", work / "all")
    yield "scan, 20,000 new", [*OURS, "scan", folder]
    yield "annotate, 20,000 moved", [*annotate, folder]
    yield "annotate, 20,000 again", [*annotate, folder]
    yield "annotate, 100 new among them", [*annotate, new_photos(data, folder, 100)]
    yield "annotate, 20,000 with tags, cached", [*annotate, table]

    for ending in ("jpg", "png", "heic"):
        folder = new_photos(data, work / ending, 16, ending, LARGE)
        yield f"extract, 16 of 12 MP, {ending}", [*OURS, "extract", folder]


if __name__ == "__main__":
    pillow_heif.register_heif_opener()
    with tempfile.TemporaryDirectory(dir=cache_folder().parent) as folder:
        cache = shutil.copytree(cache_folder(), Path(folder, "cache"))
        for title, command in jobs(Path(sys.argv[1]), Path(folder)):
            seconds, megabytes, _ = timed(command, cache)
            print(f"{title:36} {seconds:8.3f} s {megabytes:6.0f} MB", flush=True)
