"""Published weights, from Hugging Face at a pinned revision or from a folder of the user's."""

import hashlib
import logging
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open

from metaclassify.errors import InputError, MissingDependencyError
from metaclassify.progress import log


@dataclass(frozen=True)
class Checkpoint:
    repository: str
    revision: str
    sha256: str
    licence: str
    file: str = "model.safetensors"

    def weights(self) -> Mapping[str, np.ndarray]:
        path = self.locate(self.file)
        try:
            # Other weights under the same name would mix with cached features and saved models.
            if os.environ.get("METACLASSIFY_WEIGHTS") and _sha256(path) != self.sha256:
                raise InputError(f"{path}: not the published file; {self._advice(self.file)}")
            return _Tensors(path)
        except (OSError, SafetensorError) as error:
            raise InputError(
                f"{path}: cannot be read ({error}); {self._advice(self.file)}"
            ) from error

    def locate(self, file: str) -> Path:
        """One of the repository's files, downloaded if need be."""
        if folder := os.environ.get("METACLASSIFY_WEIGHTS"):
            for path in (Path(folder, self.repository, file), Path(folder, file)):
                if path.is_file():
                    return path
            raise MissingDependencyError(f"{folder}: has no {file}; {self._advice(file)}")
        return self._download(file)

    def _download(self, file: str) -> Path:
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

        cached = try_to_load_from_cache(self.repository, file, revision=self.revision)
        if isinstance(cached, str):
            return Path(cached)
        log.info("Downloading %s from %s; this happens once.", file, self.repository)
        # The files are public, and finding a saved login can take connections of its own.
        token = os.environ.get("HF_TOKEN") or False
        try:
            with _discreet_hub():
                return Path(
                    hf_hub_download(self.repository, file, revision=self.revision, token=token)
                )
        except Exception as error:  # The hub's client passes on whatever its transport raises.
            raise MissingDependencyError(
                f"{file} could not be downloaded ({type(error).__name__}); {self._advice(file)}"
            ) from error

    def _advice(self, file: str) -> str:
        return (
            f"fetch https://huggingface.co/{self.repository}/resolve/{self.revision}/{file}, "
            f"put it in DIR/{self.repository}/ and pass --weights DIR"
        )


@contextmanager
def _discreet_hub() -> Iterator[None]:
    """Without telemetry, which makes requests of its own, and without a warning at each retry."""
    from huggingface_hub import constants

    # The client read this variable when it was imported; its Xet downloader has yet to.
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    constants.HF_HUB_DISABLE_TELEMETRY = True
    logger = logging.getLogger("huggingface_hub")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(level)


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class _Tensors(Mapping[str, np.ndarray]):
    """Opens the file for each tensor, since a mapping left open would hold all that was read."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with safe_open(path, "numpy") as file:
            self._names = dict.fromkeys(file.keys())

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self._names:
            raise KeyError(name)
        with safe_open(self._path, "numpy") as file:
            tensor: np.ndarray = file.get_tensor(name)
        return tensor

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)
