"""Files from Hugging Face, fetched without telemetry and without a saved login."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from metaclassify.progress import log

_LONGEST_WAIT = 7 * 24 * 3600


class DownloadError(Exception):
    """Its message is the name of the cause."""


class NoSuchFileError(DownloadError):
    """The hub answered that it has no such file."""


def downloaded(repository: str, revision: str, file: str) -> Path | None:
    """The file, if it is on this machine already."""
    from huggingface_hub import try_to_load_from_cache

    found = try_to_load_from_cache(repository, file, revision=revision)
    return Path(found) if isinstance(found, str) else None


def download(repository: str, revision: str, file: str, again: bool = False) -> Path:
    from huggingface_hub import constants, hf_hub_download

    # Mirrors advise waiting for decades, which is more than the client's sockets can count.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _LONGEST_WAIT)
    # Most files are public, and finding a saved login can take connections of its own.
    token = os.environ.get("HF_TOKEN") or False
    try:
        with _discreet():
            if not file.endswith(".json"):
                log.info("Fetching %s from %s; this happens once.", file, repository)
            return Path(
                hf_hub_download(
                    repository, file, revision=revision, token=token, force_download=again
                )
            )
    except Exception as error:  # The hub's client passes on whatever its transport raises.
        answer = getattr(error, "response", None) or getattr(error.__cause__, "response", None)
        if getattr(answer, "status_code", None) == 404:
            raise NoSuchFileError("it is not on the hub") from error
        raise DownloadError(type(error).__name__) from error


@contextmanager
def _discreet() -> Iterator[None]:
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
