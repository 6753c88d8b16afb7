import shutil

import pytest
from PIL import Image


def test_undo_leaves_the_folder_as_it_was(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.new("RGB", (32, 32)).save("a.jpg")
    (tmp_path / "results.csv").write_text("image,labels\na.jpg,dog\n")
    run("apply", "results.csv", ".")
    planned = run("undo", ".", "--dry-run").stdout
    assert planned == "delete  a.jpg.xmp  dog\nWould remove 1 keyword in 1 file.\n"
    assert run("undo", ".").stdout == planned.replace("Would remove", "Removed")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.jpg", "results.csv"]
    assert run("undo", ".").stdout == "Nothing was changed.\n"


@pytest.mark.skipif(not shutil.which("exiftool"), reason="needs ExifTool")
def test_taking_embedded_keywords_out_is_not_called_embedding(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.new("RGB", (32, 32)).save("a.jpg")
    (tmp_path / "results.csv").write_text("image,labels\na.jpg,dog\n")
    assert run("apply", "results.csv", ".", "--embed").stdout.startswith("embed  a.jpg  dog\n")
    assert run("undo", ".", "--dry-run").stdout.startswith("update  a.jpg  dog\n")
