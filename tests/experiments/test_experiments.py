import csv
import json
import statistics

import pytest

import metaclassify
from metaclassify.collection import read_collection
from metaclassify.errors import InputError
from metaclassify.experiments import variations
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

    files[0].unlink()
    times = [file.stat().st_mtime_ns for file in files[1:]]
    assert run(*command).stdout == first.stdout
    assert [file.stat().st_mtime_ns for file in files[1:]] == times


def test_photos_that_are_set_aside_are_the_external_pool_and_nothing_else(table, monkeypatch):
    made, train = [], metaclassify.train
    monkeypatch.setattr(
        metaclassify, "train", lambda *x, **y: made.append(train(*x, **y)) or made[0]
    )
    options = {"arch": "ltn", "epochs": 1, "protocol": "external", "set_aside": 40}
    Run.of(options | {"source": str(table)}, split=0).perform()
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
        assert len({row.runs[0].key for row in table.rows}) == len(table.rows) > 1


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("arch = ", "not TOML"),
        ('source = "a.csv"', "no tables"),
        ("[tables.a]", "no source"),
        ('source = "a.csv"\n[tables.a]\narch = ["ltn", "ltm"]', "ltm"),
        ('source = "a.csv"\n[tables.a]\narhc = "ltn"', "arhc"),
        ('source = "a.csv"\n[tables."../a"]', "names files"),
    ],
)
def test_a_slip_is_named_before_any_run(tmp_path, text, cause):
    (tmp_path / "grid.toml").write_text(text)
    with pytest.raises(InputError, match=rf"grid\.toml: .*{cause}"):
        read_grid(tmp_path / "grid.toml")


def test_resplitting_and_cutting_the_overlap(table):
    collection = variations.resplit(read_collection(table), 0, 100, 0.25)
    splits = [photo.split for photo in collection.photos]
    assert [splits.count(x) for x in ("train", "val", "test")] == [100, 60, 80]
    photos = variations.with_overlap(collection, 0, 0).photos
    train, test = ({t for p in photos if p.split == x for t in p.tags} for x in ("train", "test"))
    assert train and test and not train & test
