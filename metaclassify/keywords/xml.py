"""Parse the XML of an XMP packet, with the slack that ExifTool gives to careless writers."""

import codecs
import re
from collections.abc import Mapping
from contextlib import suppress
from textwrap import shorten

from lxml import etree
from lxml.etree import _Element as Element

from metaclassify.errors import InputError
from metaclassify.keywords.iptc import decode
from metaclassify.keywords.limits import MAX_XML_ELEMENTS, check_metadata_size

NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")

_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, b"<\0", b"\0<")
_ROOT = re.compile(rb"<(x:x[ma]pmeta|rdf:RDF)\b")
_CONTROL = re.compile(rb"[\0-\x08\x0b\x0c\x0e-\x1f]|&#(x0*[0-8bcBCefEF]|x0*1\w|0*[0-8]);")
_BARE_AMPERSAND = re.compile(rb"&(?!(amp|lt|gt|quot|apos|#\d+|#x[0-9a-fA-F]+);)")
_SAVE_AGAIN = "have your photo manager write this photo's metadata again"


def parse(content: bytes, namespaces: Mapping[str, str]) -> Element:
    """``namespaces`` says what the usual prefixes mean, for a packet that does not."""
    check_metadata_size(len(content))
    if content.count(b"<") > 2 * MAX_XML_ELEMENTS:
        raise InputError(
            f"its XMP has more than the limit of {MAX_XML_ELEMENTS:,} elements; "
            "shorten its edit history in the program that made it"
        )
    if not content.startswith(_UTF16_MARKS):
        content = content.removeprefix(codecs.BOM_UTF8).strip(b" \t\r\n\0\x1a")
    try:
        root = _strictly(content)
    except etree.XMLSyntaxError as error:
        with suppress(etree.XMLSyntaxError):
            return _strictly(_repaired(content, namespaces))
        cause = shorten(error.msg, 100)
        raise InputError(f"its XMP cannot be parsed ({cause}); {_SAVE_AGAIN}") from error
    if root.getroottree().docinfo.doctype:
        raise InputError(f"its XMP has a DOCTYPE, which XMP does not allow; {_SAVE_AGAIN}")
    return root


def _strictly(content: bytes) -> Element:
    parser = etree.XMLParser(resolve_entities=False, no_network=True, strip_cdata=False)
    return etree.fromstring(content, parser)  # libxml2 stops at 256 levels.


def _repaired(content: bytes, namespaces: Mapping[str, str]) -> bytes:
    """Only repairs that lose nothing. The parser's own recovery would drop text in silence."""
    if b"<!DOCTYPE" in content or not (root := _ROOT.search(content)):
        return b""
    body, end, rest = content[root.end() :].partition(b"</" + root[1] + b">")
    if root[0] in rest:  # A second packet is more than what a longer one left behind.
        return b""
    body = _BARE_AMPERSAND.sub(b"&amp;", _CONTROL.sub(b"", body))
    body = re.sub(rb"[\x80-\xff]+", lambda letters: decode(letters[0]).encode(), body)
    declared = {x.decode() for x in re.findall(rb"xmlns:(\w+)", body.partition(b">")[0])}
    missing = (
        f' xmlns:{x}="{uri}"'
        for x, uri in namespaces.items()
        if x not in declared and f"{x}:".encode() in body
    )
    return root[0] + "".join(missing).encode() + body + end
