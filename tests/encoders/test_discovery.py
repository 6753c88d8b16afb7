"""tiny.tar.xz has Transformers' outputs; benchmarks/peers/tiny_checkpoints.py wrote it."""

import json
import os
import pickle
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest

import metaclassify
from metaclassify.collection import read_collection
from metaclassify.encoders import find_backbone, hub
from metaclassify.encoders.state import backbone_from_state, backbone_state
from metaclassify.errors import MetaclassifyError, MissingDependencyError
from metaclassify.features.extract import extract

PIXELS = np.random.default_rng(0).integers(256, size=(1, 16, 16, 3))
LAYOUTS = ["clip-pickled", "clip-image-only", "siglip-sharded", "dinov2", "dinov2-registers"]


@pytest.fixture
def tiny(tmp_path):
    folder = tmp_path / "private"
    shutil.unpack_archive(Path(__file__).with_name("tiny.tar.xz"), folder, filter="data")
    return folder


def stored(backbone):
    return json.loads(json.dumps(backbone_state(backbone)))


@pytest.mark.parametrize(
    ("layout", "dtype", "tolerance"),
    [*((x, "float32", 1e-4) for x in LAYOUTS), ("dinov2-registers", "int8", 0.1)],
)
def test_each_layout_agrees_with_transformers(tiny, layout, dtype, tolerance):
    backbone = backbone_from_state(stored(find_backbone(str(tiny / layout))))
    expected = json.loads((tiny / layout / "expected.json").read_text())
    vectors = backbone.encode_images(PIXELS, dtype)
    assert vectors.shape[1] == sum(backbone.blocks.values())
    np.testing.assert_allclose(vectors[:, : backbone.width], expected["features"], atol=tolerance)
    assert bool(backbone.text_width) == ("texts" in expected)
    if backbone.text_width:
        texts = backbone.encode_texts(["a dog", "a dog on a beach"], dtype)
        np.testing.assert_allclose(texts, expected["texts"], atol=tolerance)


def test_a_model_names_no_folder_and_finds_its_weights_by_their_checksums(tiny, monkeypatch):
    state = stored(find_backbone(str(tiny / "dinov2")))
    assert "private" not in json.dumps(state)
    monkeypatch.setenv("METACLASSIFY_CACHE", str(tiny / "another machine"))
    with pytest.raises(MissingDependencyError, match="pass that folder as --weights"):
        backbone_from_state(state).image_network()
    with metaclassify.config_context(weights=tiny / "dinov2", dtype="float32"):
        backbone = backbone_from_state(state)
    travelled = pickle.loads(pickle.dumps(backbone))
    assert travelled.dtype() == "float32"
    assert travelled.image_network().output_shape == (None, 96)


def test_combined_backbones_give_the_blocks_of_each_with_the_text_tower_first(tiny, table):
    photos = read_collection(table).photos[:3]
    with metaclassify.config_context(dtype="float32"):
        both = backbone_from_state(stored(find_backbone(f"{tiny / 'dinov2'}+clip-b32")))
        alone = [
            extract(photos, find_backbone(str(x))).blocks for x in ("clip-b32", tiny / "dinov2")
        ]
    blocks = extract(photos, both).blocks
    assert {name: block.shape[1] for name, block in blocks.items()} == both.blocks
    for name in alone[0]:
        np.testing.assert_array_equal(blocks[name], alone[0][name])
        np.testing.assert_array_equal(blocks[f"{name}_2"], alone[1][name])


def test_a_hugging_face_name_is_pinned_and_then_needs_no_connection(tiny, monkeypatch):
    snapshot, asked = (tiny / "clip-pickled").rename(tiny / ("c" * 40)), []

    def download(repository, revision, file):
        asked.append(file)
        if not (snapshot / file).exists():
            raise hub.NoSuchFileError
        return snapshot / file

    (snapshot / "preprocessor_config.json").unlink()
    monkeypatch.setattr(hub, "download", download)
    monkeypatch.setattr(
        hub,
        "downloaded",
        lambda *x: snapshot / x[2] if x[2] in asked and (snapshot / x[2]).exists() else None,
    )
    first, count = find_backbone("maker/clip"), len(asked)
    assert (first.name, first.checkpoint.revision) == ("maker/clip", "c" * 40)
    assert find_backbone("maker/clip") == first
    assert len(asked) == count


def test_a_built_in_backbone_is_known_by_its_hugging_face_name():
    assert find_backbone("google/siglip-base-patch16-224").name == "siglip-b16"


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("config.json", '{"model_type": "bert"}', "holds a bert network"),
        ("config.json", "{", "cannot be understood"),
        ("config.json", '{"model_type": "siglip"}', "cannot be understood"),
        ("config.json", '{"model_type": "dinov2", "hidden_act": "mish"}', "mish is not supported"),
        ("config.json", None, "no checkpoint with a config.json"),
        ("model.safetensors", "half", "cannot be read"),
        ("model.safetensors", None, "has no model.safetensors"),
    ],
)
def test_a_folder_that_cannot_serve_is_refused_with_the_cause(tiny, file, content, cause):
    path = tiny / "dinov2" / file
    path.unlink() if content is None else path.write_text(content)
    with pytest.raises(MetaclassifyError, match=cause):
        find_backbone(str(path.parent))


def test_a_pickle_runs_no_code(tiny):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tiny / "ran"),)

    with zipfile.ZipFile(tiny / "clip-pickled" / "pytorch_model.bin", "w") as archive:
        archive.writestr("archive/data.pkl", pickle.dumps({"w": MakesFolder()}))
    with pytest.raises(MetaclassifyError, match="not only tensors"):
        find_backbone(str(tiny / "clip-pickled"))
    assert not (tiny / "ran").exists()
