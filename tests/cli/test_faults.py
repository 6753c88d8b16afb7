"""Whole processes that are killed, or given files made to exhaust their memory."""

import json
import random
import struct
import subprocess
import sys
import time
import zlib
from pathlib import Path

import pytest
from toy import draw

TESTS = Path(__file__).parents[1]
WITH_TOY = f"""
import os, resource, sys
sys.path[:0] = [{str(TESTS)!r}, {str(TESTS.parent)!r}]
from toy import ToyBackbone
from metaclassify.cli.main import main
from metaclassify.encoders import BACKBONES
BACKBONES["clip-b32"] = ToyBackbone()
"""
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's signals and limits")


def start(*words, before=""):
    script = f"{WITH_TOY}{before}\nprint(flush=True)\nmain()"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    process = subprocess.Popen([sys.executable, "-c", script, *map(str, words)], **pipes)
    process.stdout.readline()
    return process


def test_killed_runs_damage_nothing_and_a_rerun_finishes(run, table, tmp_path, monkeypatch):
    results, luck = tmp_path / "results.jsonl", random.Random(0)
    annotate = ["annotate", table, "--labels", "red,blue", "-o", results]
    run(*annotate)
    whole = results.read_bytes()
    monkeypatch.setenv("METACLASSIFY_CACHE", str(tmp_path / "cache"))
    for words in (["extract", table], annotate) * 2:
        with start(*words, before="import metaclassify.classifier.named") as process:
            time.sleep(luck.uniform(0.05, 0.6))
            process.kill()
        assert results.read_bytes() == whole
    results.unlink()
    assert run(*annotate).exit_code == 0
    assert results.read_bytes() == whole


def test_training_killed_as_it_saves_leaves_the_earlier_model(model, table):
    before, die = model.read_bytes(), "os.fsync = lambda file: os.kill(os.getpid(), 9)"
    with start(
        "train", table, "-o", model, "--arch", "visual", "--epochs", 1, before=die
    ) as process:
        assert process.wait() == -9
    assert model.read_bytes() == before


def test_bombs_are_named_under_a_memory_cap_and_the_rest_is_done(tmp_path):
    (folder := tmp_path / "Photos").mkdir()
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
    sidecars = {
        "entities.png.xmp": f'<!DOCTYPE x [<!ENTITY e0 "ha">{entities}]><x>&e10;</x>',
        "nesting.png.xmp": "<a>" * 100_000 + "</a>" * 100_000,
        "brackets.png.json": "[" * 500_000,
        "tags.png.txt": "\n".join(map(str, range(50_000))),
        "size.png.xmp": "",
    }
    for number, (name, text) in enumerate(sidecars.items()):
        draw(folder / Path(name).stem, [], number)
        (folder / name).write_text(text)
    with (folder / "size.png.xmp").open("wb") as sparse_file:
        sparse_file.truncate(2**32)
    content = bytearray(draw(folder / "pixels.png", [], 9).read_bytes())
    content[16:24] = struct.pack(">II", 60_000, 60_000)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    (folder / "pixels.png").write_bytes(content)

    cap = "resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))"
    with start(
        "annotate", folder, "--labels", "red", "-o", tmp_path / "r.jsonl", before=cap
    ) as process:
        errors = process.communicate()[1]
    assert process.returncode == 3, errors
    assert all(name in errors for name in [*sidecars, "pixels.png"])
    assert len([json.loads(x) for x in (tmp_path / "r.jsonl").read_text().splitlines()]) == 5
