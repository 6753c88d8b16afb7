"""Time metaclassify beside its peers, in one run. It needs Linux or macOS, and an idle machine.

    python benchmarks/speed.py FOLDER_WITH_THE_TWO_TABLES --peers PEERS_PYTHON [RACES]

A ratio is the peer's median time over ours, so more is better.
"""

import shutil
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle
from pathlib import Path

import click
from PIL import Image
from timing import CALL, OURS, Timing, timed

from metaclassify.collection import read_collection
from metaclassify.storage import cache_folder

HERE = Path(__file__).parent
LARGE_PHOTOS = 1000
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
        originals = sorted((self.data / "originals").iterdir())
        for number, path in zip(range(min(self.photos, LARGE_PHOTOS)), cycle(originals)):
            photo = Image.open(path).convert("RGB").resize((4000, 3000 + number // len(originals)))
            photo.save(folder / f"{number}.jpg", quality=92)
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

    def single_model(self) -> Race:
        photo, model = min((self.data / "originals").iterdir()), self.work / "model.h5"
        timed([*OURS, "train", self.data / "concepts.csv", "-o", model], cache_folder())
        timed(command := [*OURS, "annotate", photo, "--model", model], cache_folder())
        return {"metaclassify": command, "a Transformers script": self._pipeline("script", photo)}

    def texts(self) -> Race:
        photos = read_collection(self.data / "concepts.csv").photos[: self.photos]
        file = self.work / "tags.txt"
        file.write_text("\n".join({f"{x}s" for p in photos for x in p.tags}), encoding="utf-8")
        return {"metaclassify": [*CALL, "texts", file], "PyTorch": self._pipeline("texts", file)}

    def jaccard(self) -> Race:
        peer = [self.peers, HERE / "calls.py", "sparse_dot_topn", 190_253]
        return {"metaclassify": [*CALL, "jaccard", 190_253], "sparse_dot_topn": peer}

    def cosine(self) -> Race:
        file, peer = self.work / "vectors.npy", [self.peers, HERE / "calls.py"]
        generate = [sys.executable, HERE / "generate.py", self.data / "concepts.csv"]
        subprocess.run([*generate, "190253", file], check=True)
        return {
            "metaclassify": [*CALL, "cosine", file],
            "faiss, flat": [*peer, "faiss_flat", file],
            "the matrix product alone": [*peer, "matrix_product", file],
        }

    def ltwin(self) -> Race:
        return self._training("ltwin", "id", 3)

    def ltwin_m12(self) -> Race:
        return self._training("ltwin", "id", 12)

    def ltwin_text(self) -> Race:
        return self._training("ltwin", "text", 3)

    def ltwin_rnn(self) -> Race:
        return self._training("ltwin-rnn", "id", 3)

    def lzip(self) -> Race:
        return self._training("lzip", "id", 3)

    def scoring(self) -> Race:
        return {"metaclassify": [*CALL, "scoring"], "ten plain passes": [*CALL, "ten_passes"]}

    def scan(self) -> Race:
        folder = self._folder("scan", sorted((self.data / "images").iterdir())[:3000])
        exiftool = ["exiftool", "-r", "-fast", "-json", "-Subject", "-Keywords", folder]
        return {"metaclassify": [*OURS, "scan", folder], "exiftool -r": exiftool}

    def _training(self, *model: object) -> Race:
        return {
            "metaclassify": [*CALL, "training", *model],
            "plain fit": [*CALL, "plain_fit", *model],
        }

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


def measure(command: list, cache: Path) -> Timing:
    with tempfile.TemporaryDirectory() as folder:
        return timed(command, shutil.copytree(cache, Path(folder, "cache"), symlinks=True))


def warm_cache(work: Path) -> Path:
    """The converted networks and the label names' vectors, and no photo of any race."""
    (cache := work / "cache").mkdir()
    (cache / "networks").symlink_to(cache_folder("networks"))
    Image.new("RGB", (8, 8)).save(work / "blank.png")
    timed([*OURS, "annotate", work / "blank.png", "--labels", "beach,dog,wedding"], cache)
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
            results = list(zip(*rounds, strict=True))
            medians = [statistics.median(x.seconds for x in timings) for timings in results]
            for who, median, timings in zip(race, medians, results, strict=True):
                memory, ratio = max(x.megabytes for x in timings), median / medians[0]
                figures = f"{median:8.2f} s {ratio:6.2f}x {memory:6.0f} MB {timings[0].note}"
                print(f"{name:12} {who:28} {figures}", flush=True)


if __name__ == "__main__":
    main()
