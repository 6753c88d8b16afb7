"""Perform the runs that a folder lacks, and write each table as soon as it is whole."""

import json
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import xxhash

from metaclassify.config import Config, config_context
from metaclassify.errors import OutputError
from metaclassify.experiments.charts import charts_of, possible_charts
from metaclassify.experiments.fingerprint import Fingerprints
from metaclassify.experiments.grid import Sweep, read_grid
from metaclassify.experiments.perform import perform
from metaclassify.experiments.run import Run
from metaclassify.experiments.summary import FORMATS, Summary
from metaclassify.parallel import distribute
from metaclassify.progress import log
from metaclassify.storage import Output, StrPath, check_writable, write_atomically


def run_experiment(
    grid: StrPath, folder: StrPath, data: StrPath | None = None, *, force: bool = False
) -> Iterator[Summary]:
    """Yield each table of the grid once its files are written. A run is never done twice.

    Only with ``force`` does it replace a table that was edited.
    """
    sweeps = read_grid(Path(grid), None if data is None else Path(data))
    store = Path(folder, "runs").absolute()
    try:
        store.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise OutputError(f"{store}: {error.strerror}; choose another folder") from error
    check_writable(store / "run.json")
    outputs = _checked_outputs(sweeps, Path(folder), force)
    plots = _PlotList(Path(folder), Path(grid))

    fingerprints = Fingerprints()
    runs = {run.canonical(): run for sweep in sweeps for run in sweep.runs}
    files = {options: store / f"{fingerprints.of_run(run)}.json" for options, run in runs.items()}
    missing = {
        file: (file, runs[options], fingerprints.of_data(runs[options]))
        for options, file in files.items()
        if _saved(file) is None
    }
    log.info("%d of %d runs to do.", len(missing), len(runs))

    # One stream for all tables, so that no worker waits for the last run of a table.
    work = partial(_perform, Config().resolved())
    finished, total = distribute(work, list(missing.values()), threads=1), len(missing)
    for sweep in sweeps:
        for run in sweep.runs:
            while files[run.canonical()] in missing:
                del missing[next(finished)]
                log.info("Run %d of %d is done, for %s.", total - len(missing), total, sweep.name)
        results = [[_saved(files[run.canonical()]) for run in row.runs] for row in sweep.rows]
        summary = Summary(sweep, results)
        for ending, render in FORMATS.items():
            outputs[f"{sweep.name}.{ending}"].write(render(summary))
        for name, picture in charts_of(summary):
            plots.add(name)
            outputs[name].write(picture)
        yield summary
    plots.remove_stale()


def _checked_outputs(sweeps: list[Sweep], folder: Path, force: bool) -> dict[str, Output]:
    """Each file that may be written, refused now and not after hours of runs."""
    kinds = {f"{sweep.name}.{ending}": "table" for sweep in sweeps for ending in FORMATS}
    kinds |= {name: "plot" for sweep in sweeps for name in possible_charts(sweep)}
    inputs = {file for sweep in sweeps for run in sweep.runs for file in run.files}
    for name in kinds:
        if str((folder / name).resolve()) in inputs:
            raise OutputError(f"{folder / name}: is an input; rename the table in the grid")
    return {name: Output(folder / name, kind, force) for name, kind in kinds.items()}


class _PlotList:
    """The plots that one grid has left in a folder, so that none outlives its table or metric."""

    def __init__(self, folder: Path, grid: Path) -> None:
        self._folder = folder
        self._file = folder / f".plots-{xxhash.xxh3_64_hexdigest(bytes(grid.resolve()))}.json"
        self._earlier, self._current = set(_saved(self._file) or ()), set[str]()

    def add(self, name: str) -> None:
        self._current.add(name)
        write_atomically(self._file, json.dumps(sorted(self._earlier | self._current)))

    def remove_stale(self) -> None:
        for name in self._earlier - self._current:
            with suppress(OutputError):  # It was edited, so it is the user's now.
                Output(self._folder / name, "plot").path.unlink(missing_ok=True)
        if self._earlier:
            write_atomically(self._file, json.dumps(sorted(self._current)))


def _saved(file: Path) -> Any:
    """``None`` for a file that is missing or damaged."""
    with suppress(OSError, ValueError):
        return json.loads(file.read_bytes())
    return None


def _perform(config: Config, task: tuple[Path, Run, str]) -> Path:
    """The worker saves the result, so that none is lost while an earlier, slower run goes on."""
    file, run, data_fingerprint = task
    with config_context(*config):  # A worker has its own.
        write_atomically(file, json.dumps(perform(run, data_fingerprint)))
    return file
