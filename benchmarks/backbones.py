"""Each backbone's accuracy against its speed.

    python benchmarks/backbones.py TABLE [BACKBONES] [--speed-only]

Accuracy is the default model's map_label in training, which is cross-validated on a table with no
split. Speed is the processor time that the networks take for one photo.
"""

import time

import click
import numpy as np

import metaclassify
from metaclassify.collection import Photo, read_collection
from metaclassify.encoders import Backbone, find_backbone
from metaclassify.encoders.runtime import batch_size
from metaclassify.features.decode import views
from metaclassify.features.geometry import unit

NAMES = (
    *("resnet18", "resnet50", "clip-b32", "dinov2-s14", "clip-b32+dinov2-s14", "siglip-b16"),
    *("siglip-b16+dinov2-s14", "clip-l14", "clip-l14+siglip-b16+dinov2-s14"),
)


def pixels_of(photos: list[Photo], part: Backbone) -> np.ndarray:
    return np.vstack([views(x.path, part.side) for x in photos])


def milliseconds(part: Backbone, photos: list[Photo]) -> float:
    dtype, times = part.dtype(), []
    pixels = pixels_of(photos[: batch_size(dtype)], part)
    for _ in range(3):
        start = time.process_time()
        part.encode_images(pixels, dtype)
        times.append(time.process_time() - start)
    return 1000 * min(times) / len(pixels)


def agreement(part: Backbone, photos: list[Photo]) -> str:
    pixels = pixels_of(photos[:16], part)
    rounded, exact = (part.encode_images(pixels, x)[:, : part.width] for x in ("int8", "float32"))
    cosines = (unit(rounded) * unit(exact)).sum(axis=1)
    return f"int8 to float32: cosine {np.median(cosines):.4f}, worst {cosines.min():.4f}"


@click.command(help=__doc__)
@click.argument("table", type=click.Path(exists=True))
@click.argument("names", nargs=-1)
@click.option("--speed-only", is_flag=True)
def main(table: str, names: tuple[str, ...], speed_only: bool) -> None:
    collection, speeds = read_collection(table), {}
    for name in names or NAMES:
        parts = list(find_backbone(name).parts.values())
        speeds |= {
            x.name: milliseconds(x, collection.photos) for x in parts if x.name not in speeds
        }
        line = f"{name:32} {sum(speeds[x.name] for x in parts):5.0f} ms a photo"
        if not speed_only:
            history = metaclassify.train(collection, backbone=name).history
            line += f"  map_label {history['validation_map_label']:.1f}"
            line += f"  {agreement(parts[0], collection.photos)}" if len(parts) == 1 else ""
        print(line, flush=True)


if __name__ == "__main__":
    main()
