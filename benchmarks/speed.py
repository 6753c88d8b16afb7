"""Time metaclassify beside its peers, in one run. It needs Linux, and an idle machine.

    python benchmarks/speed.py FOLDER_WITH_THE_TWO_TABLES --peers PEERS_PYTHON --work DIR [RACES]

A ratio is the peer's median time over ours, so more is better. DIR keeps the inputs and the peers'
converted networks, which take some minutes to make, for the next run.
"""

import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import cycle
from pathlib import Path

import click
import numpy as np
from peers.logistic import PEERS
from PIL import Image
from sklearn.linear_model import RidgeCV
from sklearn.metrics import average_precision_score
from timing import CALL, OURS, Timing, timed

from metaclassify.collection import read_collection
from metaclassify.encoders import find_backbone
from metaclassify.features.geometry import unit
from metaclassify.featurizer import Featurizer
from metaclassify.storage import cache_folder

HERE = Path(__file__).parent
SMALL_PHOTOS, LARGE_PHOTOS, TAGS, POOL = 2000, 200, 5000, 190_253
CAMERAS = [((4000, 3000), 95), ((4000, 3000), 97), ((4896, 3264), 95), ((6000, 4000), 94)]
"""Sizes and qualities, which with some sensor noise give JPEGs of 3 to 8 MB."""
LABELS = ["--labels", "beach,dog,wedding"]
RUNTIMES = ["openvino-int8", "openvino-bfloat16", "onnx"]
NAMES = ("extract", "large", "single", "texts", "scan", "jaccard", "train")
SINGLE_RUN = ("cosine", "faiss", "training", "scoring")  # Each times many steps by itself.
Race = dict[str, list]


@dataclass
class Races:
    """The method of each race's name gives the contenders' commands, with ours first."""

    data: Path
    peers: Path
    work: Path

    def extract(self) -> Race:
        return self._extracting(self._made("small", partial(self._copy, count=SMALL_PHOTOS)))

    def large(self) -> Race:
        return self._extracting(self._made("large", self._enlarge))

    def single(self) -> Race:
        """One photo, with the label names' vectors cached on every side."""
        photo = min((self.data / "originals").iterdir())
        train = [*OURS, "train", self.data / "concepts.csv", "-o"]
        model = self._made("model.h5", lambda path: timed([*train, path], cache_folder()))
        with_model = [*OURS, "annotate", photo, "--model", model]
        timed(with_model, self.warm_cache())
        for database in self.warm_cache().glob("photo-vectors*"):
            database.unlink()
        return {
            "metaclassify, by names": [*OURS, "annotate", photo, *LABELS],
            "metaclassify, with a model": with_model,
            **{peer: self._peer("label", peer, photo) for peer in ("openvino-int8", "onnx")},
            "a Transformers script": self._peer("script", "torch", photo),
        }

    def texts(self) -> Race:
        photos = read_collection(self.data / "concepts.csv").photos
        tags = list(dict.fromkeys(tag for photo in photos for tag in photo.tags))[:TAGS]
        (file := self.work / "tags.txt").write_text("\n".join(tags), encoding="utf-8")
        peers = {peer: self._peer("texts", peer, file) for peer in ("onnx", "torch")}
        return {"metaclassify": [*CALL, "texts", file], **peers}

    def scan(self) -> Race:
        folder = self._made("scan", partial(self._copy, count=3000))
        exiftool = ["exiftool", "-r", "-fast", "-json", "-Subject", "-Keywords", folder]
        return {"metaclassify": [*OURS, "scan", folder], "exiftool -r": exiftool}

    def jaccard(self) -> Race:
        peer = self._call("sparse_dot_topn", POOL)
        return {"metaclassify": [*CALL, "jaccard", POOL], "sparse_dot_topn": peer}

    def cosine(self) -> Race:
        """The exact search of a bank of the default size."""
        file = self._tag_vectors()
        return {"metaclassify": [*CALL, "exact", file], "faiss, flat": self._call("flat", file)}

    def faiss(self) -> Race:
        """The approximate search of a larger pool, against faiss's indexes at equal recall."""
        file = self._tag_vectors()
        peers = {f"faiss, {x}": self._call("faiss_index", file, x) for x in ("PiPNN", "IVF-PQ")}
        return {"metaclassify": [*CALL, "approximate", file], **peers}

    def train(self) -> Race:
        """The default model, with the features and the tags' vectors cached on every side.

        The peer on all tags is left out, as it is three times as slow as the others.
        """
        table, model = self.data / "concepts.csv", self.work / "trained"
        features = self._made("features.npz", partial(_save_features, table))
        ours = [*OURS, "train", table, "-o", model.with_suffix(".h5"), "--force"]
        script = [self.peers, HERE / "peers" / "logistic.py"]
        return {"metaclassify": ["env", f"METACLASSIFY_CACHE={cache_folder()}", *ours]} | {
            peer: [*script, peer, table, features, model]
            for peer, (_, tags) in PEERS.items()
            if tags
        }

    def training(self) -> list[Race]:
        models = [("ltwin", "id"), ("lzip", "id"), ("ltwin-rnn", "id"), ("ltwin", "text")]
        return [
            {f"{how}, {' '.join(model)}": [*CALL, how, *model] for how in ("training", "plain_fit")}
            for model in models
        ]

    def scoring(self) -> Race:
        return {"metaclassify": [*CALL, "scoring"], "ten plain passes": [*CALL, "ten_passes"]}

    def _extracting(self, folder: Path) -> Race:
        ours = [*OURS, "extract", folder, "-o", self.work / "peers/metaclassify.npy", "--force"]
        return {"metaclassify": ours} | {x: self._peer("extract", x, folder) for x in RUNTIMES}

    def accuracy(self, folder: str, contender: str) -> str:
        """Of the features that a contender has just written; OpenVINO's unrounded ones are the
        reference, which are in bfloat16 on a processor that has it.
        """
        features, exact = (
            unit(np.load(self.work / "peers" / f"{name}.npy")[:, :512])
            for name in (contender, "openvino-bfloat16")
        )
        cosines = (features * exact).sum(axis=1)
        note = f"cosine {np.median(cosines):.4f}, worst {cosines.min():.3f}"
        if folder == "small":
            table = read_collection(self.data / "concepts.csv")
            truth = [[x in photo.labels for x in table.labels] for photo in table.photos]
            note += f", map_label {leave_one_out(features, np.array(truth[:SMALL_PHOTOS])):.2f}"
        return note

    def _made(self, name: str, make: Callable[[Path], object]) -> Path:
        if not (path := self.work / name).exists():
            with tempfile.TemporaryDirectory(dir=self.work) as drafts:
                make(Path(drafts, name))
                Path(drafts, name).rename(path)
        return path

    def _copy(self, folder: Path, count: int) -> None:
        folder.mkdir()
        for number, photo in enumerate(read_collection(self.data / "concepts.csv").photos[:count]):
            shutil.copyfile(photo.path, folder / f"{number:05}.jpg")

    def _enlarge(self, folder: Path) -> None:
        folder.mkdir()
        noise = np.random.default_rng(0).normal(0, 3.5, (4000 + LARGE_PHOTOS, 6000, 1))
        noise, originals = noise.round().astype(np.int16), sorted(self.data.glob("originals/*"))
        shots = zip(range(LARGE_PHOTOS), cycle(originals), cycle(CAMERAS))
        for number, path, ((width, height), quality) in shots:
            pixels = np.asarray(Image.open(path).convert("RGB").resize((width, height)))
            noisy = (pixels + noise[number : number + height, :width]).clip(0, 255)
            photo = Image.fromarray(noisy.astype(np.uint8))
            photo.save(
                folder / f"{number:05}.jpg", quality=quality, subsampling=1 + number % 3 // 2
            )

    def _tag_vectors(self) -> Path:
        generate = [sys.executable, HERE / "generate.py", self.data / "concepts.csv", str(POOL)]
        return self._made("vectors.npy", lambda x: subprocess.run([*generate, x], check=True))

    def warm_cache(self) -> Path:
        """The converted networks and the label names' vectors, and no photo of any race."""
        if not (cache := self.work / "cache").exists():
            cache.mkdir()
            (cache / "networks").symlink_to(cache_folder("networks"))
            Image.new("RGB", (2000, 2000)).save(self.work / "blank.jpg")
            timed([*OURS, "annotate", self.work / "blank.jpg", *LABELS], cache)
        return cache

    def _call(self, *arguments: object) -> list:
        return [self.peers, HERE / "calls.py", *arguments]

    def _peer(self, job: str, peer: str, source: Path) -> list:
        def prepare(folder: Path) -> None:
            folder.mkdir()
            script = HERE / "peers" / "prepare.py"
            subprocess.run([self.peers, script, folder, self.data / "images"], check=True)

        script = HERE / "peers" / "pipelines.py"
        return [self.peers, script, job, peer, self._made("peers", prepare), source]


def _save_features(table: Path, file: Path) -> None:
    photoset = Featurizer(find_backbone("clip-b32")).read(read_collection(table)).photoset
    np.savez(file, photoset.features, *photoset.blocks.values())


def leave_one_out(features: np.ndarray, truth: np.ndarray) -> float:
    """``map_label`` of ridge regression, with each photo scored by a fit to all the others."""
    truth = truth[:, truth.any(axis=0)]
    ridge = RidgeCV([0.3], scoring="r2", store_cv_results=True).fit(features, truth * 1.0)
    return 100 * average_precision_score(truth, ridge.cv_results_[..., 0])


def measure(command: list, cache: Path) -> Timing:
    with tempfile.TemporaryDirectory() as folder:
        return timed(command, shutil.copytree(cache, Path(folder, "cache"), symlinks=True))


def run(races: Races, name: str, race: Race, repeats: int) -> None:
    cache = races.warm_cache()
    rounds = [[measure(command, cache) for command in race.values()] for _ in range(repeats)]
    results = list(zip(*rounds, strict=True))
    medians = [statistics.median(x.seconds for x in timings) for timings in results]
    for who, median, timings in zip(race, medians, results, strict=True):
        folder = {"extract": "small", "large": "large"}.get(name)
        note = races.accuracy(folder, who) if folder else timings[0].note
        memory, ratio = max(x.megabytes for x in timings), median / medians[0]
        print(
            f"{name:9} {who:27} {median:7.2f} s {ratio:6.2f}x {memory:5.0f} MB {note}", flush=True
        )


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.argument("names", nargs=-1, type=click.Choice(NAMES + SINGLE_RUN))
@click.option("--peers", type=click.Path(exists=True, path_type=Path), required=True)
@click.option("--work", type=click.Path(resolve_path=True, path_type=Path), required=True)
@click.option("--repeats", default=3, help="With 0, the races are only prepared.")
def main(data: Path, names: tuple[str, ...], peers: Path, work: Path, repeats: int) -> None:
    work.mkdir(exist_ok=True)
    shutil.rmtree(work / "cache", ignore_errors=True)
    races = Races(data, peers, work)
    for name in names or NAMES + SINGLE_RUN:
        found = getattr(races, name)()
        for race in (found if isinstance(found, list) else [found]) if repeats else ():
            run(races, name, race, 1 if name in SINGLE_RUN else repeats)


if __name__ == "__main__":
    main()
