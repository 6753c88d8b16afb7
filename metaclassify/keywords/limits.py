"""How much is read, and how one bad file becomes a problem instead of ending the run."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from metaclassify.errors import InputError, MetaclassifyError, Problem
from metaclassify.storage.text import why_unreadable

MAX_XMP_BYTES = 16 * 2**20  # Develop histories with painted masks reach a few megabytes.
MAX_XML_ELEMENTS = 200_000
MAX_TEXT_BYTES = 2**20
MAX_LEDGER_BYTES = 2**30
MAX_TAGS = 1000


def check_metadata_size(size: int) -> None:
    if size > MAX_XMP_BYTES:
        raise InputError(
            f"its metadata is larger than the limit of {MAX_XMP_BYTES // 2**20} MB; "
            "shorten its edit history in the program that made it"
        )


def check_tag_count(count: int) -> None:
    if count > MAX_TAGS:
        raise InputError(
            f"has {count:,} keywords, more than the limit of {MAX_TAGS:,}; remove some"
        )


@contextmanager
def noting(path: Path, problems: list[Problem]) -> Iterator[None]:
    """Turn an error in the block into a problem with ``path``."""
    try:
        yield
    except MetaclassifyError as error:
        problems.append(Problem(str(path), str(error).removeprefix(f"{path}: ")))
    except OSError as error:
        problems.append(Problem(str(path), why_unreadable(error)))
