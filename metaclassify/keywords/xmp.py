"""An XMP packet whose keyword fields can be read and changed, leaving all the rest as it is."""

import codecs
import hashlib
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from lxml import etree
from lxml.etree import _Element as Element

from metaclassify.errors import InputError
from metaclassify.keywords.fields import FIELD_NAMES, TAGS_LIST, Fields
from metaclassify.keywords.limits import (
    MAX_XML_ELEMENTS,
    MAX_XMP_BYTES,
    check_metadata_size,
    check_tag_count,
)
from metaclassify.keywords.record import Record

NAMESPACES = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "dc": "http://purl.org/dc/elements/1.1/",
    "lr": "http://ns.adobe.com/lightroom/1.0/",
    "digiKam": "http://www.digikam.org/ns/1.0/",
    "xmpNote": "http://ns.adobe.com/xmp/note/",
    "metaclassify": "urn:metaclassify:xmp/",
}
RECORD = "metaclassify:Added"
BLANK = f"""<x:xmpmeta xmlns:x="adobe:ns:meta/">
 <rdf:RDF xmlns:rdf="{NAMESPACES["rdf"]}">
  <rdf:Description rdf:about="">
  </rdf:Description>
 </rdf:RDF>
</x:xmpmeta>""".encode()

_DECLARATION = re.compile(rb"<\?xml\s")
_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, b"<\0", b"\0<")


class Packet:
    """Parsed XMP. Names such as ``dc:subject`` use the prefixes of ``NAMESPACES``."""

    def __init__(self, content: bytes = BLANK) -> None:
        self._root = _parse(content)
        self._declared = bool(_DECLARATION.search(content[:64]))
        rdf = next(self._root.iter(_tag("rdf:RDF")), None)
        if rdf is None:
            raise InputError("is XML but not XMP; repair it or move it away")
        self.rdf = rdf

    @classmethod
    def from_file(cls, path: Path) -> "Packet":
        with path.open("rb") as file:
            check_metadata_size(path.stat().st_size)
            return cls(file.read(MAX_XMP_BYTES))

    def to_bytes(self) -> bytes:
        tree = self._root.getroottree()
        return etree.tostring(tree, encoding="UTF-8", xml_declaration=self._declared) + b"\n"

    def digest(self) -> str:
        """The same for packets that differ only in layout."""
        canonical = etree.canonicalize(self._root, strip_text=True, with_comments=True)
        return hashlib.sha256(canonical.encode()).hexdigest()[:16]

    @property
    def fields(self) -> Fields:
        found = {name: self._values(name) for name in FIELD_NAMES}
        return Fields({name: items for name, items in found.items() if items is not None})

    @fields.setter
    def fields(self, fields: Fields) -> None:
        for name in FIELD_NAMES:
            if name not in fields.items:
                self.remove(name)
            elif fields.items[name] != self._values(name):
                self._set_items(name, fields.items[name])

    @property
    def record(self) -> Record:
        saved = self._values(RECORD)
        return Record.from_json(saved[0]) if saved else Record()

    @record.setter
    def record(self, record: Record) -> None:
        self.remove(RECORD)
        if record != Record():
            _append(self._description(), RECORD).text = record.to_json()

    def extend(self, other: "Packet") -> None:
        """Take over the properties of ``other``."""
        self.rdf.extend(list(other.rdf))

    def remove(self, name: str) -> None:
        for description in self.rdf.iterchildren(etree.Element):
            description.attrib.pop(_tag(name), None)
        for element in self._properties(name):
            _detach(element)

    def _properties(self, name: str) -> list[Element]:
        # Deeper ones describe other things, such as the pictures placed in a Photoshop file.
        return [element for block in self.rdf for element in block.iterchildren(_tag(name))]

    def _values(self, name: str) -> tuple[str, ...] | None:
        """The items of a property, as a list, a plain element or an attribute."""
        blocks = self.rdf.iterchildren(etree.Element)
        texts = [block.get(_tag(name)) for block in blocks if _tag(name) in block.attrib]
        for element in self._properties(name):
            texts += map(_text, list(element.iter(_tag("rdf:li"))) or [element])
        items = tuple(text.strip() for text in texts if text.strip())
        check_tag_count(len(items))
        return items if texts else None

    def _set_items(self, name: str, items: Sequence[str]) -> None:
        arrays = self._arrays(name)
        missing = Counter(items)
        for item in [item for array in arrays for item in array.findall(_tag("rdf:li"))]:
            if missing[_text(item)]:
                missing[_text(item)] -= 1
            else:
                _detach(item)
        for text in missing.elements():
            check_storable(text)  # IPTC and XPKeywords, which it may come from, allow more.
            _append(arrays[0], "rdf:li").text = text

    def _arrays(self, name: str) -> list[Element]:
        """The lists of a field; one is made if the field is missing or is plain text."""
        wanted = {_tag("rdf:Bag"), _tag("rdf:Seq"), _tag("rdf:Alt")}
        arrays = [a for element in self._properties(name) for a in element if a.tag in wanted]
        if arrays:
            return arrays
        self.remove(name)
        kind = "rdf:Seq" if name == TAGS_LIST else "rdf:Bag"
        return [_append(_append(self._description(), name), kind)]

    def _description(self) -> Element:
        description = self.rdf.find(_tag("rdf:Description"))
        if description is None:
            description = _append(self.rdf, "rdf:Description")
            description.set(_tag("rdf:about"), "")
        return description


def check_storable(keyword: str) -> None:
    if _NOT_IN_XML.search(keyword):
        raise InputError(f"XMP cannot hold the control character in {keyword!r}; remove it")


def _parse(content: bytes) -> Element:
    check_metadata_size(len(content))
    if content.count(b"<") > 2 * MAX_XML_ELEMENTS:
        raise InputError(
            f"its XMP has more than the limit of {MAX_XML_ELEMENTS:,} elements; "
            "save it without its edit history"
        )
    if not content.startswith(_UTF16_MARKS):
        content = content.removeprefix(codecs.BOM_UTF8).strip(b" \t\r\n\0\x1a")
    parser = etree.XMLParser(resolve_entities=False, no_network=True, strip_cdata=False)
    try:
        root = etree.fromstring(content, parser)  # libxml2 stops at 256 levels.
    except etree.XMLSyntaxError as error:
        raise InputError(f"its XMP cannot be parsed ({error.msg}); repair or remove it") from error
    if root.getroottree().docinfo.doctype:
        raise InputError("its XMP has a DOCTYPE, which XMP does not allow; remove that")
    return root


def _tag(name: str) -> str:
    prefix, local = name.split(":")
    return f"{{{NAMESPACES[prefix]}}}{local}"


def _text(element: Element) -> str:
    """The value of a simple property, with or without qualifiers."""
    if len(element) and (value := element.find(f".//{_tag('rdf:value')}")) is not None:
        element = value
    elif len(element) or not element.text:  # RDF's short form has the value in an attribute.
        stated = (node.get(_tag("rdf:value")) for node in element.iter(etree.Element))
        if short := next(filter(None, stated), ""):
            return str(short).strip()
    return "".join(element.itertext()).strip()


def _append(parent: Element, name: str) -> Element:
    """A new last child, on a line of its own."""
    prefix = name.split(":")[0]
    indent = "\n" + " " * len(list(parent.iterancestors()))
    if len(parent):
        last = parent[-1]
        closing, last.tail = last.tail, parent.text
    else:
        closing, parent.text = parent.text or indent, indent + " "
    child = etree.SubElement(parent, _tag(name), nsmap={prefix: NAMESPACES[prefix]})
    child.tail = closing
    return child


def _detach(element: Element) -> None:
    """The reverse of ``_append``."""
    parent, previous = element.getparent(), element.getprevious()
    if previous is None:
        parent.text = element.tail
    else:
        previous.tail = element.tail
    parent.remove(element)
