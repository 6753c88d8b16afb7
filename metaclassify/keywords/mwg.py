"""Reconcile a photo's EXIF and IPTC with its XMP, as the Metadata Working Group advises."""

import re
import unicodedata
from datetime import datetime

from metaclassify.keywords.blocks import Blocks
from metaclassify.keywords.exif import Exif
from metaclassify.keywords.fields import TAGS_LIST, Fields, leaf
from metaclassify.keywords.iptc import KEYWORDS, iptc_fields
from metaclassify.keywords.record import Keyword
from metaclassify.keywords.spelling import fold
from metaclassify.keywords.xmp import Packet

# The IPTC datasets that digiKam no longer takes from a photo that has a sidecar.
IPTC_PROPERTIES = {
    5: "dc:title",
    10: "photoshop:Urgency",
    15: "photoshop:Category",
    20: "photoshop:SupplementalCategories",
    40: "photoshop:Instructions",
    80: "dc:creator",
    85: "photoshop:AuthorsPosition",
    90: "photoshop:City",
    92: "Iptc4xmpCore:Location",
    95: "photoshop:State",
    100: "Iptc4xmpCore:CountryCode",
    101: "photoshop:Country",
    103: "photoshop:TransmissionReference",
    105: "photoshop:Headline",
    110: "photoshop:Credit",
    115: "photoshop:Source",
    116: "dc:rights",
    120: "dc:description",
    122: "photoshop:CaptionWriter",
}
_XMP_DATES = (
    "xmp:CreateDate",
    "photoshop:DateCreated",
    "exif:DateTimeDigitized",
    "exif:GPSTimeStamp",
)
# Cameras fill the description with these, and applications know not to show them from EXIF.
_NO_CAPTION = re.compile(r"(\w+ ){0,2}(DIGITAL CAMERA|DSC)")
_SHORTEST_CUT_BYTES = 29  # IPTC cuts a text at 32 bytes or more, perhaps before a long character.


def complete(packet: Packet, blocks: Blocks, *, exif_date_counts: bool) -> None:
    """Give a new sidecar the photo's EXIF and IPTC fields that it would hide.

    With ``exif_date_counts``, the camera's date replaces one that the XMP states.
    """
    for name, texts in [*_iptc_properties(blocks), *_exif_properties(blocks.exif)]:
        if any(texts) and not packet.values(name):
            packet.set(name, texts)
    # Immich ignores all of the photo's dates once its sidecar has any.
    has_date = any(map(packet.values, _XMP_DATES))
    if taken := exif_date(blocks.exif, "Original"):
        if exif_date_counts if packet.values("exif:DateTimeOriginal") else has_date:
            packet.set("exif:DateTimeOriginal", [taken])
    elif has_date and not packet.values("xmp:CreateDate"):
        packet.set("xmp:CreateDate", [*filter(None, [exif_date(blocks.exif, "Digitized")])])


def exif_date(exif: Exif, event: str) -> str:
    """The "Original" or "Digitized" time as XMP spells it, or "" if there is no valid one."""
    if not (text := exif.text(f"DateTime{event}")):
        return ""
    try:
        time = datetime.fromisoformat(text.replace(":", "-", 2)[:19]).isoformat()
    except ValueError:
        return ""
    fraction, offset = exif.text(f"SubSecTime{event}"), exif.text(f"OffsetTime{event}")
    zone = offset if re.fullmatch(r"[+-]\d\d:\d\d", offset) else ""
    return f"{time}.{fraction}{zone}" if fraction.isdecimal() else time + zone


def reconciled(xmp: Fields, iptc_keywords: list[str]) -> Fields:
    """The keywords of a photo whose IPTC was edited later: XMP's, where the two agree.

    digiKam and Immich pay no heed to the digest, so whatever is in their field stays too.
    """
    keywords, listed = xmp.keywords(), xmp.leaves(TAGS_LIST)
    dropped = [
        keyword
        for keyword in keywords
        if leaf(keyword) not in listed
        and not any(_agree(x, word) for x in _spellings(keyword) for word in iptc_keywords)
    ]
    known = [text for keyword in keywords for text in (*keyword, *_spellings(keyword))]
    new = [(word,) for word in iptc_keywords if not any(_agree(x, word) for x in known)]
    return xmp.minus(dropped).plus(new, xmp.items)


def iptc_agrees(packet: Packet, blocks: Blocks) -> bool:
    """Whether the XMP says all that the IPTC does, and has no keyword that was deleted there."""
    words, fields = iptc_fields(blocks.iptc).get(KEYWORDS), packet.fields
    if words and not fields.leaves() <= reconciled(fields, words).leaves():
        return False
    return all(
        any(_agree(stated, text) for stated in packet.values(name) or [text])
        for name, texts in _iptc_properties(blocks)
        for text in texts
    )


def _iptc_properties(blocks: Blocks) -> list[tuple[str, list[str]]]:
    fields = iptc_fields(blocks.iptc)
    return [(name, fields[number]) for number, name in IPTC_PROPERTIES.items() if number in fields]


def _exif_properties(exif: Exif) -> list[tuple[str, list[str]]]:
    if not exif.raw:
        return []
    comment, description = exif.text("UserComment"), exif.text("ImageDescription")
    description = "" if _NO_CAPTION.fullmatch(description) else description
    return [
        ("dc:description", [comment or description]),  # digiKam and darktable prefer the comment.
        ("exif:UserComment", [comment]),
        ("tiff:ImageDescription", [description]),
        ("dc:creator", [exif.text("Artist")]),
        ("dc:rights", [exif.text("Copyright")]),
        ("xmp:Rating", [f"{stars:.0f}" for stars in exif.numbers("Rating")[:1] if stars]),
    ]


def _spellings(keyword: Keyword) -> set[str]:
    return {keyword[-1], "|".join(keyword), "/".join(keyword)}


def _agree(xmp: str, iptc: str) -> bool:
    """Whether IPTC's text is XMP's, after it was cut short or lost letters to an old encoding."""
    if _unaccented(xmp) == _unaccented(iptc):
        return True
    pattern = r"[^\0->@-\x7f]+".join(map(re.escape, re.split("[?\ufffd\x80-\xff]+", fold(iptc))))
    is_cut = len(iptc.encode()) >= _SHORTEST_CUT_BYTES
    return bool((re.match if is_cut else re.fullmatch)(pattern, fold(xmp)))


def _unaccented(text: str) -> str:
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", fold(text)))
