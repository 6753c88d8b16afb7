import csv
import json
import shutil
import statistics
from dataclasses import replace

import numpy as np
import pytest
from toy import ToyBackbone, draw, read_rows, write_table

import metaclassify
from metaclassify.collection import read_collection
from metaclassify.collection.answers import Answer, AnswerStore
from metaclassify.encoders import BACKBONES
from metaclassify.errors import InputError, OutputError
from metaclassify.experiments import perform, run_experiment, variations
from metaclassify.experiments.fingerprint import Fingerprints
from metaclassify.experiments.grid import read_grid
from metaclassify.experiments.run import Run
from metaclassify.storage import shipped_file

GRID = """
source = "photos.csv"
splits = 2
[tables.methods]
method = [{ name = "=kNN & co_", arch = "knn" }, { name = "SVM", arch = "svm" }]
[tables.again]
splits = 1
model = [{ arch = "knn" }, { arch = "ltn", epochs = 1 }]
overlap = [1.0, 0.5]
"""


def test_a_grid_gives_tables_and_plots_shares_runs_and_resumes(run, table, tmp_path):
    (tmp_path / "grid.toml").write_text(GRID)
    out = tmp_path / "out"
    command = ["experiment", tmp_path / "grid.toml", "--data", table.parent, "-o", out]
    first = run(*command)
    assert first.exit_code == 0, first.output
    files = sorted((out / "runs").iterdir())
    assert len(files) == 4 + 3

    saved = [json.loads(file.read_text()) for file in files]
    svm = [x["metrics"]["map_label"] for x in saved if x["run"]["training"]["arch"] == "svm"]
    rows = list(csv.DictReader((out / "methods.csv").read_text().splitlines()))
    assert rows[0]["method"] == "'=kNN & co_"
    assert float(rows[1]["map_label"]) == pytest.approx(statistics.mean(svm), abs=1e-3)
    assert float(rows[1]["map_label_deviation"]) == pytest.approx(statistics.stdev(svm), abs=1e-3)
    assert min(float(row["map_label"]) for row in rows) > 65
    assert r"=kNN \& co\_ & 2 & " in (out / "methods.tex").read_text()
    assert "| SVM | 2 | " in (out / "methods.md").read_text(encoding="utf-8")
    plots = {
        "methods-map_label.png",
        "methods-gains.png",
        "methods-labels.png",
        "again-map_image.png",
    }
    assert plots <= {path.name for path in out.iterdir()}

    files[0].write_text("{")
    times = [file.stat().st_mtime_ns for file in files[1:]]
    assert run(*command).stdout == first.stdout
    assert [file.stat().st_mtime_ns for file in files[1:]] == times


def test_photos_that_are_set_aside_are_the_external_pool_and_nothing_else(table, monkeypatch):
    made, train = [], metaclassify.train
    monkeypatch.setattr(perform, "train", lambda *x, **y: made.append(train(*x, **y)) or made[0])
    options = {"arch": "ltn", "epochs": 1, "protocol": "external", "set_aside": 40}
    perform.perform(Run.of(options | {"source": str(table)}, split=0), "")
    pool, learned = made[0].external.photos.seeds, made[0].learned
    assert (len(pool), len(learned), len({*pool, *learned})) == (40, 160, 200)


def test_the_classic_baseline_runs_from_pixels(run, table, tmp_path):
    grid = 'source = "photos.csv"\n[tables.a]\nbackbone = "classic"\n'
    grid += 'words = 8\nphotos = 50\narch = "svm"'
    (tmp_path / "grid.toml").write_text(grid)
    result = run("experiment", tmp_path / "grid.toml", "--data", table.parent, "-o", tmp_path)
    assert float(result.stdout.split()[-2]) > 60


@pytest.mark.parametrize("path", sorted(shipped_file("grids").iterdir()), ids=lambda x: x.name)
def test_shipped_grids_are_valid_and_repeat_no_row(path):
    for table in read_grid(path):
        assert len({row.runs[0].canonical() for row in table.rows}) == len(table.rows) > 1


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("arch = ", "not TOML"),
        ('source = "a.csv"', "no tables"),
        ("[tables.a]", "no source"),
        ('source = "a.csv"\n[tables.a]\narch = ["ltn", "ltm"]', "ltm"),
        ('source = "a.csv"\n[tables.a]\narhc = "ltn"', "arhc"),
        ('source = "a.csv"\n[tables."../a"]', "names files"),
        ('source = "a.csv"\n[tables.a]\nx = [{name = "a"}, {name = "a", m = 1}]', "one name"),
        ('source = "a.csv"\n[tables.a]\npool = "bnak"', "bnak"),
    ],
)
def test_a_slip_is_named_before_any_run(tmp_path, text, cause):
    (tmp_path / "grid.toml").write_text(text)
    with pytest.raises(InputError, match=rf"grid\.toml: .*{cause}"):
        read_grid(tmp_path / "grid.toml")


def test_the_chapter_5_grid_has_each_system_of_the_thesis_at_each_size():
    spaces = ["id", "w2v", "wnet", "synthwnet"]
    fed = ["ltn-vecs", "ltn-allvecs", "ltwin-rnn"]
    systems = {(arch, "id", "id") for arch in fed}
    systems |= {(arch, n, "id") for arch in ("ltn", "rtn") for n in spaces}
    systems |= {(arch, n, f) for arch in ("ltwin", "ltwin-2rnn") for n in spaces for f in spaces}
    systems |= {("lzip", n, f) for n in ("id", "w2v") for f in spaces}
    sweeps = read_grid(shipped_file("grids") / "thesis-chapter-5.toml")
    settings = [row.runs[0].train_options()[0] for sweep in sweeps for row in sweep.rows]
    found = {(x.arch, x.neighbours, x.feed or "id", x.m) for x in settings}
    assert found == {(*x, m) for x in systems for m in (3, 6, 12)} | {("visual", "id", "id", 3)}
    assert len(systems) == 51


def test_cutting_the_overlap_leaves_no_tag_in_common(table):
    photos = variations.with_overlap(read_collection(table), 0, 0).photos
    train, test = ({t for p in photos if p.split == x for t in p.tags} for x in ("train", "test"))
    assert train and test and not train & test


@pytest.fixture
def experiment(table, tmp_path):
    """Run a grid of kNN on the toy collection, or on the source that it names."""

    def perform_grid(tables, source=table, **options):
        (tmp_path / "grid.toml").write_text(f'source = "{source}"\narch = "knn"\n{tables}')
        return list(run_experiment(tmp_path / "grid.toml", tmp_path / "out", **options))

    return perform_grid


def test_random_splits_have_their_sizes(experiment):
    (summary,) = experiment("splits = 2\n[tables.a]\ntrain_size = 100\nval_size = 0.25")
    first, second = summary.results[0]
    assert first["sizes"] == {"train_size": 100, "val_size": 60}
    assert first["metrics"]["photos"] == 80
    assert first["metrics"]["map_label"] != second["metrics"]["map_label"]


def test_random_splits_keep_bursts_whole_and_a_cut_burst_is_remarked_on(experiment, tmp_path):
    random = np.random.default_rng(0)
    features = np.repeat(random.normal(size=(60, 64)), 20, axis=0)
    np.save(tmp_path / "f.npy", features + random.normal(0, 0.01, features.shape))
    rows = [
        {"image": f"{n}.jpg", "labels": "ab"[n // 20 % 2], "split": "train" if n % 5 else "test"}
        for n in range(len(features))
    ]
    tables = 'features = "f.npy"\n[tables.own]\n[tables.random]\nsplits = 3'
    own, carved = experiment(tables, write_table(tmp_path / "t.csv", rows))
    assert own.spread(0, "map_label")[0] > 90 > 75 > carved.spread(0, "map_label")[0]
    assert "near copies" in (tmp_path / "out/own.md").read_text()
    assert not carved.remarks


@pytest.mark.parametrize("arch", ["svm", "visual"])
def test_a_part_of_the_photos_takes_its_own_rows_of_the_features(experiment, tmp_path, arch):
    is_up = np.random.default_rng(0).random(120) < 0.5
    np.save(
        tmp_path / "f.npy", np.random.default_rng(1).normal(size=(120, 16)) + 2 * is_up[:, None]
    )
    rows = [{"image": f"{n}.jpg", "labels": "up" if x else "down"} for n, x in enumerate(is_up)]
    tables = f'features = "f.npy"\nphotos = 30\nsplits = 1\n[tables.a]\narch = "{arch}"'
    (summary,) = experiment(tables, write_table(tmp_path / "t.csv", rows))
    assert summary.results[0][0]["metrics"]["photos"] == 6
    assert summary.spread(0, "map_label")[0] > 95


def test_a_run_is_done_again_when_anything_behind_it_changes(table, tmp_path, monkeypatch):
    shutil.copytree(table.parent / "photos", tmp_path / "Photos")
    run, seen = Run.of({"source": str(tmp_path / "Photos")}, split=0), []

    def is_new():
        seen.append(Fingerprints().of_run(run))
        return seen.count(seen[-1]) == 1

    assert is_new()
    (tmp_path / "Photos/3.png").touch()
    assert not is_new()
    draw(tmp_path / "Photos/3.png", ["red"], seed=999)
    assert is_new()
    (tmp_path / "Photos/3.txt").write_text("pier")
    assert is_new()
    AnswerStore(read_collection(tmp_path / "Photos")).record([Answer("3.png", None, "red", True)])
    assert is_new()
    monkeypatch.setenv("METACLASSIFY_DTYPE", "float32")
    assert is_new()
    monkeypatch.setitem(BACKBONES, "clip-b32", replace(ToyBackbone(), share=0.5))
    assert is_new()
    monkeypatch.setattr(metaclassify, "__version__", "0.0")
    assert is_new()


def test_an_edited_table_and_the_source_are_never_overwritten(experiment, table, tmp_path):
    experiment("[tables.a]")
    (written := tmp_path / "out/a.md").write_text("My notes")
    with pytest.raises(OutputError, match=r"a\.md: has been changed"):
        experiment("[tables.a]")
    assert written.read_text() == "My notes"
    experiment("[tables.a]", force=True)
    assert "map_label" in written.read_text()
    source = write_table(tmp_path / "out/photos.csv", read_rows(table))
    with pytest.raises(OutputError, match="is an input"):
        experiment("[tables.photos]", source, force=True)


def test_plots_go_with_their_table_unless_they_were_edited(experiment, tmp_path):
    experiment('[tables.a]\nmetrics = ["map_label"]\nphotos = [100, 200]')
    (tmp_path / "out/a-gains.png").write_bytes(b"edited")
    experiment("[tables.b]")
    assert [path.name for path in tmp_path.glob("out/*.png")] == ["a-gains.png"]
