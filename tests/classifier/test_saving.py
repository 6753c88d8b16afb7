import errno
import io
import json

import h5py
import numpy as np
import pytest

import metaclassify
from metaclassify.classifier.container import ModelFile, write_model
from metaclassify.errors import ModelFileError, OutputError


def test_the_file_has_no_file_names_and_no_tag_text(model, table):
    content = model.read_bytes()
    assert b"paris" in content
    for secret in ("louvre", "vatican", "noise1", ".png", "photos.csv", table.parent.name):
        assert secret.encode() not in content


def edit(change):
    def damage(path):
        with h5py.File(path, "r+") as file:
            change(file)

    return damage


def with_lambda(file):
    config = json.loads(file.attrs["model_config"])
    code = {"class_name": "__lambda__", "config": {"code": "", "defaults": None, "closure": None}}
    config["config"]["layers"][-1] |= {"class_name": "Lambda", "config": {"function": code}}
    file.attrs["model_config"] = json.dumps(config)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda path: path.unlink(), "No such file"),
        (lambda path: path.write_text("a,b"), "not a model file"),
        (lambda path: path.write_bytes(path.read_bytes()[:50_000]), "cut short"),
        (edit(lambda file: file.pop("metaclassify")), "not made by metaclassify"),
        (edit(lambda file: file.pop("metaclassify/arrays/bank")), "damaged"),
        (edit(lambda file: file["metaclassify"].attrs.create("format", 99)), "upgrade"),
        (edit(lambda file: file.update(x=h5py.ExternalLink("other.h5", "/"))), "outside itself"),
        (
            edit(lambda file: file.create_dataset("x", (2**40,), "f4", chunks=(8,))),
            "outside itself",
        ),
    ],
)
def test_a_bad_file_is_named_with_its_cause(model, damage, cause):
    damage(model)
    with pytest.raises(ModelFileError, match=rf"model\.h5: .*{cause}"):
        metaclassify.load(model)


def test_a_full_disk_leaves_the_earlier_model(trained, model, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "")

    before = model.read_bytes()
    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(OutputError, match="No space"):
        trained(arch="visual").save(model)
    assert [path.read_bytes() for path in model.parent.iterdir()] == [before]


def test_any_flipped_bit_is_refused(model):
    whole = model.read_bytes()
    places = np.random.default_rng(0).integers(len(whole), size=40)
    for place in [*places, *range(len(whole) - 17, len(whole))]:
        model.write_bytes(whole[:place] + bytes([whole[place] ^ 4]) + whole[place + 1 :])
        with pytest.raises(ModelFileError, match="damaged"):
            metaclassify.load(model)


def test_code_is_not_run_even_from_a_file_with_a_right_checksum(model):
    stored = ModelFile.open(model)
    with h5py.File(network := io.BytesIO(stored.network), "r+") as file:
        with_lambda(file)
    write_model(model, network.getvalue(), stored.state)
    with pytest.raises(ModelFileError, match="damaged"):
        metaclassify.load(model)
