import hashlib
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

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


LOCATE = """
from metaclassify.encoders.checkpoint import Checkpoint
for _ in range(2):
    print(Checkpoint("maker/model", "0" * 40, "", "").locate("a.json").read_text())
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
        command, root = [sys.executable, "-c", LOCATE], Path(__file__).parents[2]
        printed = subprocess.check_output(command, env=environment, cwd=root, text=True)
        hub.shutdown()
    assert printed.split() == ["{}", "{}"]
    path = f"/maker/model/resolve/{'0' * 40}/a.json"
    assert requests == [("HEAD", path, None), ("GET", path, None)]


def test_damaged_weights_in_the_cache_say_what_to_fetch(tmp_path, monkeypatch):
    (file := tmp_path / "model.safetensors").write_bytes(b"half")
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_, **__: str(file))
    with pytest.raises(InputError, match=r"model\.safetensors: cannot be read .*; fetch https"):
        checkpoint().weights()
