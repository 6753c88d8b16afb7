"""Gong's classic features: GIST, seven bags of visual words and a colour histogram."""

import json
from collections.abc import Sequence
from importlib.util import find_spec

import numpy as np
import xxhash

from metaclassify.collection.identity import identify
from metaclassify.errors import InputError, MissingDependencyError, Problem, SettingsError
from metaclassify.storage import atomic_path, cache_folder, sole_maker
from metaclassify.storage.checksums import append_checksum, has_checksum

__all__ = ["classic_features"]

_VERSION = 1  # Raise it when the features change, so that they are computed anew.


def classic_features(
    paths: Sequence[str],
    learn_from: np.ndarray,
    *,
    words: int = 5000,
    components: int = 500,
    seed: int = 0,
) -> np.ndarray:
    """Nine features side by side, each reduced by kernel PCA: float32, (photos, 9 x components).

    They are GIST; bags of SIFT, CSIFT and RGB-SIFT at dense points, then at Harris points; a bag
    of HOG; and an RGB histogram. Codebooks and PCA learn only from the photos whose row numbers
    are in ``learn_from``. With fewer of those than ``components``, the last columns of each
    feature are zero. The result is cached.
    """
    _require_libraries()
    from metaclassify.experiments.classic.pipeline import compute

    rows = np.unique(np.arange(len(paths))[learn_from])
    if min(words, components, len(rows) - 1) < 1:
        raise SettingsError("classic features need a word, a component and two training photos")
    recipe = [_VERSION, _identities(paths), rows.tolist(), words, components, seed]
    name = xxhash.xxh3_128_hexdigest(json.dumps(recipe).encode())
    path = cache_folder("classic") / f"{name}.npy"
    with sole_maker(path, has_checksum) as missing:
        if missing:
            features = compute(paths, rows, words, components, seed)
            with atomic_path(path) as draft:
                np.save(draft, features)
                append_checksum(draft)
    return np.asarray(np.load(path, mmap_mode="c"))


def _require_libraries() -> None:
    if not (find_spec("cv2") and find_spec("skimage")):
        raise MissingDependencyError(
            "classic features need OpenCV and scikit-image; "
            "pip install opencv-python-headless scikit-image"
        )


def _identities(paths: Sequence[str]) -> list[str | Problem]:
    identities = identify(paths)
    for identity in identities:
        if isinstance(identity, Problem):
            raise InputError(f"{identity}; mend this photo, or leave it out")
    return identities
