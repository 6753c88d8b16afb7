import errno
import json

import h5py
import pytest

import metaclassify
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
        (edit(with_lambda), "damaged"),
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
