import hashlib

import numpy as np
import pytest
from safetensors.numpy import save_file

from metaclassify.encoders.checkpoint import Checkpoint
from metaclassify.errors import InputError, MissingDependencyError


def checkpoint(sha256="0"):
    return Checkpoint("maker/model", "0" * 40, sha256, "MIT")


def test_a_named_folder_serves_the_published_file_and_no_other(tmp_path, monkeypatch):
    monkeypatch.setenv("METACLASSIFY_WEIGHTS", str(tmp_path))
    with pytest.raises(MissingDependencyError, match=r"has no model\.safetensors"):
        checkpoint().weights()
    file = tmp_path / "model.safetensors"
    save_file({"w": np.arange(3.0)}, file)
    assert checkpoint(hashlib.sha256(file.read_bytes()).hexdigest()).weights()["w"][2] == 2
    with pytest.raises(InputError, match="not the published file"):
        checkpoint().weights()


def test_an_unreachable_hub_says_what_to_fetch_and_where_to_put_it(monkeypatch):
    def unreachable(*arguments, **options):
        raise ConnectionError("first line\nsecond line")

    monkeypatch.setattr("huggingface_hub.hf_hub_download", unreachable)
    with pytest.raises(MissingDependencyError) as raised:
        checkpoint().weights()
    message = str(raised.value)
    assert "huggingface.co/maker/model/resolve/000" in message
    assert "--weights DIR" in message
    assert "\n" not in message
