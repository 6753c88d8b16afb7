import os
import shutil

import pytest
from PIL import Image

from metaclassify.errors import OutputError

COMMANDS = [
    "scan TABLE -o out.jsonl",
    "annotate TABLE --model MODEL -o out.csv",
    "annotate TABLE --model MODEL -o out.jsonl",
    "annotate TABLE --model MODEL --html out.html",
    "eval MODEL TABLE --json out.json",
    "eval MODEL TABLE --report out.html",
    "extract TABLE -o out.npy",
]


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_replaces_only_its_unedited_output(run, table, model, cache, tmp_path, command):
    words = [{"TABLE": table, "MODEL": model}.get(word, word) for word in command.split()]
    output = tmp_path / words[-1]
    assert run(*words).exit_code == 0
    content = output.read_bytes()
    output.unlink()
    (cache / "outputs.sqlite").unlink()
    output.write_bytes(content)  # Now it has no record, as if an earlier release had written it.
    assert run(*words).exit_code == 0
    output.write_bytes(content + b"\n")
    assert "--force" in run(*words).stderr
    assert output.read_bytes() == content + b"\n"
    assert run(*words, "--force").exit_code == 0
    assert output.read_bytes() != content + b"\n"


@pytest.mark.parametrize("name", ["P/a.jpg", "P/a.txt", "P/metadata.csv", "terms.txt", "link.txt"])
def test_force_spares_the_inputs(run, tmp_path, name):
    (tmp_path / "P").mkdir()
    Image.new("RGB", (8, 8)).save("P/a.jpg")
    for text in ("P/a.txt", "P/metadata.csv", "terms.txt"):
        (tmp_path / text).write_text("dog\n")
    os.link("terms.txt", "link.txt")
    before = (tmp_path / name).read_bytes()
    assert run("annotate", "P", "--vocabulary", "terms.txt", "--html", name, "--force").exit_code
    assert (tmp_path / name).read_bytes() == before


def test_a_model_is_saved_over_a_model_alone(run, trained, table, model, cache, tmp_path):
    shutil.copyfile(model, "unrecorded.h5")
    (cache / "outputs.sqlite").unlink()
    trained().save("unrecorded.h5")
    (other := tmp_path / "other.h5").write_text("mine")
    assert "--force" in run("train", table, "-o", other).stderr
    with pytest.raises(OutputError, match="force"):
        trained().save(other)
    assert other.read_text() == "mine"
    trained().save(other, force=True)
    assert other.read_bytes() == model.read_bytes()
