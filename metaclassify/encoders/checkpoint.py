"""A network's files, known by their checksums: on Hugging Face, or in a folder of the user's."""

import hashlib
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import xxhash

from metaclassify.config import Config
from metaclassify.encoders import hub
from metaclassify.errors import InputError, MissingDependencyError, SettingsError
from metaclassify.storage import cache_folder, write_atomically

if TYPE_CHECKING:
    from metaclassify.encoders.tensors import Tensors

TOKENIZER = "tokenizer.json"
_RELATIVE_PATH = re.compile(r"\w[\w.-]*(/\w[\w.-]*)*")


@dataclass(frozen=True)
class Checkpoint:
    repository: str | None
    """``None`` for files that came from a folder."""
    revision: str
    sha256: Mapping[str, str]
    """By file name. Other files under the same names would mix with cached features."""

    def __post_init__(self) -> None:
        # These become paths, and may come from a stranger's model file.
        for name in (self.repository or "_", self.revision, *self.sha256, *self.sha256.values()):
            if not _RELATIVE_PATH.fullmatch(name):
                raise SettingsError(f"{name!r} cannot name a checkpoint or one of its files")

    def __hash__(self) -> int:
        return hash(tuple(self.sha256.values()))

    def weights(self, companions: Sequence[Checkpoint] = ()) -> Tensors:
        """If a file is missing, the error also names those that ``companions`` lack."""
        from metaclassify.encoders.tensors import Tensors

        try:
            return Tensors([self.locate(file) for file in self.sha256 if file != TOKENIZER])
        except MissingDependencyError as error:
            others = [x._advice(files) for x in companions if (files := x._missing())]
            raise MissingDependencyError("; also ".join([str(error), *others])) from error

    def locate(self, file: str) -> Path:
        """One of the files, checked, and downloaded if need be."""
        wrong = []
        for path in self._copies(file):
            if sha256_of(path) == self.sha256[file]:
                return path
            wrong.append(path)
        if self.repository and not Config().resolved().weights:
            try:
                wrong = [hub.download(self.repository, self.revision, file, again=bool(wrong))]
            except hub.DownloadError as error:
                raise self._lacking(file, f"could not be downloaded ({error})") from error
            if sha256_of(wrong[0]) == self.sha256[file]:
                return wrong[0]
        if wrong:
            raise InputError(f"{wrong[0]}: not the published file; {self._advice([file])}")
        raise self._lacking(file, "not found")

    def remember(self, folder: Path) -> None:
        """A model file names no folder, so the cache notes where this machine has the files."""
        if self._remembered() != folder:
            write_atomically(self._note(), os.fsencode(folder))

    def name_in_cache(self, file: str) -> str:
        """Where a bundle keeps a file, and `locate` finds it with no option."""
        return f"checkpoints/{self.sha256[file]}"

    def _copies(self, file: str) -> Iterator[Path]:
        """The files on this machine that may be the one that is meant."""
        named, remembered = Config().resolved().weights, self._remembered()
        paths = [Path(named, self.repository or "", file), Path(named, file)] if named else []
        paths += [remembered / file] if remembered else []
        yield from filter(os.path.isfile, [*paths, cache_folder() / self.name_in_cache(file)])
        if self.repository and not named:
            yield from filter(None, [hub.downloaded(self.repository, self.revision, file)])

    def _note(self) -> Path:
        name = xxhash.xxh3_64_hexdigest("".join(sorted(self.sha256.values())).encode())
        return cache_folder("checkpoints") / f"{name}.folder"

    def _remembered(self) -> Path | None:
        note = self._note()
        return Path(os.fsdecode(note.read_bytes())) if note.exists() else None

    def _missing(self) -> list[str]:
        return [name for name in self.sha256 if not any(self._copies(name))]

    def _lacking(self, file: str, cause: str) -> MissingDependencyError:
        """Names every file that is missing, so that one trip fetches them all."""
        files = sorted({file, *self._missing()})
        return MissingDependencyError(f"{' and '.join(files)}: {cause}; {self._advice(files)}")

    def _advice(self, files: list[str]) -> str:
        if self.repository is None:
            return "the backbone came from a folder, so pass that folder as --weights DIR"
        root = f"https://huggingface.co/{self.repository}/resolve/{self.revision}"
        links = " and ".join(f"{root}/{file}" for file in files)
        return f"fetch {links} into DIR/{self.repository}/, and pass --weights DIR"


def sha256_of(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror})") from error
