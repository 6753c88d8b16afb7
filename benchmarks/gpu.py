"""Each backbone and model on the GPU: its speed, and how well it agrees with the CPU.

    KERAS_BACKEND=jax python benchmarks/gpu.py TABLE [NAMES]

The CPU's part is done by a second process, which is shown no GPU.
"""

import multiprocessing
import os
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

import metaclassify
from metaclassify.collection import read_collection
from metaclassify.encoders import BACKBONES
from metaclassify.encoders.runtime import batch_size, default_dtype, has_gpu
from metaclassify.features.decode import square_pixels
from metaclassify.features.geometry import unit
from metaclassify.methods import METHODS

WORDS = ["a photo of brighton pier", "a photo of dusk", "a photo of a dog"]


def hide_gpu(dtype: str) -> None:
    os.environ.update(CUDA_VISIBLE_DEVICES="", JAX_PLATFORMS="cpu", METACLASSIFY_DTYPE=dtype)
    assert not has_gpu()


def encoded(name: str, pixels: np.ndarray, dtype: str) -> list[np.ndarray]:
    backbone = BACKBONES[name]
    vectors = [backbone.encode_images(pixels, dtype)[:, : backbone.width]]
    if backbone.text_width:
        vectors.append(backbone.encode_texts(WORDS, dtype))
    return [unit(x) for x in vectors]


def scores(model: Path, photos) -> np.ndarray:
    return metaclassify.evaluate(metaclassify.load(model), photos).scores


def check_backbone(name: str, collection, cpu: ProcessPoolExecutor) -> str:
    backbone, dtype = BACKBONES[name], default_dtype()
    photos = collection.photos[: batch_size(dtype)]
    pixels = np.stack([square_pixels(x.path, backbone.side, backbone.share) for x in photos])
    expected = cpu.submit(encoded, name, pixels[:32], "float32").result()
    pairs = zip(encoded(name, pixels, dtype), expected, strict=True)
    worst = min((x[: len(y)] * y).sum(axis=1).min() for x, y in pairs)
    start = time.perf_counter()
    for _ in range(20):
        backbone.encode_images(pixels, dtype)
    rate = 20 * len(pixels) / (time.perf_counter() - start)
    return f"{rate:6.0f} photos/s in {dtype}; worst cosine to the CPU's float32 {worst:.4f}"


def check_model(name: str, collection, cpu: ProcessPoolExecutor) -> str:
    start = time.perf_counter()
    options = {"narrow": 4, "epochs": 2} if name == "alexnet" else {}
    classifier = metaclassify.train(collection, arch=name, **options)
    seconds = time.perf_counter() - start
    some = collection.with_photos([x for x in collection.photos if x.split == "test"][:256])
    with tempfile.TemporaryDirectory() as folder:
        classifier.save(model := Path(folder, "model.h5"))
        gap = np.abs(scores(model, some) - cpu.submit(scores, model, some).result()).max()
    return f"{seconds:6.1f} s to train; scores within {gap:.4f} of the CPU's"


if __name__ == "__main__":
    if not has_gpu():
        sys.exit("Keras sees no GPU.")
    collection, fresh = read_collection(sys.argv[1]), multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, fresh, hide_gpu, [default_dtype()]) as cpu:
        for name in sys.argv[2:] or [*BACKBONES, *METHODS]:
            check = check_backbone if name in BACKBONES else check_model
            print(f"{name:12}", check(name, collection, cpu), flush=True)
