import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import click
import numpy as np
import pytest
from toy import draw

from metaclassify.cli.main import COMMANDS, main
from metaclassify.storage import shipped_file

CHECKOUT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    "words", ["", *COMMANDS, "vectors w2v", "vectors wnet", "vectors synthwnet"]
)
def test_every_help_has_an_example_of_its_own_command(run, words):
    examples = run(*words.split(), "--help").stdout.partition("Example:\n")[2]
    assert f"    metaclassify {words}" in examples.partition("\n\n")[0]


@pytest.mark.parametrize("name", COMMANDS)
def test_help_lists_every_option_once(run, name):
    options = run(name, "--help").stdout.partition("Options:")[2]
    listed = re.findall(r"^  (?:-\w, )?(-[\w-]+)", options, re.MULTILINE)
    taken = [x.opts[-1] for x in main.get_command(None, name).params if isinstance(x, click.Option)]
    assert sorted(listed) == sorted([*taken, "--help"])


def test_help_and_early_refusals_never_import_tensorflow(model, table):
    script = f"""
import sys
from click.testing import CliRunner
from metaclassify.cli.main import main
for name in {list(COMMANDS)}:
    assert CliRunner().invoke(main, [name, "--help"]).exit_code == 0, name
for words, cause in [
    (["train", {str(table.parent)!r}, "-o", {str(model)!r}], "no photo has labels"),
    (["annotate", "gone", "--model", {str(model)!r}], "no such file"),
    (["eval", {str(model)!r}, "gone"], "no such file"),
]:
    assert cause in CliRunner().invoke(main, words).stderr, words
assert not {{"tensorflow", "keras"}} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script], check=True, cwd=CHECKOUT)


def test_a_mistyped_command_gets_a_suggestion(run):
    result = run("anotate", "Photos")
    assert (result.exit_code, "Did you mean 'annotate'?" in result.stderr) == (2, True)


def test_the_checkouts_script_prints_no_tensorflow_noise(tmp_path):
    np.save(tmp_path / "f.npy", np.random.default_rng(0).normal(size=(40, 8)))
    (tmp_path / "t.csv").write_text(
        "image,labels\n" + "".join(f"{i}.jpg,l{i % 2}\n" for i in range(40))
    )
    words = ["train", "t.csv", "--features", "f.npy", "--arch", "visual", "-o", "m.h5"]
    script = [sys.executable, CHECKOUT / "bin" / "metaclassify"]
    done = subprocess.run([*script, *words], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.startswith("Saved m.h5: visual, 2 labels")
    assert [x for x in done.stderr.splitlines() if x and not x.startswith("Training")] == []


def test_train_names_its_run_and_info_tells_what_it_holds(run, table, tmp_path):
    options = ["--arch", "ltwin", "--feed", "text", "-m", 2, "-M", 5, "--epochs", 1]
    assert "ltwin-2x5+f:text" in run("train", table, "-o", tmp_path / "m.h5", *options).stdout
    facts = run("info", tmp_path / "m.h5").stdout
    assert all(x in facts for x in ("ltwin-2x5+f:text", "144 train", "tag hashes", "paris"))


def test_eval_writes_json_and_a_report(run, model, table, tmp_path):
    result = run(
        "eval",
        model,
        table,
        "--json",
        tmp_path / "m.json",
        "--report",
        tmp_path / "r.html",
        "--baselines",
    )
    metrics = json.loads((tmp_path / "m.json").read_text())
    assert metrics["map_label"] > 95 and metrics["map_image"] > 95 and metrics["photos"] == 48
    assert f"{metrics['baselines']['neighbour vote']['map_label']:.2f}" in result.stdout
    assert "neighbour vote" in (tmp_path / "r.html").read_text(encoding="utf-8")


def test_annotate_does_the_rest_when_a_photo_is_broken(run, model, tmp_path):
    (folder := tmp_path / "Photos").mkdir()
    draw(folder / "a.png", ["green"], 777).with_suffix(".txt").write_text("Tiber, forum")
    (folder / "b.jpg").touch()
    result = run("annotate", folder, "--model", model, "-o", tmp_path / "out.jsonl")
    assert (result.exit_code, "b.jpg" in result.stderr) == (3, True)
    (line,) = map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines())
    assert set(line) == {"image", "id", "tags", "labels", "new", "scores"}
    assert (line["image"], line["tags"], sorted(line["new"])) == (
        "a.png",
        ["Tiber", "forum"],
        ["green", "rome"],
    )
    assert sorted(path.name for path in folder.iterdir()) == ["a.png", "a.txt", "b.jpg"]


def test_applied_labels_never_come_back_as_tags(run, model, tmp_path):
    (folder := tmp_path / "Photos").mkdir()
    draw(folder / "a.png", ["green"], 777)
    lines = []
    for name in ("before.jsonl", "after.jsonl"):
        run("annotate", folder, "--model", model, "-o", tmp_path / name)
        assert run("apply", tmp_path / name, folder).exit_code == 0
        lines.append(json.loads((tmp_path / name).read_text()))
    assert lines[0]["new"] == ["green"]
    assert lines[1] == lines[0] | {"new": []}


def test_annotate_one_photo_from_names(run, tmp_path):
    result = run("annotate", draw(tmp_path / "a.png", ["blue"], 0), "--labels", "red, blue")
    assert result.stdout.splitlines()[1].split(",")[3] == "blue"


def test_a_terminal_gets_a_list_in_place_of_csv(tmp_path, capsys, monkeypatch):
    draw(tmp_path / "a.png", ["blue"], 0)
    draw(tmp_path / "b.png", [], 1)
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    main(["annotate", str(tmp_path), "--labels", "red,blue"], standalone_mode=False)
    assert re.fullmatch(r"a\.png  blue \d+%\nb\.png  -\n", capsys.readouterr().out)


def test_reasons_reach_json_lines_and_are_not_dropped_from_csv_in_silence(run, tmp_path):
    words = ["annotate", draw(tmp_path / "a.png", ["blue"], 0), "--labels", "blue", "--reasons"]
    assert "no place for reasons" in run(*words).stderr
    assert "no place for reasons" not in run(*words, "-o", tmp_path / "out.jsonl").stderr
    assert list(json.loads((tmp_path / "out.jsonl").read_text())["reasons"]) == ["blue"]


def test_a_shipped_grid_is_found_by_name_and_reads_from_here(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert (
        f"{tmp_path / 'NUS-WIDE'}: no such file"
        in run("experiment", "gong.toml", "-o", "out").stderr
    )
    grids = set(re.findall(r"[\w-]+\.toml", run("experiment", "--help").stdout))
    assert grids == {path.name for path in shipped_file("grids").iterdir()}


def test_neighbours_lists_shared_tags_and_no_copy(run, tmp_path):
    for number, tags in enumerate(["sea, pier", "Sea, pier, dusk", "sea", "desk"]):
        draw(tmp_path / f"{number}.png", [], number).with_suffix(".txt").write_text(tags)
    for ending in ("png", "txt"):
        shutil.copy(tmp_path / f"0.{ending}", tmp_path / f"copy.{ending}")
    lines = run("neighbours", tmp_path, "0.png").stdout.splitlines()[1:]
    assert [x.split() for x in lines] == [
        ["0.667", "1.png", "pier,", "sea"],
        ["0.500", "2.png", "sea"],
    ]
    assert "1.png" in run("neighbours", tmp_path, "0.png", "--neighbours", "text").stdout


def test_extract_exports_a_row_for_each_photo(run, tmp_path):
    draw(tmp_path / "b.png", [], 0)
    (tmp_path / "a.png").touch()
    assert run("extract", tmp_path, "-o", tmp_path / "f.npy").exit_code == 3
    assert np.isfinite(np.load(tmp_path / "f.npy")).sum(axis=1).tolist() == [0, 32]


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        ("train gone.csv -o m.h5", 1, "gone.csv"),
        ("train TABLE -o gone/m.h5", 1, "cannot be written"),
        ("train TABLE -o m.keras", 2, "name it .h5"),
        ("train TABLE -o m.h5 --backbone vgg", 2, "vgg"),
        ("train TABLE -o m.h5 --vocabulary gone.txt", 1, "one term a line"),
        ("scan TABLE --vocabulary gone.txt", 1, "one term a line"),
        ("eval TABLE m.h5", 2, "the model first"),
        ("eval TABLE TABLE", 1, "not a model file"),
        ("annotate TABLE --labels a -o TABLE", 2, "replace an input"),
        ("annotate TABLE --labels a -o out.txt", 2, ".jsonl"),
        ("annotate TABLE --labels a --model m.h5", 2, "one of"),
        ("annotate TABLE --labels photos.csv", 2, "use --vocabulary"),
        ("annotate TABLE --vocabulary sea,sky", 1, "with --labels"),
        ("annotate TABLE -o out.csv --html out.csv", 2, "two outputs"),
        ("apply gone.csv .", 1, "annotate -o"),
        ("apply . photos.csv", 2, "the results first"),
        ("apply review.html .", 2, "press Save"),
        ("experiment gone.toml -o out", 1, "--help lists"),
        ("neighbours TABLE gone.png", 1, "gone.png"),
        ("demo .", 1, "holds other files"),
    ],
)
def test_bad_input_gets_one_line(run, table, tmp_path, monkeypatch, words, status, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "photos.csv").write_text("mine")
    result = run(*(table if word == "TABLE" else word for word in words.split()))
    assert (result.exit_code, result.stdout) == (status, "")
    (line,) = result.stderr.splitlines()
    assert cause in line
