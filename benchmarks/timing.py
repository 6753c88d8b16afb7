"""The time and memory of one process, on Linux or macOS."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import click

OURS = [sys.executable, "-m", "metaclassify"]
CALL = [sys.executable, Path(__file__).with_name("calls.py")]


class Timing(NamedTuple):
    seconds: float
    megabytes: float
    """The peak, with the pages of mapped files."""
    note: str


def timed(command: list, cache: Path) -> Timing:
    """A command that prints ``seconds N [NOTE]`` has timed itself, to leave out its set-up."""
    with tempfile.TemporaryFile("w+") as output:
        environment = os.environ | {"METACLASSIFY_CACHE": str(cache)}
        start = time.perf_counter()
        process = subprocess.Popen(
            [*map(str, command)], stdout=output, stderr=output, env=environment
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds, note = time.perf_counter() - start, []
        output.seek(0)
        printed = output.read()
    if status:
        raise click.ClickException(f"{command} failed:\n{printed}")
    for line in printed.splitlines():
        if line.startswith("seconds "):
            _, seconds, *note = line.split()
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return Timing(float(seconds), megabytes, " ".join(note))
