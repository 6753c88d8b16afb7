"""Perform the runs that a folder lacks, and write each table as soon as it is whole."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from metaclassify.errors import OutputError
from metaclassify.experiments.grid import read_grid
from metaclassify.experiments.run import Run
from metaclassify.experiments.summary import Summary
from metaclassify.parallel import distribute
from metaclassify.progress import log
from metaclassify.storage import StrPath, check_writable, write_atomically


def run_experiment(
    grid: StrPath, folder: StrPath, data: StrPath | None = None
) -> Iterator[Summary]:
    """Yield each table of the grid once its files are written. A run is never done twice."""
    tables = read_grid(Path(grid), None if data is None else Path(data))
    store = Path(folder, "runs").absolute()
    try:
        store.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise OutputError(f"{store}: {error.strerror}; choose another folder") from error
    check_writable(store / "run.json")

    def path(run: Run) -> Path:
        return store / f"{run.key}.json"

    def result(run: Run) -> Any:
        return json.loads(path(run).read_bytes())

    runs = {path(run): run for table in tables for row in table.rows for run in row.runs}
    missing = {file: run for file, run in runs.items() if not file.exists()}
    log.info("%d of %d runs to do.", len(missing), len(runs))
    # One stream for all tables, so that no worker waits for the last run of a table.
    finished, total = distribute(_perform, list(missing.items()), threads=1), len(missing)
    for table in tables:
        for file in (path(run) for row in table.rows for run in row.runs):
            while file in missing:
                del missing[next(finished)]
                log.info("Run %d of %d is done, for %s.", total - len(missing), total, table.name)
        summary = Summary(table, [[result(run) for run in row.runs] for row in table.rows])
        summary.write(Path(folder))
        yield summary


def _perform(task: tuple[Path, Run]) -> Path:
    """The worker saves the result, so that none is lost while an earlier, slower run goes on."""
    file, run = task
    write_atomically(file, json.dumps(run.perform()))
    return file
