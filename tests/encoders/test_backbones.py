"""reference.json holds Transformers' outputs; benchmarks/peers/reference_values.py wrote it."""

import json
import os
from pathlib import Path

import numpy as np
import pytest

from metaclassify.encoders import BACKBONES, multilingual, runtime

REFERENCE = json.loads(Path(__file__).with_name("reference.json").read_text())


def waves():
    y, x, channel = np.indices((224, 224, 3))
    return np.uint8(127 + 120 * np.sin(x / (9 + 7 * channel)) * np.cos(y / (31 - 6 * channel)))


def error(vectors, expected):
    sums = np.stack([part.sum(axis=1) for part in np.array_split(vectors, 24, axis=1)], axis=1)
    return np.linalg.norm(sums - expected) / np.linalg.norm(expected)


@pytest.fixture(autouse=True)
def few_networks_in_memory(monkeypatch):
    monkeypatch.setattr(runtime, "_runners", {})


def large(*case):
    """CLIP L/14 is 1.7 GB, and takes minutes."""
    reason = "set TEST_LARGE_BACKBONES=1"
    skip = pytest.mark.skipif(not os.environ.get("TEST_LARGE_BACKBONES"), reason=reason)
    return pytest.param(*case, marks=skip)


@pytest.mark.parametrize(
    ("name", "dtype", "tolerance"),
    [
        *((name, "float32", 0.001) for name in BACKBONES if name != "clip-l14"),
        ("clip-b32", "int8", 0.15),
        ("clip-b32", "bfloat16", 0.08),
        ("siglip-b16", "int8", 0.15),
        ("resnet18", "int8", 0.15),
        ("dinov2-s14", "int8", 0.15),
        large("clip-l14", "float32", 0.001),
        large("clip-l14", "int8", 0.15),
    ],
)
def test_images_agree_with_transformers(published, name, dtype, tolerance):
    backbone = published[name]
    vectors = backbone.encode_images(np.stack([waves() // 2, waves()]), dtype)
    *starts, width = np.cumsum(list(backbone.blocks.values()))
    assert vectors.shape[1] == width
    for block, part in zip(backbone.blocks, np.hsplit(vectors[1:], starts), strict=True):
        assert error(part, REFERENCE[name][block]) < tolerance, block


@pytest.mark.parametrize(
    ("name", "dtype", "tolerance"),
    [
        ("clip-b32", "float32", 0.001),
        ("clip-b32", "int8", 0.08),
        ("clip-b32", "bfloat16", 0.08),
        ("clip-b32-multilingual", "float32", 0.001),
        ("clip-b32-multilingual", "int8", 0.08),
        ("siglip-b16", "float32", 0.001),
        ("siglip-b16", "int8", 0.15),
        large("clip-l14", "float32", 0.001),
        large("clip-l14", "int8", 0.08),
    ],
)
def test_texts_agree_with_transformers(published, name, dtype, tolerance):
    encoder = published.get(name) or multilingual(published["clip-b32"])
    vectors = encoder.encode_texts(REFERENCE["texts"], dtype)
    assert error(vectors, REFERENCE[name]["texts"]) < tolerance


def test_a_common_word_is_one_token(published):
    words = ["pizza", "Paris", "Schmetterling", "hot dog"]
    assert list(map(published["clip-b32"].knows, words)) == [True, True, False, False]


def test_company_in_a_batch_changes_nothing(published):
    clip, pixels = published["clip-b32"], np.stack([waves(), waves()[::-1] // 2])
    together = clip.encode_images(pixels, "int8")
    np.testing.assert_allclose(clip.encode_images(pixels[1:], "int8")[0], together[1], atol=1e-5)
    texts = ["beach", "beach hut", "x " * 200, "<|endoftext|> dog"]
    texts += [f"a photo of pier {number**3}" for number in range(40)]
    backwards = clip.encode_texts(texts[::-1], "int8")[::-1]
    np.testing.assert_allclose(clip.encode_texts(texts, "int8"), backwards, atol=1e-4)
