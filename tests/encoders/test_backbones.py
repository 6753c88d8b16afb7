"""reference.json holds Transformers' outputs; benchmarks/peers/reference_values.py wrote it."""

import json
from pathlib import Path

import numpy as np
import pytest

from metaclassify.encoders import BACKBONES, runtime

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


@pytest.mark.parametrize(
    ("name", "dtype", "tolerance"),
    [
        *((name, "float32", 0.001) for name in BACKBONES),
        ("clip-b32", "int8", 0.15),
        ("clip-b32", "bfloat16", 0.08),
        ("siglip-b16", "int8", 0.15),
        ("resnet18", "int8", 0.15),
    ],
)
def test_images_agree_with_transformers(published, name, dtype, tolerance):
    backbone = published[name]
    vectors = backbone.encode_images(np.stack([waves() // 2, waves()]), dtype)
    features, mean, _ = np.hsplit(vectors[1:], np.cumsum([backbone.width, backbone.patch_width]))
    assert error(features, REFERENCE[name]["image"]) < tolerance
    assert vectors.shape[1] == sum(backbone.blocks.values())
    if backbone.patch_width:
        assert error(mean, REFERENCE[name]["details"]) < tolerance


@pytest.mark.parametrize(
    ("name", "dtype", "tolerance"),
    [
        ("clip-b32", "float32", 0.001),
        ("clip-b32", "int8", 0.08),
        ("clip-b32", "bfloat16", 0.08),
        ("siglip-b16", "float32", 0.001),
        ("siglip-b16", "int8", 0.15),
    ],
)
def test_texts_agree_with_transformers(published, name, dtype, tolerance):
    vectors = published[name].encode_texts(REFERENCE["texts"], dtype)
    assert error(vectors, REFERENCE[name]["texts"]) < tolerance


def test_company_in_a_batch_changes_nothing(published):
    clip, pixels = published["clip-b32"], np.stack([waves(), waves()[::-1] // 2])
    together = clip.encode_images(pixels, "int8")
    np.testing.assert_allclose(clip.encode_images(pixels[1:], "int8")[0], together[1], atol=1e-5)
    texts = ["beach", "beach hut", "x " * 200, "<|endoftext|> dog"]
    texts += [f"a photo of pier {number**3}" for number in range(40)]
    backwards = clip.encode_texts(texts[::-1], "int8")[::-1]
    np.testing.assert_allclose(clip.encode_texts(texts, "int8"), backwards, atol=1e-4)
