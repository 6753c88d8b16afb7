import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from toy import ToyBackbone

from metaclassify.collection import read_collection
from metaclassify.features.extract import extract
from metaclassify.parallel import cluster, distribute, in_threads


def test_threads_keep_the_order_and_read_only_a_little_ahead():
    taken = []
    results = in_threads(lambda x: x * x, (taken.append(x) or x for x in range(100)), threads=2)
    assert (next(results), len(taken)) == (0, 4)
    assert list(results) == [x * x for x in range(1, 100)]


@pytest.fixture
def dask(tmp_path):
    """A real scheduler and two workers on loopback; gives the address and the workers."""
    from distributed import Client

    file, tests = tmp_path / "scheduler.json", Path(__file__).parent
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, (tests, tests.parent)))}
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


def test_a_cluster_gives_the_local_result_also_when_a_worker_dies(
    dask, table, tmp_path, monkeypatch
):
    (address, workers), photos = dask, read_collection(table).photos
    local = extract(photos, ToyBackbone()).vectors
    monkeypatch.setenv("METACLASSIFY_CACHE", str(tmp_path / "empty"))
    with cluster(address):
        np.testing.assert_array_equal(extract(photos, ToyBackbone()).vectors, local)
        results = distribute(lambda x: time.sleep(0.03) or (x, os.getpid()), range(40))
        first = [next(results) for _ in range(10)]
        workers[0].kill()
        numbers, processes = zip(*first, *results, strict=True)
    assert numbers == tuple(range(40))
    assert set(processes) == {worker.pid for worker in workers}
