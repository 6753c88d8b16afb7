"""One run of an experiment: one set of options on one split."""

import json
from dataclasses import asdict, dataclass, fields, replace
from typing import Any, ClassVar

import numpy as np

from metaclassify import metrics
from metaclassify.classifier.train import split_options
from metaclassify.collection import ReadOptions
from metaclassify.errors import SettingsError
from metaclassify.evaluation.baselines import BASELINES
from metaclassify.methods import find_method
from metaclassify.training.settings import DataConfig, Settings, check_choice

PATHS = {
    "source",
    "features",
    "external",
    "external_features",
    "vocabulary",
    "answers",
    "w2v",
    "wnet",
    "backbone",
    "images",
}
CLASSIC = "classic"
_READING = {field.name for field in fields(ReadOptions)}


@dataclass(frozen=True)
class Run:
    METRICS: ClassVar = list(metrics.summarise(np.eye(2, dtype=bool), np.eye(2)))

    source: str
    training: dict[str, Any]
    """The options of ``train``; ``arch`` may also be a baseline, and ``backbone`` classic."""
    reading: dict[str, Any]
    split: int | None = None
    """The seed of a random split, or ``None`` for the source's own."""
    train_size: float = 0.6
    val_size: float = 0.2
    photos: int | None = None
    set_aside: int = 0
    """Photos that are taken out first; the ``external`` protocol finds neighbours among them."""
    only_complete: bool = False
    overlap: float = 1.0
    pool: str | None = None
    words: int = 5000
    """The size of each codebook of the classic features."""

    @classmethod
    def of(cls, options: dict[str, Any], split: int | None) -> Run:
        """Checks the options now, so that a slip does not show only after hours of other runs."""
        if "source" not in options:
            raise SettingsError('there is no source; add a line like source = "photos.csv"')
        own = {f.name: options[f.name] for f in fields(cls) if f.name in options}
        reading = {name: options[name] for name in _READING & options.keys()}
        reading = {k: tuple(v) if isinstance(v, list) else v for k, v in reading.items()}
        training = {"seed": split or 0} | {
            k: v for k, v in options.items() if k not in own | reading
        }
        run = cls(training=training, reading=reading, split=split, **own)
        if not 0 <= run.overlap <= 1:
            raise SettingsError(f"overlap is {run.overlap}; give a share from 0 to 1")
        for name in ("train_size", "val_size", "photos", "set_aside"):
            if (size := getattr(run, name) or 0) < 0:
                raise SettingsError(f"{name} is {size}; give 0 or more")
        check_choice("pool", run.pool or "bank", ("bank", "source", "both"))
        run.train_options()
        return run

    @property
    def baseline(self) -> str | None:
        return self.training["arch"] if self.training.get("arch") in BASELINES else None

    @property
    def searches_aside(self) -> bool:
        return bool(self.set_aside) and self.training.get("protocol") == "external"

    @property
    def files(self) -> list[str]:
        """What the run reads. ``backbone`` and ``w2v`` may be names and not files."""
        given = {"source": self.source, **self.training, **self.reading}
        return [given[name] for name in sorted(PATHS & given.keys())]

    def train_options(self) -> tuple[Settings, DataConfig]:
        """A baseline gets the data that ``visual`` would get."""
        options = dict(self.training)
        if self.searches_aside:
            options["external"] = self.source
        if self.baseline:
            options["arch"] = "visual"
        return split_options(options)

    def canonical(self) -> str:
        """The options with their defaults filled in, so that their spelling does not matter."""
        settings, config = self.train_options()
        settings = find_method(settings.arch).resolved(settings)
        parts = [
            self.baseline,
            asdict(replace(self, training={})),
            asdict(settings),
            asdict(config),
        ]
        return json.dumps(parts, sort_keys=True)
