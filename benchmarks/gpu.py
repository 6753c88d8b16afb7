"""Extraction and training on a GPU, beside PyTorch, and how well they agree with the CPU.

    KERAS_BACKEND=jax python benchmarks/gpu.py TABLE PHOTOS CHECKPOINT PEERS_PYTHON

PHOTOS is a folder with nothing else in it, and CHECKPOINT a CLIP as Transformers saves it. The
CPU's part is done by a second process, which is shown no GPU.
"""

import multiprocessing
import os
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from timing import CALL, OURS, timed

import metaclassify
from metaclassify.collection import read_collection
from metaclassify.encoders import find_backbone
from metaclassify.encoders.runtime import batch_size, has_gpu
from metaclassify.features.decode import views
from metaclassify.features.geometry import unit
from metaclassify.storage import cache_folder

PEER = Path(__file__).with_name("peers") / "torch_gpu.py"


def race(name: str, ours: list, peer: list) -> None:
    with tempfile.TemporaryDirectory() as cache:
        first, second = (timed(command, Path(cache)).seconds for command in (ours, peer))
    print(f"{name:12} {first:7.2f} s, PyTorch {second:7.2f} s, {second / first:.2f}x", flush=True)


def hide_gpu() -> None:
    os.environ.update(CUDA_VISIBLE_DEVICES="", JAX_PLATFORMS="cpu", METACLASSIFY_DTYPE="bfloat16")
    assert not has_gpu()


def encoded(name: str, pixels: np.ndarray, dtype: str) -> np.ndarray:
    backbone = find_backbone(name)
    return unit(backbone.encode_images(pixels, dtype)[:, : backbone.width])


def scores(model: Path, photos) -> np.ndarray:
    return metaclassify.evaluate(metaclassify.load(model), photos).scores


def check_backbone(name: str, collection, cpu: ProcessPoolExecutor) -> None:
    backbone, photos = find_backbone(name), collection.photos[: batch_size("bfloat16")]
    pixels = np.vstack([views(x.path, backbone.side) for x in photos])
    expected = cpu.submit(encoded, name, pixels[:32], "float32").result()
    worst = (encoded(name, pixels, "bfloat16")[:32] * expected).sum(axis=1).min()
    start = time.perf_counter()
    for _ in range(20):
        backbone.encode_images(pixels, "bfloat16")
    rate = 20 * len(pixels) / (time.perf_counter() - start)
    print(f"network      {rate:.0f} photos/s; worst cosine to the CPU's float32 {worst:.4f}")


def check_model(arch: str, table: str, backbone: str, cpu: ProcessPoolExecutor) -> None:
    collection = read_collection(table)
    some = collection.with_photos([x for x in collection.photos if x.split == "test"][:256])
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "model.h5")
        train = [*OURS, "train", table, "--arch", arch, "--backbone", backbone, "-o", model]
        _, seconds = (timed(train, cache_folder()).seconds for _ in range(2))
        gap = np.abs(scores(model, some) - cpu.submit(scores, model, some).result()).max()
    print(
        f"{arch:12} {seconds:.1f} s to train, features cached; scores within {gap:.4f} of the CPU's"
    )


if __name__ == "__main__":
    table, photos, checkpoint, peers = sys.argv[1:]
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # Several processes share the GPU.
    if not has_gpu():
        sys.exit("Keras sees no GPU.")
    extract = [*OURS, "extract", photos, "--backbone", checkpoint]
    for _ in range(2):  # The first round warms the disk's cache.
        race("extract", extract, [peers, PEER, "extract", checkpoint, photos])
    for feed in ("id", "text"):
        race(f"ltwin, {feed}", [*CALL, "training", "ltwin", feed], [peers, PEER, "training", feed])
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), hide_gpu) as cpu:
        check_backbone(checkpoint, read_collection(table), cpu)
        for arch in ("fusion", "ltwin"):
            check_model(arch, table, checkpoint, cpu)
