"""Make new versions of photos that differ in their XMP alone, through ExifTool where need be."""

import os
import re
import shutil
import subprocess
import tempfile
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from metaclassify.errors import InputError, MetaclassifyError, MissingDependencyError, OutputError
from metaclassify.keywords.blocks import read_blocks
from metaclassify.keywords.fields import FIELD_NAMES, SUBJECT
from metaclassify.keywords.jpeg import with_xmp
from metaclassify.keywords.writing import Write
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


def new_versions(writes: Sequence[Write]) -> list[bytes | MetaclassifyError]:
    """For each write, the photo's new content, or the reason why there is none."""
    plain = [_without_exiftool(write) for write in writes]
    others = [write for write, content in zip(writes, plain, strict=True) if content is None]
    made = iter(_with_exiftool(others) if others else ())
    versions = [content or next(made) for content in plain]
    return list(map(_verified, writes, versions, strict=True))


def _without_exiftool(write: Write) -> bytes | None:
    """Most photos are plain JPEGs, for which ExifTool would take several times as long."""
    with suppress(OSError), write.change.file.open("rb") as file:
        if file.peek(1).startswith(b"\xff") and not write.renews_iptc_digest:
            return with_xmp(file.read(), write.packet)
    return None


def _with_exiftool(writes: Sequence[Write]) -> list[bytes | MetaclassifyError]:
    """One run does them all. It sees each photo under a number, so that no name misleads it."""
    try:
        program = os.path.abspath(find_exiftool())
    except MissingDependencyError as error:
        return [error] * len(writes)
    with tempfile.TemporaryDirectory(prefix="metaclassify-") as name:
        folder, lines = Path(name), []
        for number, write in enumerate(writes):
            _link(write.change.file, folder / f"old-{number}")
            lines += [*_assignments(write), "-o", f"new-{number}", f"old-{number}"]
            lines += ["-q", "-E", "-echo4", _DONE, "-execute"]
        (folder / "config").write_text(_CONFIG, encoding="ascii")
        (folder / "arguments").write_text("\n".join(lines[:-1]), encoding="ascii")
        messages = _run([program, "-config", "config", "-@", "arguments"], folder).split(_DONE)
        versions: list[bytes | MetaclassifyError] = []
        for number, write in enumerate(writes):
            if number >= len(messages) - 1:
                versions.append(_failure(write, messages[-1].strip() or "it did not finish"))
            elif (new := folder / f"new-{number}").exists():
                content = new.read_bytes()
                is_refused = messages[number].strip() and not _reads_back(content, write.packet)
                versions.append(_failure(write, messages[number]) if is_refused else content)
            else:
                versions.append(_failure(write, messages[number]))
        return versions


def _run(command: list[str], folder: Path) -> str:
    """What the program printed as errors and warnings."""
    try:
        printed = subprocess.run(
            command,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=TIMEOUT_SECONDS,
        ).stderr
    except subprocess.TimeoutExpired as expired:
        printed = expired.stderr or b""
    return printed.decode(errors="replace")


def _verified(write: Write, version: bytes | MetaclassifyError) -> bytes | MetaclassifyError:
    if isinstance(version, bytes) and not _reads_back(version, write.packet):
        return _failure(write, "they did not read back")
    return version


def _failure(write: Write, message: str) -> OutputError:
    cause = textwrap.shorten(re.sub(r" - (old|new)-\d+", "", message), 200)
    return OutputError(
        f"{write.change.file}: its keywords cannot be embedded ({cause}); "
        "use a sidecar by leaving out --embed"
    )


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


def _reads_back(content: bytes, packet: Packet) -> bool:
    def state(packet: Packet) -> list[tuple[str, ...]]:
        return [packet.values(name) or () for name in (*FIELD_NAMES, RECORD)]

    with suppress(InputError):
        return state(read_blocks(content).packet() or Packet()) == state(packet)
    return False
