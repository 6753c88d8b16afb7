"""How ``train`` and ``annotate`` grow, on generated photos with precomputed features.

    python benchmarks/scale.py TABLE [CASES]

A case is a number of photos, or PHOTOSxLABELS, or PHOTOSxLABELSxLOSS.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from timing import OURS, timed

from metaclassify.storage import cache_folder

CASES = ["100000", "1000000", "20000x1000xwarp"]


def measure(table: str, case: str, stem: Path) -> None:
    photos, labels, loss = (parts := case.split("x")) + ["", "0", "bce"][len(parts) :]
    generate = [sys.executable, Path(__file__).with_name("generate.py")]
    subprocess.run([*generate, table, photos, stem, labels], check=True)
    source, model = [f"{stem}.csv", "--features", f"{stem}.npy"], stem.with_suffix(".h5")
    jobs = {
        "train": ["--loss", loss, "--empty-labels", "none", "-o", model],
        "annotate": ["--model", model, "-o", f"{stem}.jsonl"],
    }
    for job, options in jobs.items():
        seconds, megabytes, _ = timed([*OURS, job, *source, *options], cache_folder())
        print(f"{case:16} {job:9} {seconds:7.1f} s {megabytes:6.0f} MB", flush=True)
    print(f"{case:16} the model {model.stat().st_size / 2**20:16.0f} MB", flush=True)


if __name__ == "__main__":
    for case in sys.argv[2:] or CASES:
        with tempfile.TemporaryDirectory(dir=cache_folder()) as folder:
            measure(sys.argv[1], case, Path(folder, "photos"))
