"""Write keyword fields into photos through ExifTool, which copies the image data as it is."""

import os
import re
import shutil
import subprocess
import tempfile
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from metaclassify.errors import MissingDependencyError, OutputError
from metaclassify.keywords.blocks import read_blocks
from metaclassify.keywords.fields import FIELD_NAMES, SUBJECT
from metaclassify.keywords.writing import Write, replace_photo
from metaclassify.keywords.xmp import NAMESPACES, RECORD, Packet

# Other RAW files are never changed: their makers' programs may then refuse them.
_EMBEDDABLE_SUFFIXES = frozenset({
    ".avif", ".dng", ".heic", ".heif", ".hif", ".jfif", ".jpe", ".jpeg", ".jpg", ".png", ".tif",
    ".tiff", ".webp",
})  # fmt: skip
TIMEOUT_SECONDS = 1800

# ExifTool writes only the tags that it knows, so this tells it of the undo record.
_CONFIG = f"""
%Image::ExifTool::UserDefined = ('Image::ExifTool::XMP::Main' => {{
    metaclassify => {{ SubDirectory => {{ TagTable => 'Image::ExifTool::UserDefined::Ours' }} }},
}});
%Image::ExifTool::UserDefined::Ours = (
    GROUPS => {{ 0 => 'XMP', 1 => 'XMP-metaclassify' }},
    NAMESPACE => {{ metaclassify => '{NAMESPACES["metaclassify"]}' }},
    WRITABLE => 'string',
    Added => {{ }},
);
1;
"""
_DONE = "{done}"


def is_embeddable(photo: Path) -> bool:
    return photo.suffix.lower() in _EMBEDDABLE_SUFFIXES


def find_exiftool() -> str:
    program = shutil.which("exiftool")
    if program is None:
        raise MissingDependencyError(
            "changing keywords inside photos needs ExifTool; install it from "
            "https://exiftool.org or as the package libimage-exiftool-perl"
        )
    return program


class NewVersions:
    """Photos with their new keywords, which one run of ExifTool makes in a private folder.

    It sees each photo under a number, so that no name is read as an option or a wrong format.
    """

    def __init__(self, writes: Sequence[Write], folder: Path) -> None:
        self._folder = folder
        self._numbers = {id(write): number for number, write in enumerate(writes)}
        self._writes = writes
        self._messages: list[str] | None = None

    def install(self, write: Write) -> None:
        """Put the new version in the photo's place, once it reads back as it was meant."""
        if self._messages is None:
            self._messages = self._run_exiftool()
        number = self._numbers[id(write)]
        new_version = self._folder / f"new-{number}"
        is_finished = number < len(self._messages)
        if not (is_finished and new_version.exists() and _reads_back(new_version, write.packet)):
            message = self._messages[number] if is_finished else "it did not finish"
            cause = re.sub(r" - (old|new)-\d+", "", message).strip() or "they did not read back"
            raise OutputError(
                f"{write.change.file}: ExifTool cannot write its keywords "
                f"({textwrap.shorten(cause, 200)}); use a sidecar by leaving out --embed"
            )
        replace_photo(write, new_version)
        new_version.unlink()

    def _run_exiftool(self) -> list[str]:
        """What ExifTool had to say about each photo that it finished."""
        program, lines = os.path.abspath(find_exiftool()), []
        for number, write in enumerate(self._writes):
            _link(write.change.file, self._folder / f"old-{number}")
            lines += [*_assignments(write), "-o", f"new-{number}", f"old-{number}"]
            lines += ["-q", "-E", "-echo4", _DONE, "-execute"]
        (self._folder / "config").write_text(_CONFIG, encoding="ascii")
        (self._folder / "arguments").write_text("\n".join(lines[:-1]), encoding="ascii")
        command = [program, "-config", "config", "-@", "arguments"]
        try:
            done = subprocess.run(
                command,
                cwd=self._folder,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=TIMEOUT_SECONDS,
            )
        except subprocess.TimeoutExpired as expired:
            printed = expired.stderr or b""
        else:
            printed = done.stderr
        return printed.decode(errors="replace").split(_DONE)[:-1]


@contextmanager
def new_versions(writes: Sequence[Write]) -> Iterator[NewVersions]:
    with tempfile.TemporaryDirectory(prefix="metaclassify-") as folder:
        yield NewVersions(writes, Path(folder))


def _link(photo: Path, link: Path) -> None:
    try:
        link.symlink_to(photo)
    except OSError:  # Windows lets few users make links.
        with suppress(OSError):  # ExifTool then reports the missing file.
            shutil.copyfile(photo, link)


def _assignments(write: Write) -> Iterator[str]:
    packet = write.packet
    fields = packet.fields.items
    for name in FIELD_NAMES:
        if name == SUBJECT and fields.get(name) == ():
            yield f"-XMP-{name}^="  # Empty and not absent, or deleted IPTC keywords would return.
        else:
            yield from (f"-XMP-{name}={_escape(item)}" for item in fields.get(name) or [""])
    yield f"-XMP-{RECORD}={_escape(''.join(packet.values(RECORD) or ()))}"
    if write.renews_iptc_digest:
        yield "-Photoshop:IPTCDigest=new"


def _escape(text: str) -> str:
    """Character references, which ``-E`` turns back, carry any text on one line of ASCII."""
    return re.sub(r"[^!-%'-~]", lambda match: f"&#{ord(match[0])};", text)


def _reads_back(photo: Path, packet: Packet) -> bool:
    def state(packet: Packet) -> list[tuple[str, ...]]:
        return [packet.values(name) or () for name in (*FIELD_NAMES, RECORD)]

    return state(read_blocks(photo).packet() or Packet()) == state(packet)
