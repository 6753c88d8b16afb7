"""An XMP packet whose keyword fields can be read and changed, leaving all the rest as it is."""

import hashlib
import re
from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path

from lxml import etree
from lxml.etree import _Element as Element

from metaclassify.errors import InputError, quoted
from metaclassify.keywords.fields import FIELD_NAMES, TAGS_LIST, Fields
from metaclassify.keywords.limits import (
    MAX_XMP_BYTES,
    check_metadata_size,
    check_tag_count,
)
from metaclassify.keywords.record import Record
from metaclassify.keywords.spelling import fold
from metaclassify.keywords.xml import NOT_IN_XML, parse

NAMESPACES = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "dc": "http://purl.org/dc/elements/1.1/",
    "lr": "http://ns.adobe.com/lightroom/1.0/",
    "digiKam": "http://www.digikam.org/ns/1.0/",
    "xmp": "http://ns.adobe.com/xap/1.0/",
    "exif": "http://ns.adobe.com/exif/1.0/",
    "tiff": "http://ns.adobe.com/tiff/1.0/",
    "photoshop": "http://ns.adobe.com/photoshop/1.0/",
    "Iptc4xmpCore": "http://iptc.org/std/Iptc4xmpCore/1.0/xmlns/",
    "pdf": "http://ns.adobe.com/pdf/1.3/",
    "MicrosoftPhoto": "http://ns.microsoft.com/photo/1.0/",
    "mediapro": "http://ns.iview-multimedia.com/mediapro/1.0/",
    "acdsee": "http://ns.acdsee.com/iptc/1.0/",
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

# Where digiKam and others write further copies of the keywords.
_OTHER_KEYWORD_FIELDS = (
    "MicrosoftPhoto:LastKeywordXMP",
    "mediapro:CatalogSets",
    "acdsee:categories",
    "pdf:Keywords",
)
_ARRAYS = {
    "dc:title": "rdf:Alt",
    "dc:description": "rdf:Alt",
    "dc:rights": "rdf:Alt",
    "dc:creator": "rdf:Seq",
    "exif:UserComment": "rdf:Alt",
    "tiff:ImageDescription": "rdf:Alt",
    "photoshop:SupplementalCategories": "rdf:Bag",
}
_LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"
_DECLARATION = re.compile(rb"<\?xml\s")


class Packet:
    """Parsed XMP. Names such as ``dc:subject`` use the prefixes of ``NAMESPACES``."""

    def __init__(self, content: bytes = BLANK) -> None:
        self._root = parse(content, NAMESPACES)
        self._declared = bool(_DECLARATION.search(content[:64]))
        rdf = next(self._root.iter(_tag("rdf:RDF")), None)
        if rdf is None:
            raise InputError("is XML but not XMP; if it is no sidecar, give it another name")
        self.rdf = rdf
        self._names = _property_tags(rdf)  # Most questions are about a property that is absent.

    @classmethod
    def from_file(cls, path: Path) -> Packet:
        with path.open("rb") as file:
            check_metadata_size(path.stat().st_size)
            return cls(file.read(MAX_XMP_BYTES))

    def to_bytes(self) -> bytes:
        tree = self._root.getroottree()
        return etree.tostring(tree, encoding="UTF-8", xml_declaration=self._declared) + b"\n"

    def digest(self) -> str:
        """The same for packets that differ only in layout."""
        return _digest(etree.tostring(self._root))

    @property
    def fields(self) -> Fields:
        found = {name: self.values(name) for name in FIELD_NAMES}
        check_tag_count(max(len(items or ()) for items in found.values()))
        return Fields({name: items for name, items in found.items() if items is not None})

    @fields.setter
    def fields(self, fields: Fields) -> None:
        for name in FIELD_NAMES:
            if name not in fields.items:
                self.remove(name)
            elif fields.items[name] != self.values(name):
                self._set_items(name, fields.items[name])

    def keyword_words(self) -> set[str]:
        """The folded keywords of every field that some application keeps them in."""
        texts = [text for name in _OTHER_KEYWORD_FIELDS for text in self.values(name) or ()]
        words = (word for text in texts for word in re.split(r"[|/,;]|<[^>]*>", text))
        return self.fields.leaves() | set(map(fold, words))

    @property
    def is_empty(self) -> bool:
        return self._names <= {_tag("rdf:about")}

    @property
    def has_record(self) -> bool:
        return bool(self.values(RECORD))

    @property
    def record(self) -> Record:
        saved = self.values(RECORD)
        return Record.from_json(saved[0]) if saved else Record()

    @record.setter
    def record(self, record: Record) -> None:
        self.set(RECORD, [record.to_json()] if record.keywords else [])

    def set(self, name: str, texts: Sequence[str]) -> None:
        """Replace a property other than the keyword fields."""
        self.remove(name)
        if not texts:
            return
        texts = [NOT_IN_XML.sub(" ", text) for text in texts]
        element = self._add(name)
        if name not in _ARRAYS:
            element.text = ", ".join(texts)
            return
        array = _append(element, _ARRAYS[name])
        _append_items(array, ["\n".join(texts)] if _ARRAYS[name] == "rdf:Alt" else texts)
        if _ARRAYS[name] == "rdf:Alt":
            array[0].set(_LANGUAGE, "x-default")

    def extend(self, other: Packet) -> None:
        """Take over the properties of ``other`` that this packet lacks."""
        blocks = list(self.rdf.iterchildren(etree.Element))
        about = blocks[0].get(_tag("rdf:about"), "") if blocks else ""
        for block in list(other.rdf.iterchildren(etree.Element)):
            for name in self._names.intersection(block.attrib):
                del block.attrib[name]
            for element in [element for element in block if element.tag in self._names]:
                _detach(element)
            block.set(_tag("rdf:about"), about)
            self.rdf.append(block)
        self._names = _property_tags(self.rdf)

    def remove(self, name: str) -> None:
        if _tag(name) not in self._names:
            return
        self._names.remove(_tag(name))
        for description in self.rdf.iterchildren(etree.Element):
            description.attrib.pop(_tag(name), None)
        for element in self._properties(name):
            _detach(element)

    def _properties(self, name: str) -> list[Element]:
        # Deeper ones describe other things, such as the pictures placed in a Photoshop file.
        return [element for block in self.rdf for element in block.iterchildren(_tag(name))]

    def values(self, name: str) -> tuple[str, ...] | None:
        """The items of a property, as a list, a plain element or an attribute."""
        if _tag(name) not in self._names:
            return None
        blocks = self.rdf.iterchildren(etree.Element)
        texts = [block.get(_tag(name)) for block in blocks if _tag(name) in block.attrib]
        for element in self._properties(name):
            texts += map(_text, list(element.iter(_tag("rdf:li"))) or [element])
        items = tuple(text.strip() for text in texts if text.strip())
        return items if texts else None

    def _set_items(self, name: str, items: Sequence[str]) -> None:
        arrays = self._arrays(name)
        missing = list(items)
        for item in [item for array in arrays for item in array.iterchildren(_tag("rdf:li"))]:
            if (text := _text(item)) in missing:
                missing.remove(text)
            elif text:
                _detach(item)
        for text in missing:
            check_storable(text)  # IPTC and XPKeywords, which it may come from, allow more.
        _append_items(arrays[0], missing)

    def _arrays(self, name: str) -> list[Element]:
        """The lists of a field; one is made if the field is missing or is plain text."""
        if _tag(name) in self._names:
            wanted = {_tag("rdf:Bag"), _tag("rdf:Seq"), _tag("rdf:Alt")}
            if arrays := [a for field in self._properties(name) for a in field if a.tag in wanted]:
                return arrays
            self.remove(name)
        return [_append(self._add(name), "rdf:Seq" if name == TAGS_LIST else "rdf:Bag")]

    def _add(self, name: str) -> Element:
        description = next(self.rdf.iterchildren(_tag("rdf:Description")), None)
        if description is None:
            description = _append(self.rdf, "rdf:Description")
            description.set(_tag("rdf:about"), "")
        self._names.add(_tag(name))
        return _append(description, name)


def check_storable(keyword: str) -> None:
    if NOT_IN_XML.search(keyword):
        raise InputError(f"XMP cannot hold the control character in {quoted(keyword)}; remove it")


@lru_cache(maxsize=8)  # Most new sidecars start from the same blank packet.
def _digest(xml: bytes) -> str:
    canonical = etree.canonicalize(etree.fromstring(xml), strip_text=True, with_comments=True)
    return hashlib.sha256(canonical.encode()).hexdigest()[:16]


@cache
def _tag(name: str) -> str:
    prefix, local = name.split(":")
    return f"{{{NAMESPACES[prefix]}}}{local}"


def _text(element: Element) -> str:
    """The value of a simple property, with or without qualifiers."""
    if not len(element) and (text := element.text):
        return str(text).strip()
    if (value := element.find(f".//{_tag('rdf:value')}")) is not None:
        element = value
    else:  # RDF's short form has the value in an attribute.
        stated = (node.get(_tag("rdf:value")) for node in element.iter(etree.Element))
        if short := next(filter(None, stated), ""):
            return str(short).strip()
    return "".join(element.itertext()).strip()


def _property_tags(rdf: Element) -> set[str]:
    blocks = rdf.iterchildren(etree.Element)
    return {tag for block in blocks for tag in (*block.attrib, *(child.tag for child in block))}


def _append(parent: Element, name: str) -> Element:
    """A new last child, on a line of its own."""
    prefix = name.partition(":")[0]
    closing = _make_room(parent)
    child = etree.SubElement(parent, _tag(name), nsmap={prefix: NAMESPACES[prefix]})
    child.tail = closing
    return child


def _append_items(array: Element, texts: Sequence[str]) -> None:
    if texts:
        closing, indent = _make_room(array), array.text
        for text in texts:
            item = etree.SubElement(array, _tag("rdf:li"))
            item.text, item.tail = text, indent
        item.tail = closing


def _make_room(parent: Element) -> str | None:
    """Indent for one more child, and return the white space that belongs behind the last."""
    if len(parent):
        last = parent[-1]
        closing, last.tail = last.tail, parent.text
        return closing
    indent = "\n" + " " * len(list(parent.iterancestors()))
    closing, parent.text = parent.text or indent, indent + " "
    return closing


def _detach(element: Element) -> None:
    """The reverse of ``_append``."""
    parent, previous = element.getparent(), element.getprevious()
    if previous is None:
        parent.text = element.tail
    else:
        previous.tail = element.tail
    parent.remove(element)
