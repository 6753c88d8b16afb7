import os
import subprocess
import sys
import threading
import time
from dataclasses import dataclass
from pathlib import Path

import pytest
from threadpoolctl import threadpool_info
from toy import ToyBackbone

from metaclassify.classifier import network
from metaclassify.config import Config, config_context, get_config
from metaclassify.encoders import BACKBONES
from metaclassify.parallel import (
    as_completed,
    cluster,
    cores,
    in_threads,
    in_two_threads,
)


def test_threads_read_only_a_little_ahead():
    taken = []
    results = as_completed(lambda x: x * x, (taken.append(x) or x for x in range(100)), threads=2)
    first = next(results)
    assert len(taken) == 4
    assert sorted([first, *results]) == [(x, x * x) for x in range(100)]


def test_two_threads_share_the_cores_and_give_them_back_after_nesting_and_an_error():
    def work(number):
        assert number < 5
        return list(in_two_threads(abs, [-number, 0])), get_config().dtype

    before = threadpool_info()
    with config_context(dtype="float32"):
        assert list(in_two_threads(work, range(5))) == [([x, 0], "float32") for x in range(5)]
        with pytest.raises(AssertionError):
            list(in_two_threads(work, range(9)))
    assert threadpool_info() == before


def test_one_slow_task_does_not_stall_the_others():
    last_began = threading.Event()

    def work(number):
        return last_began.wait(30) if number == 0 else last_began.set() if number == 99 else number

    assert list(in_threads(work, range(100), threads=2)) == [True, *range(1, 99), None]


def test_threads_get_the_options_and_the_environment_does_not(tmp_path):
    before = dict(os.environ)
    with config_context(dtype="float32"), config_context(weights=tmp_path):
        assert set(in_threads(lambda _: get_config(), "ab", 2)) == {("float32", str(tmp_path))}
        assert os.environ == before
    assert get_config() == (None, None)


@pytest.fixture
def dask(tmp_path):
    """A real scheduler and two workers on loopback; gives the address and the workers."""
    from distributed import Client

    file, tests = tmp_path / "scheduler.json", Path(__file__).parent
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, (tests, tests.parent)))}
    # Products round alike only on as many threads as a batch has here.
    environment["OPENBLAS_NUM_THREADS"] = str(max(cores() // 2, 1))
    shared = ["--scheduler-file", file, "--host", "127.0.0.1", "--no-dashboard"]
    shared += ["--dashboard-address", "127.0.0.1:0"]
    kinds = [["scheduler", "--port", "0"], *[["worker", "--no-nanny", "--nthreads", "1"]] * 2]
    processes = [
        subprocess.Popen(
            [sys.executable, "-m", "dask", *kind, *shared],
            env=environment,
            stderr=subprocess.DEVNULL,
        )
        for kind in kinds
    ]
    try:
        with Client(scheduler_file=file, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
            address = client.scheduler.address
        yield address, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


@dataclass(frozen=True, kw_only=True)
class FatalBackbone(ToyBackbone):
    """Notes each process that it runs in, and kills one of them at its third batch."""

    victim: int
    log: Path

    def encode_images(self, pixels, dtype):
        with self.log.open("a") as file:
            file.write(f"{os.getpid()}\n")
        if self.log.read_text().split().count(str(os.getpid())) == 3 and os.getpid() == self.victim:
            os._exit(1)
        time.sleep(0.05)
        return super().encode_images(pixels, dtype)


def test_a_cluster_gives_the_local_results_also_when_a_worker_dies(
    dask, run, table, model, tmp_path, monkeypatch
):
    address, workers = dask
    monkeypatch.chdir(tmp_path)
    grid = f"source = '{table}'\nfeatures = 'local.npy'\n[tables.a]\narch = ['knn', 'svm']"
    Path("grid.toml").write_text(grid)

    def results(name, *options):
        commands = [
            ["extract", table, "-o", f"{name}.npy"],
            ["annotate", table, "--model", model],
            ["experiment", "grid.toml", "-o", name],
        ]
        for number, command in enumerate(commands):
            monkeypatch.setenv("METACLASSIFY_CACHE", str(tmp_path / f"{name}-{number}"))
            result = run(*command, *options)
            assert result.exit_code == 0, result.output
            yield result.stdout
        yield Path(f"{name}.npy").read_bytes()

    local = list(results("local"))
    backbone = FatalBackbone(victim=workers[0].pid, log=tmp_path / "processes")
    monkeypatch.setitem(BACKBONES, "clip-b32", backbone)
    assert list(results("remote", "--scheduler", address)) == local
    assert [worker.poll() for worker in workers] == [1, None]
    assert set(backbone.log.read_text().split()) == {str(worker.pid) for worker in workers}


class Waiting:
    """Notes each process that it is sent to. Its first item waits for its last."""

    def __init__(self, folder):
        self.folder = folder

    def __setstate__(self, state):
        vars(self).update(state)
        with (self.folder / "arrivals").open("a") as file:
            file.write(f"{os.getpid()}\n")

    def __call__(self, number):
        (self.folder / str(number)).touch()
        deadline = time.monotonic() + 30
        while number == 0 and not (self.folder / "39").exists() and time.monotonic() < deadline:
            time.sleep(0.01)
        return (self.folder / "39").exists()


def use_toys():
    BACKBONES["clip-b32"] = ToyBackbone()
    network.exact_lite = lambda *_: None


def has_scored():
    return "metaclassify.models.scoring" in sys.modules


def test_workers_score_as_this_machine_does(dask, run, table, model, tmp_path, monkeypatch):
    from distributed import Client

    address, workers = dask
    with cluster(address):
        assert dict(as_completed(Waiting(tmp_path), range(40)))[0], "the first held up the last"
    assert sorted((tmp_path / "arrivals").read_text().split()) == sorted(
        str(worker.pid) for worker in workers
    )

    monkeypatch.setattr("metaclassify.classifier.source_scores.BATCH_SIZE", 32)
    with Client(address, set_as_default=False) as client:
        client.run(use_toys)
        for choice in (["--model", model], ["--labels", "red,paris"]):
            local = run("annotate", table, *choice).stdout
            assert run("annotate", table, *choice, "--scheduler", address).stdout == local
            assert local.count("\n") == 241
        assert all(client.run(has_scored).values())


def test_an_empty_variable_is_not_set_in_a_thread_either(monkeypatch):
    monkeypatch.setenv("METACLASSIFY_DTYPE", "")
    monkeypatch.setenv("METACLASSIFY_WEIGHTS", "")
    assert list(in_threads(lambda _: Config().resolved(), [0], threads=2)) == [Config()]
