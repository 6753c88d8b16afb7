"""Build ``clipart.zip`` from Debian's openclipart-png and openclipart-svg packages.

Usage: python data/build_demo.py
"""

import csv
import hashlib
import io
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import click
import numpy as np
from lxml import etree
from PIL import Image, ImageOps

SIDE = 128
PER_LABEL = 40
SPLIT_CYCLE = ("train", "train", "test", "train", "val", "train", "test", "train")
NEAR_COPY = 0.88
"""The correlation of two small grey thumbnails from which they count as one picture."""
MAX_SOURCE_PIXELS = 4_000_000

# Each label's folders in the library; their subfolders count, unless the name ends in "/."
FOLDERS = {
    "birds": ("animals/birds",),
    "buildings": ("buildings/homes", "buildings/."),
    "clothing": ("people/clothing",),
    "computers": ("computer/hardware",),
    "desserts": ("food/desserts",),
    "drinks": ("food/beverages",),
    "flags": ("signs_and_symbols/flags",),
    "fruit": ("food/fruit",),
    "insects": ("animals/bugs",),
    "mammals": ("animals/mammals",),
    "music": ("recreation/music",),
    "plants": ("plants",),
    "sports": ("recreation/sports",),
    "tools": ("tools/.",),
    "vehicles": ("transportation/vehicles", "transportation/boating", "transportation/."),
}
# A tag that holds a label or its folder's name would give the answer away.
LABEL_WORDS = re.compile(
    "bird|building|home|cloth|computer|hardware|dessert|drink|beverage|flag|fruit|insect|bug"
    "|mammal|music|plant|sport|tool|vehicle|boating"
)
PLAIN_TAG = re.compile(r"[a-z][a-z '-]+")
LIBRARY_TAGS = ("hash", "unsorted")
LEFT_OUT = re.compile(
    r"_bw|b_w|bamboo_01"  # Redrawn copies, which correlate too little to be found.
    r"|roadsign|semaphore|\bmap\b"  # Signs and maps that lie in other subjects' folders.
    r"|nazi|weapon|explosive|military|cannabis|smoke|cigar|gallow|hangman|poison|pantyhose|pimp"
)


@dataclass(frozen=True)
class Picture:
    pixels: Image.Image
    tags: list[str]
    labels: list[str]


def files_in(png: Path, folder: str) -> set[Path]:
    """The real files; the library links a picture into each further folder where it belongs."""
    pattern = "*.png" if folder.endswith("/.") else "**/*.png"
    return {file.resolve() for file in (png / folder).glob(pattern)}


def tags_of(svg: Path) -> list[str]:
    tree = etree.parse(svg, etree.XMLParser(recover=True, resolve_entities=False))
    words = (item.text or "" for item in tree.iterfind(".//{*}subject//{*}li"))
    tags = dict.fromkeys(word.strip().lower().replace("_", " ") for word in words)
    plain = (tag for tag in tags if PLAIN_TAG.fullmatch(tag) and tag not in LIBRARY_TAGS)
    return [tag for tag in plain if not LABEL_WORDS.search(tag)]


def is_wanted(svg: Path) -> bool:
    """A drawing that links to a bitmap was rendered with an error message in its place."""
    description = " ".join([svg.parent.name, svg.name, *tags_of(svg)])
    return b"<image" not in svg.read_bytes() and not LEFT_OUT.search(description)


def on_white(file: Path) -> Image.Image | None:
    """The picture in the middle of a white square, or ``None`` if it is huge or all but blank."""
    with Image.open(file) as image:
        if image.width * image.height > MAX_SOURCE_PIXELS:
            return None
        drawing = image.convert("RGBA")
    drawing = drawing.crop(drawing.getbbox())
    flat = Image.alpha_composite(Image.new("RGBA", drawing.size, "white"), drawing).convert("RGB")
    square = ImageOps.pad(flat, (SIDE, SIDE), Image.Resampling.LANCZOS, color="white")
    return square if max(drawing.size) >= SIDE / 2 and np.std(square) > 10 else None


def fingerprint(pixels: Image.Image) -> np.ndarray:
    grey = np.asarray(pixels.convert("L").reduce(8), dtype=float).ravel()
    return (grey - grey.mean()) / np.linalg.norm(grey - grey.mean())


def is_new(pixels: Image.Image, seen: list[np.ndarray]) -> bool:
    """Whether no picture so far is a resized, recoloured or mirrored copy of this one."""
    views = np.stack([fingerprint(pixels), fingerprint(ImageOps.mirror(pixels))], axis=1)
    return not seen or np.abs(np.stack(seen) @ views).max() < NEAR_COPY


def shuffle_key(name: str) -> bytes:
    return hashlib.sha256(name.encode()).digest()


def pictures(library: Path) -> Iterator[Picture]:
    """Up to ``PER_LABEL`` distinct pictures for one label after another."""
    png = library.resolve() / "png"
    members = {
        label: {file for folder in folders for file in files_in(png, folder)}
        for label, folders in FOLDERS.items()
    }
    seen: list[np.ndarray] = []

    def usable(files: set[Path]) -> Iterator[Picture]:
        for file in sorted(files, key=lambda file: shuffle_key(file.relative_to(png).as_posix())):
            svg = library / "svg" / file.relative_to(png).with_suffix(".svg")
            pixels = on_white(file) if is_wanted(svg) else None
            if pixels and is_new(pixels, seen):
                seen.append(fingerprint(pixels))
                yield Picture(pixels, tags_of(svg), [x for x in members if file in members[x]])

    for files in members.values():
        yield from islice(usable(files), PER_LABEL)


def archive_members(chosen: list[Picture]) -> dict[str, bytes]:
    """The table and the pictures, numbered in an order that says nothing of their labels."""
    members, table = {}, io.StringIO()
    writer = csv.writer(table, lineterminator="\n")
    writer.writerow(["image", "tags", "labels", "split"])
    order = sorted(range(len(chosen)), key=lambda index: shuffle_key(str(index)))
    for number, index in enumerate(order, start=1):
        picture, name, encoded = chosen[index], f"pictures/{number:03}.jpg", io.BytesIO()
        picture.pixels.save(encoded, "JPEG", quality=85, optimize=True)
        members[name] = encoded.getvalue()
        split = SPLIT_CYCLE[index % len(SPLIT_CYCLE)]
        writer.writerow([name, ";".join(picture.tags), ";".join(picture.labels), split])
    return {"photos.csv": table.getvalue().encode(), **members}


@click.command(help=__doc__)
@click.option("--library", type=Path, default="/usr/share/openclipart", show_default=True)
@click.option("-o", "--output", type=Path, default=Path(__file__).with_name("clipart.zip"))
def main(library: Path, output: Path) -> None:
    Image.MAX_IMAGE_PIXELS = None  # The huge pictures are opened only to be passed over.
    chosen = list(pictures(library))
    if not chosen:
        raise click.ClickException(f"{library}: no pictures; install the two Debian packages")
    with zipfile.ZipFile(output, "w") as archive:
        for name, content in archive_members(chosen).items():
            # ZipInfo's date is fixed, so the same pictures give the same bytes.
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    click.echo(f"{output}: {len(chosen)} pictures, {output.stat().st_size / 1e6:.2f} MB")


if __name__ == "__main__":
    main()
