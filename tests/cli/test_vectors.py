import re

import pytest

from metaclassify.semantics.words import imputation, stored


@pytest.fixture
def source(tmp_path):
    rows = ["Sea;sun,train", "sea;sun;dsc01,train", "dsc01;fog,test", "fog,test"]
    lines = [f"{number}.jpg,{row}" for number, row in enumerate(rows)]
    (tmp_path / "photos.csv").write_text("\n".join(["image,tags,split", *lines]))
    for number in range(len(rows)):
        (tmp_path / f"{number}.jpg").touch()
    return tmp_path / "photos.csv"


def printed(result):
    assert result.exit_code == 0, result.output
    return dict(re.split(r"  +", line) for line in result.stdout.splitlines())


def test_coverage_is_reported(run, source, tmp_path):
    (tmp_path / "v.txt").write_text("sea 1 2\nSun 3 4\n")
    table = printed(run("vectors", "wnet", source, "--wnet", tmp_path / "v.txt"))
    assert table["Tags known"] == "2 of 4 (50.0%)"
    assert table["Uses of tags known"] == "4 of 8 (50.0%)"
    assert table["Photos with a known tag"] == "2 of 4 (50.0%)"
    assert table["Commonest unknown tags"] == "dsc01, fog"
    assert stored(table["Key"]).width == 2


def test_own_vectors_are_trained_without_test_photos_and_exported(run, source, tmp_path):
    printed(run("vectors", "w2v", source, "-o", tmp_path / "out.txt"))
    _, *lines = (tmp_path / "out.txt").read_text().splitlines()
    assert sorted(line.split()[0] for line in lines) == ["sea", "sun"]


def test_synthwnet_gives_its_validation_error(run, tmp_path, monkeypatch):
    monkeypatch.setattr(imputation, "HIDDEN_WIDTHS", (8, 8))
    path = tmp_path / "v.txt"
    path.write_text("".join(f"w{number} {number % 3} 1\n" for number in range(20)))
    table = printed(run("vectors", "synthwnet", "--w2v", path, "--wnet", path))
    assert 0 <= float(table["Validation error"]) < 0.3


@pytest.mark.parametrize("words", [["w2v"], ["synthwnet"], ["wnet", "--w2v", "v.txt"]])
def test_wrong_usage(run, words):
    result = run("vectors", *words)
    assert result.exit_code == 2
    assert "--w" in result.stderr
