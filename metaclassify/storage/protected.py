"""Files that no output may replace, whatever the user forces."""

import os
from pathlib import Path

from metaclassify.errors import OutputError

RAW_SUFFIXES = frozenset({
    ".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dcr", ".dng", ".erf", ".iiq", ".kdc", ".mef", ".mos",
    ".mrw", ".nef", ".nrw", ".orf", ".pef", ".raf", ".rw2", ".rwl", ".sr2", ".srw", ".x3f",
})  # fmt: skip
PHOTO_SUFFIXES = frozenset({
    ".apng", ".avif", ".bmp", ".gif", ".heic", ".heif", ".hif", ".j2k", ".jfif", ".jif", ".jp2",
    ".jpe", ".jpeg", ".jpf", ".jpg", ".jpx", ".mpo", ".pbm", ".pcx", ".pgm", ".png", ".pnm", ".ppm",
    ".psd", ".qoi", ".tga", ".tif", ".tiff", ".webp",
})  # fmt: skip
"""Every kind of photo but RAW, in lower case."""

PACKAGE_SUFFIXES = frozenset({
    ".aplibrary", ".app", ".cocatalog", ".lrdata", ".lrlibrary", ".migratedaplibrary",
    ".migratedphotolibrary", ".photolibrary", ".photoslibrary",
})  # fmt: skip
"""Folders that belong to Photos, iPhoto, Aperture, Capture One, Lightroom or macOS."""


def check_outside_packages(path: Path) -> None:
    real = Path(os.path.realpath(path))
    for folder in (real, *real.parents):
        if folder.suffix.lower() in PACKAGE_SUFFIXES:
            raise OutputError(
                f"{path}: belongs to another application's {folder.name}, which a write could "
                "damage; export the photos from it, or choose another place"
            )


def is_photo_or_sidecar(file: Path) -> bool:
    """Judge by the name, and else by the content, since a photo may have any name.

    The records that we keep beside photos count as sidecars.
    """
    from PIL import Image

    if file.suffix.lower() in {*PHOTO_SUFFIXES, *RAW_SUFFIXES, ".xmp"}:
        return True
    if file.name.startswith((".metaclassify-added", ".metaclassify-answers")):
        return True
    try:
        Image.open(file, formats=["JPEG", "PNG", "TIFF", "WEBP", "GIF", "PSD"]).close()
    except Image.DecompressionBombError:
        return True
    except OSError:
        return False
    return True
