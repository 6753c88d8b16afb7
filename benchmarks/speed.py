"""Time metaclassify beside its peers, in one run. It needs Linux or macOS, and an idle machine.

    python benchmarks/speed.py FOLDER_WITH_THE_TWO_TABLES --peers PEERS_PYTHON [RACES]

A ratio is the peer's median time over ours, so more is better.
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import click
from PIL import Image

from metaclassify.collection import read_collection
from metaclassify.storage import cache_folder

HERE = Path(__file__).parent
OURS = [sys.executable, "-m", "metaclassify"]
CALL = [sys.executable, HERE / "calls.py"]
Race = dict[str, list]


@dataclass
class Races:
    """Each public method gives the contenders' commands, with ours first."""

    data: Path
    peers: Path
    work: Path
    photos: int

    def extract(self) -> Race:
        folder = self._folder("small", sorted((self.data / "images").iterdir())[: self.photos])
        return {
            "metaclassify": [*OURS, "extract", folder],
            "the same in float32 Keras": [*OURS, "extract", folder, "--dtype", "float32"],
            "OpenVINO": self._pipeline("openvino-draft", folder),
            "PyTorch": self._pipeline("torch", folder),
        }

    def large(self) -> Race:
        """``annotate`` on 12-megapixel JPEGs."""
        folder = self._folder("large", [])
        for path in sorted((self.data / "originals").iterdir())[: self.photos]:
            Image.open(path).convert("RGB").resize((4000, 3000)).save(
                folder / path.name, quality=92
            )
        return {
            "metaclassify": [*OURS, "annotate", folder, "--labels", "beach,dog,wedding"],
            "OpenVINO, ordinary decoding": self._pipeline("openvino", folder),
        }

    def single(self) -> Race:
        photo = min((self.data / "originals").iterdir())
        return {
            "metaclassify": [*OURS, "annotate", photo, "--labels", "beach,dog,wedding"],
            "a Transformers script": self._pipeline("script", photo),
        }

    def texts(self) -> Race:
        photos = read_collection(self.data / "concepts.csv").photos[: self.photos]
        file = self.work / "tags.txt"
        file.write_text("\n".join({f"{x}s" for p in photos for x in p.tags}), encoding="utf-8")
        return {"metaclassify": [*CALL, "texts", file], "PyTorch": self._pipeline("texts", file)}

    def jaccard(self) -> Race:
        peer = [self.peers, HERE / "calls.py", "sparse_dot_topn", 190_253]
        return {"metaclassify": [*CALL, "jaccard", 190_253], "sparse_dot_topn": peer}

    def scoring(self) -> Race:
        return {"metaclassify": [*CALL, "scoring"], "ten plain passes": [*CALL, "ten_passes"]}

    def scan(self) -> Race:
        folder = self._folder("scan", sorted((self.data / "images").iterdir())[:3000])
        exiftool = ["exiftool", "-r", "-fast", "-json", "-Subject", "-Keywords", folder]
        return {"metaclassify": [*OURS, "scan", folder], "exiftool -r": exiftool}

    def _folder(self, name: str, paths: list[Path]) -> Path:
        (self.work / name).mkdir()
        for path in paths:
            shutil.copyfile(path, self.work / name / path.name)
        return self.work / name

    def _pipeline(self, job: str, source: Path) -> list:
        return [*self._prepared, job, self.work, source]

    @cached_property
    def _prepared(self) -> list:
        script = [self.peers, HERE / "peers" / "pipelines.py"]
        subprocess.run([*script, "prepare", self.work], check=True, capture_output=True)
        return script


def measure(command: list, cache: Path) -> tuple[float, float]:
    """Seconds and peak megabytes. A command that prints its own seconds leaves out its set-up."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as output:
        fresh = shutil.copytree(cache, Path(folder, "cache"), symlinks=True)
        environment = os.environ | {"METACLASSIFY_CACHE": str(fresh)}
        start = time.perf_counter()
        process = subprocess.Popen(
            [*map(str, command)], stdout=output, stderr=output, env=environment
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        output.seek(0)
        printed = output.read()
    if status:
        raise click.ClickException(f"{command} failed:\n{printed}")
    own = [float(line.split()[1]) for line in printed.splitlines() if line.startswith("seconds ")]
    return (own or [seconds])[0], usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def warm_cache(work: Path) -> Path:
    """The converted networks and the label names' vectors, and no photo of any race."""
    (cache := work / "cache").mkdir()
    (cache / "networks").symlink_to(cache_folder("networks"))
    Image.new("RGB", (8, 8)).save(work / "blank.png")
    command = [*OURS, "annotate", work / "blank.png", "--labels", "beach,dog,wedding"]
    environment = os.environ | {"METACLASSIFY_CACHE": str(cache)}
    subprocess.run(command, env=environment, check=True, capture_output=True)
    return cache


NAMES = [name for name, value in vars(Races).items() if callable(value) and name[0] != "_"]


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.argument("names", nargs=-1, type=click.Choice(NAMES))
@click.option("--peers", type=click.Path(exists=True, path_type=Path), required=True)
@click.option("--photos", default=20_000, help="The most photos in a race.")
@click.option("--repeats", default=3)
def main(data: Path, names: tuple[str, ...], peers: Path, photos: int, repeats: int) -> None:
    with tempfile.TemporaryDirectory() as work:
        races, cache = Races(data, peers, Path(work), photos), warm_cache(Path(work))
        for name in names or NAMES:
            race = getattr(races, name)()
            rounds = [
                [measure(command, cache) for command in race.values()] for _ in range(repeats)
            ]
            results = [list(zip(*each, strict=True)) for each in zip(*rounds, strict=True)]
            medians = [statistics.median(seconds) for seconds, _ in results]
            for who, median, (_, memory) in zip(race, medians, results, strict=True):
                ratio = median / medians[0]
                print(
                    f"{name:8} {who:28} {median:8.2f} s {ratio:6.2f}x {max(memory):6.0f} MB",
                    flush=True,
                )


if __name__ == "__main__":
    main()
