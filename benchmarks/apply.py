"""How fast ``apply`` writes sidecars, and how ``apply --embed`` compares with ExifTool alone.

    python benchmarks/apply.py SOURCE [SIDECARS [EMBEDDED]]

The photos of SOURCE are copied, and repeated if it has too few. Each gets its own labels as
keywords, or three of 24 at random if it has none. ExifTool has the easier job of giving every photo
the same three, in the same three fields.
"""

import json
import random
import resource
import shutil
import sys
import tempfile
from itertools import cycle, islice
from pathlib import Path

from timing import OURS, timed

from metaclassify.collection import Photo, read_collection
from metaclassify.collection.identity import identify

LABELS = [f"keyword {number}" for number in range(24)]
FIELDS = ("XMP-dc:Subject", "XMP-lr:HierarchicalSubject", "XMP-digiKam:TagsList")


def make_library(originals: list[Photo], count: int, work: Path) -> tuple[Path, Path]:
    """A folder of photos and its results file, with the cache as ``annotate`` leaves it."""
    (folder := work / "Photos").mkdir(parents=True)
    chance, lines = random.Random(0), []
    originals = originals[:count]
    pairs = zip(originals, identify([photo.path for photo in originals]), strict=True)
    for number, (original, identity) in enumerate(islice(cycle(pairs), count)):
        name = f"{number:06}{Path(original.path).suffix}"
        labels = original.labels or chance.sample(LABELS, 3)
        shutil.copyfile(original.path, folder / name)
        lines.append(json.dumps({"image": name, "id": identity, "labels": labels, "new": labels}))
    (results := work / "results.jsonl").write_text("\n".join(lines))
    timed([*OURS, "scan", folder], work / "cache")
    return results, folder


def measure(title: str, command: list, work: Path) -> float:
    before = processor_seconds()
    seconds = timed(command, work / "cache").seconds
    print(f"{title:34} {seconds:6.1f} s, {processor_seconds() - before:6.1f} s of CPU", flush=True)
    return seconds


def processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def time_sidecars(originals: list[Photo], count: int, work: Path) -> None:
    results, folder = make_library(originals, count, work)
    measure(f"apply, {count:,} new sidecars", [*OURS, "apply", results, folder], work)
    measure("undo", [*OURS, "undo", folder], work)


def time_embedding(originals: list[Photo], count: int, work: Path) -> None:
    results, folder = make_library(originals, count, work)
    copy = shutil.copytree(folder, work / "Copy")
    assignments = [f"-{field}+={label}" for field in FIELDS for label in LABELS[:3]]
    peer = ["exiftool", "-q", "-overwrite_original", *assignments, copy]
    theirs = measure(f"one ExifTool call, {count:,} photos", peer, work)
    ours = measure("apply --embed", [*OURS, "apply", results, folder, "--embed"], work)
    print(f"ExifTool's time over ours: {theirs / ours:.2f}")


if __name__ == "__main__":
    photos = read_collection(sys.argv[1]).photos
    counts = [*map(int, sys.argv[2:]), *(20_000, 600)[len(sys.argv) - 2 :]]
    for job, count in zip((time_sidecars, time_embedding), counts, strict=True):
        with tempfile.TemporaryDirectory() as work:
            job(photos, count, Path(work))
