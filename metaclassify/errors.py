"""The package's errors. Each message is one line that names the cause and what to do next."""

from collections.abc import Iterable
from dataclasses import dataclass

_LONGEST_MESSAGE = 2000
_LONGEST_QUOTATION = 60


class MetaclassifyError(Exception):
    """Something that the user can put right; the command line prints it without a traceback."""

    def __str__(self) -> str:
        return shortened(super().__str__(), _LONGEST_MESSAGE)


class SettingsError(MetaclassifyError):
    """Options that are unknown, out of range or contradict each other."""


class InputError(MetaclassifyError):
    """A table, folder, photo, sidecar or other input that cannot be used."""


class OutputError(MetaclassifyError):
    """A file that cannot be written."""


class ModelFileError(MetaclassifyError):
    """A model file that is damaged, foreign or too new."""


class MissingDependencyError(MetaclassifyError):
    """Weights, data, a program or an optional package that is not on this machine."""


@dataclass(frozen=True, slots=True)
class Problem:
    """Trouble with one file, which does not stop the run."""

    file: str
    cause: str

    def __str__(self) -> str:
        return f"{self.file}: {shortened(self.cause, _LONGEST_MESSAGE)}"


def some_of(items: Iterable[object], shown: int = 5) -> str:
    """A list for a message, cut to a few examples and a count: "a, b, c and 1,200 more"."""
    texts = [str(item) for item in items]
    if len(texts) <= shown + 1:
        return ", ".join(texts)
    return f"{', '.join(texts[:shown])} and {len(texts) - shown:,} more"


def quoted(value: object) -> str:
    """A user's text for a message: in quotes, on one line, and short."""
    return repr(shortened(str(value), _LONGEST_QUOTATION))


def shortened(text: str, length: int) -> str:
    """Cut out the middle, since a message begins with the file and ends with the advice."""
    return text if len(text) <= length else f"{text[: length // 2]}...{text[-length // 2 :]}"
