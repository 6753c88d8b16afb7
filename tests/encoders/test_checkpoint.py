import hashlib
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save

from metaclassify.config import config_context
from metaclassify.encoders import find_backbone
from metaclassify.encoders.checkpoint import Checkpoint
from metaclassify.errors import InputError, MissingDependencyError, SettingsError


def sha256(content):
    return hashlib.sha256(content).hexdigest()


WEIGHTS = save({"w": np.arange(3.0)})
FILES = {"model.safetensors": WEIGHTS, "tokenizer.json": b"{}"}
CHECKPOINT = Checkpoint("maker/model", "0" * 40, {name: sha256(x) for name, x in FILES.items()})


@pytest.mark.parametrize("name", FILES)
def test_a_named_folder_serves_the_published_files_and_no_others(tmp_path, monkeypatch, name):
    monkeypatch.setenv("METACLASSIFY_WEIGHTS", str(tmp_path))
    with pytest.raises(MissingDependencyError, match=r"model\.safetensors and tokenizer\.json"):
        CHECKPOINT.locate(name)
    (tmp_path / name).write_bytes(FILES[name])
    assert CHECKPOINT.locate(name) == tmp_path / name
    (tmp_path / name).write_bytes(FILES[name] + b" ")
    with pytest.raises(InputError, match="not the published file"):
        CHECKPOINT.locate(name)


def test_an_unreachable_hub_names_all_that_is_to_be_fetched_and_where_to_put_it(monkeypatch):
    def unreachable(*arguments, **options):
        raise ConnectionError("first line\nsecond line")

    monkeypatch.setattr("huggingface_hub.hf_hub_download", unreachable)
    with pytest.raises(MissingDependencyError) as raised:
        CHECKPOINT.weights()
    message = str(raised.value)
    for name in FILES:
        assert f"huggingface.co/maker/model/resolve/{'0' * 40}/{name}" in message
    assert "--weights DIR" in message
    assert "\n" not in message


@pytest.mark.parametrize("name", ["../secret", "/etc/secret", "a/../../b"])
def test_a_checkpoint_names_nothing_outside_its_folder(name):
    with pytest.raises(SettingsError):
        Checkpoint("maker/model", "main", {name: "0"})


LOCATE = """
from metaclassify.encoders.checkpoint import Checkpoint
import hashlib
files = {"a.json": hashlib.sha256(b"{}").hexdigest()}
for _ in range(2):
    print(Checkpoint("maker/model", "0" * 40, files).locate("a.json").read_text())
"""


def test_a_download_asks_for_the_file_alone_and_only_once(tmp_path):
    requests = []

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            requests.append((self.command, self.path, self.headers["Authorization"]))
            self.send_response(200)
            for header in [("X-Repo-Commit", "0" * 40), ("ETag", "e"), ("Content-Length", "2")]:
                self.send_header(*header)
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(b"{}")

    (tmp_path / "token").write_text("a-saved-login")
    settings = ("HF_", "HUGGING", "METACLASSIFY_WEIGHTS", "DO_NOT_TRACK", "DISABLE_TELEMETRY")
    environment = {k: v for k, v in os.environ.items() if not k.startswith(settings)}
    with HTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, args=[0.01], daemon=True).start()
        environment["HF_ENDPOINT"] = f"http://127.0.0.1:{hub.server_port}"
        environment |= {"HF_HOME": str(tmp_path), "no_proxy": "127.0.0.1"}
        environment["HF_HUB_ETAG_TIMEOUT"] = "1500000000"  # As some mirrors advise.
        command, root = [sys.executable, "-c", LOCATE], Path(__file__).parents[2]
        printed = subprocess.check_output(command, env=environment, cwd=root, text=True)
        hub.shutdown()
    assert printed.split() == ["{}", "{}"]
    path = f"/maker/model/resolve/{'0' * 40}/a.json"
    assert requests == [("HEAD", path, None), ("GET", path, None)]


def test_damaged_weights_are_downloaded_again(tmp_path, monkeypatch):
    def download(*_, force_download, **__):
        if force_download:
            file.write_bytes(WEIGHTS)
        return file

    (file := tmp_path / "model.safetensors").write_bytes(WEIGHTS[:-1] + b"!")
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_, **__: str(file))
    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    assert CHECKPOINT.weights()["w"].tolist() == [0, 1, 2]


def test_one_error_names_the_files_of_every_network_of_the_job(published, tmp_path):
    with config_context(weights=tmp_path), pytest.raises(MissingDependencyError) as raised:
        find_backbone("resnet18+dinov2-s14").parts[""].image_network()
    for name in ("resnet18", "dinov2-s14", "clip-b32"):
        checkpoint = published[name].checkpoint
        for file in checkpoint.sha256:
            assert f"{checkpoint.revision}/{file}" in str(raised.value)
