"""Write keyword fields into a photo itself, through ExifTool, which copies the image data as is."""

import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from metaclassify.errors import MissingDependencyError, OutputError
from metaclassify.keywords.blocks import read_blocks
from metaclassify.keywords.fields import FIELD_NAMES, SUBJECT
from metaclassify.keywords.record import Record
from metaclassify.keywords.xmp import NAMESPACES, RECORD, Packet
from metaclassify.storage import atomic_path

# Other RAW files are never changed: their makers' programs may then refuse them.
EMBEDDABLE_SUFFIXES = frozenset({
    ".avif", ".dng", ".heic", ".heif", ".hif", ".jfif", ".jpe", ".jpeg", ".jpg", ".png", ".tif",
    ".tiff", ".webp",
})  # fmt: skip
TIMEOUT_SECONDS = 600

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


def find_exiftool() -> str:
    program = shutil.which("exiftool")
    if program is None:
        raise MissingDependencyError(
            "changing keywords inside photos needs ExifTool; install it from "
            "https://exiftool.org or as the package libimage-exiftool-perl"
        )
    return program


def embed(photo: Path, packet: Packet) -> None:
    """Give the photo the packet's keyword fields and record, or leave it as it is."""
    with atomic_path(photo) as draft:
        complaint = _run_exiftool(photo, draft, "\n".join(_assignments(packet)))
        if complaint or _state(read_blocks(draft).packet() or Packet()) != _state(packet):
            cause = complaint or "they did not read back"
            raise OutputError(
                f"{photo}: ExifTool cannot write its keywords ({cause}); "
                "save it again from a photo editor, or apply without --embed"
            )


def _run_exiftool(photo: Path, draft: Path, assignments: str) -> str:
    """Return what went wrong. The photo goes through a pipe, so no name is read as an option."""
    with tempfile.TemporaryDirectory() as folder, photo.open("rb") as old, draft.open("wb") as new:
        config, arguments = Path(folder, "config"), Path(folder, "arguments")
        config.write_text(_CONFIG, encoding="ascii")
        arguments.write_text(assignments, encoding="ascii")
        command = [find_exiftool(), "-config", str(config), "-E", "-@", str(arguments), "-"]
        try:
            done = subprocess.run(
                command, stdin=old, stdout=new, stderr=subprocess.PIPE, timeout=TIMEOUT_SECONDS
            )
        except subprocess.TimeoutExpired:
            return "it did not finish"
    if done.returncode:
        return " ".join(done.stderr.decode(errors="replace").split()) or "it was stopped"
    return ""


def _assignments(packet: Packet) -> Iterator[str]:
    fields, record = packet.fields.items, packet.record
    for name in FIELD_NAMES:
        if name == SUBJECT and fields.get(name) == ():
            yield f"-XMP-{name}^="  # Empty and not absent, or deleted IPTC keywords would return.
        else:
            yield from (f"-XMP-{name}={_escape(item)}" for item in fields.get(name) or [""])
    yield f"-XMP-{RECORD}={_escape(record.to_json()) if record != Record() else ''}"


def _escape(text: str) -> str:
    """Character references, which ``-E`` turns back, carry any text on one line of ASCII."""
    return re.sub(r"[^A-Za-z0-9]", lambda match: f"&#{ord(match[0])};", text)


def _state(packet: Packet) -> object:
    return {name: items for name, items in packet.fields.items.items() if items}, packet.record
