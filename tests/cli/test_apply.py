import pytest
from PIL import Image


@pytest.fixture(autouse=True)
def library(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.new("RGB", (32, 32)).save("a.jpg")
    (tmp_path / "results.csv").write_text("image,labels\na.jpg,Animals|Dog;sky\n")


def test_shows_the_changes_then_makes_them_once(run, tmp_path):
    planned = run("apply", "results.csv", ".", "--dry-run").stdout
    assert planned == "create  a.jpg.xmp  Animals|Dog; sky\nWould add 2 keywords in 1 file.\n"
    assert not (tmp_path / "a.jpg.xmp").exists()
    assert run("apply", "results.csv", ".").stdout == planned.replace("Would add", "Added")
    assert run("apply", "results.csv", ".").stdout == "Nothing was changed.\n"


def test_for_chooses_the_naming(run, tmp_path):
    assert run("apply", "results.csv", ".", "--for", "CaptureOne").exit_code == 0
    assert (tmp_path / "a.xmp").exists()


def test_a_broken_sidecar_is_named_and_left_alone(run, tmp_path):
    (tmp_path / "a.xmp").write_text("<broken")
    result = run("apply", "results.csv", ".")
    assert (result.exit_code, (tmp_path / "a.xmp").read_text()) == (3, "<broken")
    assert result.stderr.startswith("Skipped a.jpg: ")
    assert "a.xmp: its XMP cannot be parsed" in result.stderr


def test_takes_the_several_sources_that_were_annotated(run, tmp_path):
    for folder, colour in (("A", "red"), ("B", "blue")):
        (tmp_path / folder).mkdir()
        Image.new("RGB", (32, 32), colour).save(f"{folder}/a.jpg")
    (tmp_path / "results.csv").write_text("image,labels\nA/a.jpg,dog\nB/a.jpg,cat\n")
    assert run("apply", "results.csv", "A", "B").stdout.endswith("Added 2 keywords in 2 files.\n")
    assert run("undo", "A", "B").stdout.endswith("Removed 2 keywords in 2 files.\n")
