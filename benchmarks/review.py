"""How quick the review page is, in Chromium against the real command.

python benchmarks/review.py FOLDER [PHOTOS]

FOLDER has some hundred real photos, which the first run has never seen. The second run is on an
archive of PHOTOS (100,000) tiny files, whose features are the real ones with some noise, since
computing them all would take most of an hour. Both use the built-in vocabulary.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import numpy as np
from PIL import Image
from selenium import webdriver
from selenium.webdriver.support.wait import WebDriverWait
from timing import OURS

import metaclassify
from metaclassify.collection import read_collection
from metaclassify.encoders import find_backbone
from metaclassify.features.extract import extract
from metaclassify.storage import cache_folder

FLAGS = "--headless --disable-gpu --disable-background-networking --window-size=1440,900"
HAS_QUESTION = "return document.querySelector('#stage img')?.naturalWidth > 0"
IS_LOADED = "return document.getElementById('loading').hidden"

# Each measures from an action until the page is at rest and the named pictures are there.
TIMED = """
const [pictures, done] = arguments, start = performance.now();
%s;
(function look() {
  const shown = [...document.querySelectorAll(pictures)].every((image) => image.complete);
  const atRest = document.body.ariaBusy === "false" && !document.querySelector(".card:empty");
  if (shown && atRest) done((performance.now() - start) / 1000);
  else requestAnimationFrame(look);
})();
"""
PRESS = "document.body.dispatchEvent(new KeyboardEvent('keydown', {key: '%s', bubbles: true}))"
JUMP = "grid.scrollTop = Math.random() * grid.scrollHeight; grid.onscroll()"
SEARCH = "phrase.value = 'a dog on a beach'; search.requestSubmit()"
FRAMES = """
const done = arguments[0], times = [];
(function scroll(time) {
  grid.scrollTop += 40;
  if (time) times.push(time / 1000);
  times.length < 300 ? requestAnimationFrame(scroll) : done(times);
})();
"""


def chromium() -> webdriver.Chrome:
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    options.arguments.extend(FLAGS.split() + ["--no-sandbox"] * (os.geteuid() == 0))
    return webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver")))


@contextmanager
def reviewing(browser: webdriver.Chrome, folder: Path) -> Iterator[None]:
    """Start the command, and print when the first question is in sight and when all photos are."""
    start, wait = time.perf_counter(), WebDriverWait(browser, 3600, poll_frequency=0.1)
    command = [*OURS, "review", folder, "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            browser.get(server.stdout.readline().decode())
            for title, script in (("first question", HAS_QUESTION), ("all photos", IS_LOADED)):
                wait.until(lambda _, script=script: browser.execute_script(script))
                print(f"  {title:28}{time.perf_counter() - start:7.1f} s")
            yield
        finally:
            server.terminate()


def report(title: str, seconds: list[float]) -> None:
    print(f"  {title:28}{np.median(seconds):7.3f} s, slowest {max(seconds):.3f} s", flush=True)


def use(browser: webdriver.Chrome) -> None:
    def timed(action: str, pictures: str = "#stage img") -> float:
        time.sleep(0.3)
        return browser.execute_async_script(TIMED % action, pictures)

    report("answer while teaching", [timed(PRESS % key) for key in "yn" * 10])
    report("open Review", [timed(PRESS % "v", ".card img")])
    report("answer while reviewing", [timed(PRESS % key, "#picture img") for key in "ar" * 10])
    report("list all photos", [timed("labels.firstChild.click()", ".card img")])
    report("answer all labels of a photo", [timed(PRESS % x, "#picture img") for x in "ar" * 10])
    report("jump to unseen thumbnails", [timed(JUMP, ".card img") for _ in range(10)])
    report("frame while scrolling", np.diff(browser.execute_async_script(FRAMES)).tolist())
    report("search", [timed(SEARCH, ".card img")])


def make_archive(source: Path, folder: Path, count: int) -> None:
    backbone, random = find_backbone("clip-b32"), np.random.default_rng(0)
    real = np.hstack(list(extract(read_collection(source).photos, backbone).blocks.values()))
    noise = 0.3 * real.std(axis=0, dtype=np.float32)
    for number in range(count):
        path = folder / f"{number // 500:03}" / f"{number}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(random.integers(256, size=(12, 16, 3), dtype=np.uint8)).save(path)

    def bred(_: object, pixels: np.ndarray, dtype: str) -> np.ndarray:
        parents = real[random.integers(len(real), size=len(pixels))]
        return parents + noise * random.standard_normal(parents.shape, np.float32)

    with (
        patch.object(type(backbone), "encode_images", bred),
        patch("metaclassify.features.extract.square_pixels", lambda *_, **__: np.zeros(1)),
    ):
        extract(read_collection(folder).photos, backbone)


def main(source: Path, count: int) -> None:
    metaclassify.from_names().predict(read_collection(source).photos[0].path)
    installed = cache_folder()
    with tempfile.TemporaryDirectory() as work, chromium() as browser:
        # The networks and the vocabulary's vectors are there, as after any earlier use.
        cache = Path(work, "cache")
        cache.mkdir()
        for name in ("checkpoints", "networks"):
            (cache / name).symlink_to(installed / name)
        for vectors in installed.glob("text-vectors-*"):
            shutil.copy(vectors, cache)
        os.environ["METACLASSIFY_CACHE"] = str(cache)

        unseen = Path(shutil.copytree(source, Path(work, "unseen")))
        print(f"{source}, never seen")
        with reviewing(browser, unseen):
            use(browser)
        make_archive(unseen, Path(work, "archive"), count)
        print(f"{count:,} photos, seen before")
        with reviewing(browser, Path(work, "archive")):
            use(browser)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 100_000)
