"""The manual's web service answers over HTTP, on loopback."""

import io
import json
import textwrap
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

import pytest
from toy import read_rows
from werkzeug.datastructures import FileStorage
from werkzeug.serving import make_server
from werkzeug.test import encode_multipart

import metaclassify

PAGE = Path(__file__).parents[1] / "docs" / "python.rst"


@pytest.fixture
def port(model, monkeypatch):
    monkeypatch.chdir(model.parent)
    section = PAGE.read_text(encoding="utf-8").partition("A web service")[2]
    code = section.partition(".. code-block:: python")[2].partition("Then start it")[0]
    assert sum(map(bool, map(str.strip, code.splitlines()))) == 10
    names = {}
    exec(textwrap.dedent(code), names)
    server = make_server("127.0.0.1", 0, names["app"], threaded=True)
    threading.Thread(target=server.serve_forever, args=[0.01]).start()
    yield server.server_port
    server.shutdown()


def post(port, content, tags=()):
    form = {"photo": FileStorage(io.BytesIO(content), "upload"), "tag": list(tags)}
    boundary, body = encode_multipart(form)
    headers = {"Content-Type": f'multipart/form-data; boundary="{boundary}"'}
    with closing(HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        connection.request("POST", "/labels", body, headers)
        response = connection.getresponse()
        return response.status, json.load(response)


def test_uploads_score_as_their_files_and_a_bad_one_is_explained(port, model, table):
    photos = [(Path(row["image"]), row["tags"].split(";")) for row in read_rows(table)[:6]]
    with ThreadPoolExecutor(3) as threads:
        replies = list(threads.map(lambda x: post(port, x[0].read_bytes(), x[1]), photos))
    classifier = metaclassify.load(model)
    for (status, reply), photo in zip(replies, photos, strict=True):
        expected = classifier.predict(*photo)
        assert (status, reply["labels"]) == (200, expected.labels)
        assert reply["scores"] == pytest.approx(expected.scores, abs=1e-6)
    status, reply = post(port, b"no photo")
    assert status == 400
    assert "not a photo" in reply["error"]
