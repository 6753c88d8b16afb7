"""Grids of runs, as a TOML file describes them, with their tables and plots."""

from metaclassify.experiments.runner import run_experiment

__all__ = ["run_experiment"]
