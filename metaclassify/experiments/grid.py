"""Read a grid: each of its tables is the product of the settings that it gives as lists."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

from metaclassify.errors import InputError, SettingsError
from metaclassify.experiments.run import PATHS, Run
from metaclassify.storage import read_text

MAX_GRID_BYTES = 2**20
MAX_ROWS = 10_000
METRICS = ("map_label", "map_image")


@dataclass(frozen=True)
class Row:
    """One line of a table: the same settings on each split."""

    factors: Mapping[str, Any]
    runs: list[Run]


@dataclass(frozen=True)
class Sweep:
    """One table of a grid: a row for each combination of its factors' values."""

    name: str
    metrics: list[str]
    rows: list[Row]

    @property
    def factors(self) -> list[str]:
        return list(self.rows[0].factors)

    @property
    def runs(self) -> list[Run]:
        return [run for row in self.rows for run in row.runs]


def read_grid(path: Path, data: Path | None = None) -> list[Sweep]:
    """Paths in the grid start from ``data``, or else from the grid's own folder."""
    try:
        grid = _lower(tomllib.loads(read_text(path, MAX_GRID_BYTES)))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path}: not TOML ({error}); mend that line") from error
    tables = grid.pop("tables", None)
    if not (
        isinstance(tables, dict) and tables and all(isinstance(x, dict) for x in tables.values())
    ):
        raise InputError(f"{path}: has no tables; start each with a line like [tables.models]")
    try:
        return [
            _sweep(name, grid | _lower(own), data or path.parent) for name, own in tables.items()
        ]
    except (SettingsError, TypeError) as error:
        raise InputError(f"{path}: {error}") from error


def _sweep(name: str, settings: dict[str, Any], folder: Path) -> Sweep:
    if not name.replace("-", "").replace("_", "").isalnum():
        raise SettingsError(f"the table {name!r} names files; use letters, digits, - and _")
    metrics, splits = settings.pop("metrics", METRICS), settings.pop("splits", None)
    if not set(metrics) <= set(Run.METRICS):
        raise SettingsError(f"metrics is {metrics!r}; list some of {', '.join(Run.METRICS)}")
    if splits is not None and not (isinstance(splits, int) and 1 <= splits <= 100):
        raise SettingsError(f"splits is {splits!r}; give a whole number from 1 to 100")
    factors = {key: values for key, values in settings.items() if isinstance(values, list)}
    if not 1 <= prod(map(len, factors.values())) <= MAX_ROWS:
        raise SettingsError(f"the table {name!r} must have from 1 to {MAX_ROWS:,} rows")
    for key, listed in factors.items():
        if len({str(_shown(value)) for value in listed}) < len(listed):
            raise SettingsError(f"two values of {key} have one name; rename or remove one")
    rows = []
    for values in product(*factors.values()):
        chosen = dict(zip(factors, values, strict=True))
        options = _resolved(settings | chosen, folder)
        runs = [Run.of(options, split) for split in (range(splits) if splits else [None])]
        rows.append(Row({key: _shown(value) for key, value in chosen.items()}, runs))
    return Sweep(name, list(metrics), rows)


def _resolved(settings: dict[str, Any], folder: Path) -> dict[str, Any]:
    """An inline table sets several options at once, whatever its key is called."""
    options = {key: value for key, value in settings.items() if not isinstance(value, dict)}
    for bundle in (value for value in settings.values() if isinstance(value, dict)):
        options |= {key: value for key, value in _lower(bundle).items() if key != "name"}
    for key in PATHS & options.keys():
        path = folder / Path(options[key]).expanduser()
        if path.exists() or key not in ("w2v", "backbone"):  # Those two may be names.
            options[key] = str(path.resolve())
    return options


def _shown(value: Any) -> Any:
    if isinstance(value, dict):
        return value.get("name") or " ".join(f"{key}={item}" for key, item in value.items())
    return value


def _lower(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Keys as Python spells them; only m and M differ by case."""
    return {k if k == "M" else k.lower().replace("-", "_"): v for k, v in settings.items()}
