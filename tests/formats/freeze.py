"""Store what this release writes, for later ones to open. Run it once for each new format::

python tests/formats/freeze.py
"""

import json
import os
import shutil
import sys
import tempfile
from contextlib import chdir
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))
from toy import ToyBackbone, make_collection, read_rows, scores_of, write_table

import metaclassify
from metaclassify.classifier.container import FORMAT
from metaclassify.cli.main import main
from metaclassify.encoders import BACKBONES
from metaclassify.methods import METHODS, neighbour_nets

KINDS = {name: {"arch": name} for name in METHODS} | {
    "alexnet": {"arch": "alexnet", "narrow": 96},
    "keywords": {"vocabulary": "terms.txt"},
    "precomputed": {"features": "features.npy"},
    "semantic": {"arch": "ltwin", "neighbours": "text", "feed": "w2v"},
    "thesis": {"arch": "ltn-vecs", "recipe": "thesis", "external": "few.csv", "loss": "warp"},
}


def freeze(kept: Path) -> None:
    rows = read_rows(make_collection(Path.cwd(), 60))
    np.save("features.npy", np.random.default_rng(0).normal(size=(60, 6)))
    np.save(kept / "features.npy", np.load("features.npy")[:10])
    write_table(Path("few.csv"), rows[:10])
    Path("terms.txt").write_text("red\ngreen\nparis\nzebra\n")
    for row in rows[:10]:
        row["image"] = Path(shutil.copy(row["image"], kept)).name
    table = write_table(kept / "photos.csv", rows[:10])

    scores, spec_for = {}, neighbour_nets._spec
    for name, options in KINDS.items():
        with patch.object(neighbour_nets, "_spec", lambda *x: replace(spec_for(*x), h=6)):
            classifier = metaclassify.train("photos.csv", epochs=10, **options)
        classifier.save(kept / f"{name}.h5")
        features = kept / "features.npy" if "features" in options else None
        scores[name] = scores_of(classifier.annotate(table, features=features)).tolist()
    (kept / "scores.json").write_text(json.dumps(scores))

    applied = kept / "applied"
    applied.mkdir()
    shutil.copy(kept / "1.png", applied)
    Path("results.csv").write_text("image,new\n1.png,harbour\n")
    main(["apply", "results.csv", str(applied)], standalone_mode=False)


if __name__ == "__main__":
    archive = Path(__file__).resolve().with_name(f"format-{FORMAT}.tar.xz")
    if archive.exists():
        sys.exit(f"{archive.name} is frozen; raise FORMAT to store another.")
    BACKBONES["clip-b32"] = ToyBackbone()
    with tempfile.TemporaryDirectory() as work, chdir(work):
        os.environ["METACLASSIFY_CACHE"] = work
        (kept := Path(work, "kept")).mkdir()
        freeze(kept)
        shutil.make_archive(str(archive).removesuffix(".tar.xz"), "xztar", kept)
