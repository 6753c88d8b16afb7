"""Context in a photo's own EXIF, IPTC and XMP, and in its XMP sidecars."""

from lxml import etree
from lxml.etree import _Element as Element

from metaclassify.collection.context.fields import context_from
from metaclassify.collection.photos import Context
from metaclassify.keywords.exif import Exif
from metaclassify.keywords.iptc import iptc_fields
from metaclassify.keywords.stores import Stores
from metaclassify.keywords.xmp import NAMESPACES

# Where two standards have the same field, it has one name here, so that the later one replaces it.
_EXIF_TEXTS = {
    "DateTimeOriginal": "datetimeoriginal",
    "DateTimeDigitized": "createdate",
    "ImageDescription": "caption",
    "UserComment": "usercomment",
    "XPTitle": "title",
    "XPComment": "xpcomment",
    "XPSubject": "xpsubject",
    "Model": "model",
    "GPSStatus": "gpsstatus",
}
_IPTC = {
    5: "title",
    90: "city",
    92: "sublocation",
    95: "state",
    101: "country",
    105: "headline",
    120: "caption",
}
_IPTC_DATE, _IPTC_TIME = 55, 60
_XMP_BY_NAMESPACE = {
    NAMESPACES["dc"]: {"title": "title", "description": "caption"},
    "http://ns.adobe.com/xap/1.0/": {"CreateDate": "createdate"},
    "http://ns.adobe.com/exif/1.0/": {
        "DateTimeOriginal": "datetimeoriginal",
        "GPSLatitude": "gpslatitude",
        "GPSLongitude": "gpslongitude",
    },
    "http://ns.adobe.com/photoshop/1.0/": {
        "DateCreated": "datecreated",
        "Headline": "headline",
        "City": "city",
        "State": "state",
        "Country": "country",
    },
    "http://iptc.org/std/Iptc4xmpCore/1.0/xmlns/": {
        "Location": "sublocation",
        "AltTextAccessibility": "alttext",
    },
    "http://iptc.org/std/Iptc4xmpExt/2008-02-29/": {"PersonInImage": "people", "Event": "event"},
    "http://ns.adobe.com/xmp/1.0/DynamicMedia/": {"album": "album"},
}
_XMP = {
    f"{{{namespace}}}{local}": name
    for namespace, names in _XMP_BY_NAMESPACE.items()
    for local, name in names.items()
}
# Structures, each with the fields that are wanted from inside it.
_XMP_STRUCTURES = {
    "Regions": ("regionname", {"Name"}),
    "RegionInfo": ("regionname", {"PersonDisplayName"}),
    "LocationShown": ("locationname", {"Sublocation", "City", "ProvinceState", "CountryName"}),
    "LocationCreated": ("place", {"Sublocation", "City", "ProvinceState", "CountryName"}),
}
_LIST_ITEM = f"{{{NAMESPACES['rdf']}}}li"

_Fields = dict[str, list[str]]


def context_in(stores: Stores) -> Context | None:
    """Field by field: a sidecar, embedded XMP, IPTC, EXIF. Later edits of IPTC beat XMP."""
    blocks = stores.blocks
    fields = _exif_fields(blocks.exif) if blocks.exif.raw else {}
    iptc = _iptc_fields(blocks.iptc)
    xmp = _xmp_fields(packet.rdf) if (packet := stores.embedded_xmp.packet) else {}
    fields |= xmp | iptc if blocks.iptc_was_edited else iptc | xmp
    for store in reversed(stores.sidecars.values()):
        if store.packet:
            fields |= _xmp_fields(store.packet.rdf)
    return context_from(fields)


def _exif_fields(exif: Exif) -> _Fields:
    fields = {name: [exif.text(tag)] for tag, name in _EXIF_TEXTS.items() if tag in exif.raw}
    fields["filesource"] = [f"{source:.0f}" for source in exif.numbers("FileSource")]
    for tag in ("GPSLatitude", "GPSLongitude"):
        if parts := exif.numbers(tag):
            fields[tag.lower()] = [" ".join([*map(str, parts), exif.text(f"{tag}Ref")])]
    return fields


def _iptc_fields(block: bytes) -> _Fields:
    datasets = iptc_fields(block)
    fields = {name: datasets[number] for number, name in _IPTC.items() if number in datasets}
    if _IPTC_DATE in datasets:
        fields["datecreated"] = [" ".join(datasets[_IPTC_DATE] + datasets.get(_IPTC_TIME, []))]
    return fields


def _xmp_fields(rdf: Element) -> _Fields:
    """A field that is there but empty stays, since it says that the old value was deleted."""
    fields: _Fields = {}
    for description in rdf.iterchildren(etree.Element):
        fields |= {_XMP[key]: [value] for key, value in description.items() if key in _XMP}
        for element in description.iterchildren(etree.Element):
            if element.tag in _XMP:
                items = list(element.iter(_LIST_ITEM)) or [element]
                fields[_XMP[element.tag]] = ["".join(item.itertext()).strip() for item in items]
            elif (local := _local_name(element.tag)) in _XMP_STRUCTURES:
                name, wanted = _XMP_STRUCTURES[local]
                fields.setdefault(name, []).extend(_inside(element, wanted))
    # Editors store a corrected time here. A date alone must not replace the camera's time.
    if "T" in "".join(fields.get("datecreated", ())):
        fields.setdefault("datetimeoriginal", fields["datecreated"])
    return fields


def _inside(structure: Element, wanted: set[str]) -> list[str]:
    """A structure's fields may be elements or attributes."""
    return [
        value
        for element in structure.iter(etree.Element)
        for key, value in (*element.items(), (element.tag, element.text))
        if value and _local_name(key) in wanted
    ]


def _local_name(tag: str) -> str:
    return tag.rpartition("}")[2]
