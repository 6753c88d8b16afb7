import hashlib
import json
import struct
import time
import zlib
from pathlib import Path
from xml.sax.saxutils import escape

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image, PngImagePlugin
from toy import read_keywords

from metaclassify.keywords import Siblings
from metaclassify.keywords.blocks import read_blocks
from metaclassify.keywords.limits import MAX_TAGS, MAX_XML_ELEMENTS, MAX_XMP_BYTES
from metaclassify.keywords.read import keywords_in
from metaclassify.keywords.stores import Stores

AWKWARD = ("1984", "007", "NA", "null", "Smith, John", "Café", "東京", "=cmd()", "<script>")
REAL_FILES = Path(__file__).parents[3] / "shared" / "data" / "keyword-files"
quick = settings(
    max_examples=60,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)


def field(name, items, kind="Bag"):
    rows = "".join(f"<rdf:li>{escape(item)}</rdf:li>" for item in items)
    return f"<{name}><rdf:{kind}>{rows}</rdf:{kind}></{name}>"


def xmp(*blocks):
    descriptions = "".join(f"<rdf:Description>{block}</rdf:Description>" for block in blocks)
    return (
        '<x:xmpmeta xmlns:x="adobe:ns:meta/">'
        '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"'
        ' xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:o="urn:other/"'
        ' xmlns:lr="http://ns.adobe.com/lightroom/1.0/"'
        f' xmlns:digiKam="http://www.digikam.org/ns/1.0/">{descriptions}</rdf:RDF></x:xmpmeta>'
    ).encode()


def subject(*items):
    return xmp(field("dc:subject", items))


def beside(path, name, content):
    path.with_name(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_keywords(path)


def with_iptc(path, keywords, digest=None):
    iptc = b"".join(b"\x1c\x02\x19" + struct.pack(">H", len(k)) + k for k in keywords)
    resources = {0x404: iptc}
    if digest:
        resources[0x425] = hashlib.md5(iptc if digest == "fresh" else b"older").digest()
    body = b"Photoshop 3.0\0" + b"".join(
        b"8BIM" + struct.pack(">HHI", number, 0, len(data)) + data + b"\0" * (len(data) % 2)
        for number, data in resources.items()
    )
    segment = b"\xff\xed" + struct.pack(">H", len(body) + 2) + body
    path.write_bytes(b"\xff\xd8" + segment + path.read_bytes()[2:])
    return path


@pytest.mark.parametrize(
    ("source", "tag", "suffixes"),
    [
        ("embedded XMP", "XMP-dc:Subject", ["jpg", "png", "tif", "webp", "heic", "avif"]),
        ("IPTC", "IPTC:Keywords", ["jpg", "png", "tif"]),
        ("XPKeywords", "EXIF:XPKeywords", ["jpg", "png", "tif", "webp", "heic"]),
    ],
)
def test_reads_what_exiftool_embeds(photo, exiftool, source, tag, suffixes):
    paths = [photo(f"a.{suffix}") for suffix in suffixes]
    values = [";".join(AWKWARD)] if source == "XPKeywords" else AWKWARD
    exiftool("-charset", "iptc=UTF8", *(f"-{tag}={value}" for value in values), *paths)
    for path in paths:
        keywords = read_keywords(path)
        assert (keywords.tags, keywords.sources) == (AWKWARD, (source,)), path.name


@pytest.mark.skipif(not REAL_FILES.is_dir(), reason="needs the files from other programs")
def test_agrees_with_exiftool_on_real_files(photo):
    for name, expected in json.loads((REAL_FILES / "expected.json").read_bytes()).items():
        path, fields = REAL_FILES / name, expected["fields"]
        if name.endswith(".xmp"):
            found = beside(photo(), "a.xmp", path.read_bytes())
        else:
            found = read_keywords(path)
        assert list(found.tags) == fields.get("XMP-dc:Subject", fields.get("IPTC:Keywords", []))
        assert not found.problems


def test_reads_keywords_that_overflow_a_jpeg_segment(photo, exiftool):
    path, tags = photo(), tuple(f"{number} {'long' * 100}" for number in range(200))
    exiftool(*(f"-XMP-dc:Subject={tag}" for tag in tags), path)
    assert read_keywords(path).tags == tags


def test_extended_xmp_is_put_in_order_and_stale_pieces_are_left_out(photo):
    def segments(digest, packet):
        for offset in reversed(range(0, len(packet), 100)):
            body = b"http://ns.adobe.com/xmp/extension/\0" + digest
            body += struct.pack(">II", len(packet), offset) + packet[offset : offset + 100]
            yield b"\xff\xe1" + struct.pack(">H", len(body) + 2) + body

    note = '<HasExtendedXMP xmlns="http://ns.adobe.com/xmp/note/">{}</HasExtendedXMP>'
    path = photo(xmp=xmp(note.format("A" * 32)))
    pieces = [*segments(b"A" * 32, subject("kept")), *segments(b"B" * 32, subject("deleted"))]
    path.write_bytes(b"\xff\xd8" + b"".join(pieces) + path.read_bytes()[2:])
    assert read_keywords(path).tags == ("kept",)


@pytest.mark.parametrize("padding", [b"\0", b"\xff\xff", b"junk\xff\0", bytes(4095)], ids=len)
def test_padding_between_jpeg_segments_hides_no_keywords(photo, padding):
    path = photo(xmp=subject("pier"))
    path.write_bytes(path.read_bytes().replace(b"\xff\xe1", padding + b"\xff\xe1", 1))
    assert read_keywords(path).tags == ("pier",)


def test_reads_big_tiff_and_a_raw_file_built_on_tiff(photo):
    path = photo("a.tif", big_tiff=True, tiffinfo={700: subject("pier")})
    assert read_keywords(path).tags == ("pier",)
    raw = photo("b.tif", tiffinfo={700: subject("pier")}).rename(path.with_name("b.NEF"))
    assert read_keywords(raw).tags == ("pier",)


def test_reads_compressed_xmp_after_the_pixels_of_a_huge_scan(tmp_path):
    def chunk(kind, body):
        return (
            struct.pack(">I4s", len(body), kind) + body + struct.pack(">I", zlib.crc32(kind + body))
        )

    path = tmp_path / "scan.png"
    path.write_bytes(
        b"\x89PNG\r\n\x1a\n"
        + chunk(b"IHDR", struct.pack(">IIBBBBB", 20_000, 10_000, 16, 2, 0, 0, 0))
        + chunk(b"IDAT", b"never decoded")
        + chunk(b"iTXt", b"XML:com.adobe.xmp\0\1\0\0\0" + zlib.compress(subject("map")))
        + chunk(b"IEND", b"")
    )
    assert read_keywords(path).tags == ("map",)


def test_old_iptc_is_latin(photo):
    assert read_keywords(with_iptc(photo(), [b"Caf\xe9"])).tags == ("Café",)


@pytest.mark.parametrize(("digest", "winner"), [(None, "xmp"), ("fresh", "xmp"), ("stale", "iptc")])
def test_iptc_wins_only_when_its_digest_shows_a_later_edit(photo, digest, winner):
    path = with_iptc(photo(xmp=subject("xmp")), [b"iptc"], digest)
    assert read_keywords(path).tags == (winner,)


def test_the_first_store_with_keyword_fields_wins(photo):
    path = photo(xmp=subject("inside"))
    assert beside(path, "a.xmp", xmp("<o:Rating>5</o:Rating>")).tags == ("inside",)
    assert beside(path, "a.xmp", subject("by stem")).tags == ("by stem",)
    assert beside(path, "a.jpg.xmp", subject("by name")).tags == ("by name",)
    assert beside(path, "a.jpg.xmp", subject()).tags == ()
    assert beside(path, "a.txt", "loose").sources == ("text sidecar",)


def test_the_winners_fields_are_united(photo):
    content = xmp(
        field("dc:subject", ["a", "b", "c", "d", "AC/DC"], "Seq"),
        field("lr:hierarchicalSubject", ["Places|France|Paris"]),
        field("digiKam:TagsList", ["Places/France/PARIS", "People/Ann", "AC/DC"], "Seq"),
        f"<o:Pantry><rdf:Description>{field('dc:subject', ['no'])}</rdf:Description></o:Pantry>",
    )
    tags = beside(photo(), "a.xmp", content).tags
    assert tags == ("a", "b", "c", "d", "AC/DC", "Paris", "Ann")


def test_workflow_keywords_are_no_tags(photo):
    content = xmp(
        field("dc:subject", ["darktable", "format", "orf", "changed", "dog"]),
        field("lr:hierarchicalSubject", ["darktable|format|orf", "darktable|changed"]),
    )
    assert beside(photo(), "a.xmp", content).tags == ("dog",)


@pytest.mark.parametrize(
    "content",
    [
        b"\xef\xbb\xbf" + subject("Café"),
        b'\n<?xml version="1.0"?>' + subject("Café") + b"\0",
        subject("Café").decode().encode("utf-16"),
        xmp("<dc:subject>Café</dc:subject>"),
        subject("x").replace(b">x</rdf:li>", ' rdf:value="Café" o:by="Ann"/>'.encode()),
        subject("x").replace(b">x<", '><rdf:Description rdf:value="Café" o:by="Ann"/><'.encode()),
        subject("Café").replace(b"<rdf:Bag>", b"<!-- note --><rdf:Bag>"),
    ],
)
def test_sidecars_as_other_programs_write_them(photo, content):
    assert beside(photo("a.JPG"), "a.jpg.XMP", content).tags == ("Café",)


def test_two_photos_clash_over_one_sidecar(photo):
    path, _ = photo("a.jpg"), photo("a.png")
    keywords = beside(path, "a.xmp", subject("whose"))
    assert keywords.tags == ()
    assert "a.jpg and a.png clash" in keywords.problems[0].cause


def test_a_raw_file_and_its_jpeg_do_not_clash(photo):
    path = photo()
    path.with_name("a.cr3").touch()
    assert not any(beside(path, "a.xmp", subject("raw")).problems)
    assert read_keywords(path.with_name("a.cr3")).tags == ("raw",)


def test_only_listed_names_are_looked_for(photo):
    path = photo()
    path.with_name("a.txt").write_text("dog")
    assert keywords_in(Stores(path, Siblings(path.parent, ["a.jpg"]))).tags == ()


@pytest.mark.parametrize(
    ("name", "content", "tags"),
    [
        ("a.txt", "red car, 1984,007\n", ("red car", "1984", "007")),
        ("a.txt", 'dog, "Smith, John"', ("dog", "Smith, John")),
        ("a.txt", '"big" dog, 7" single', ('"big" dog', '7" single')),
        ("a.txt", "", ()),
        ("a.txt", "Café", ("Café",)),
        ("a.txt", "東京", ("東京",)),
        ("a.jpg.txt", "\r\n".join(AWKWARD), AWKWARD),
        ("a.jpg.json", '{"tags": ["red car", 1984, null]}', ("red car", "1984")),
        ("a.jpg.json", '{"tags": [{"id": 3, "name": "dog"}, {"tag": "cat"}]}', ("dog", "cat")),
        ("a.jpg.json", '{"tags": {"general": ["dog"], "artist": ["ann"]}}', ("dog", "ann")),
        ("a.jpg.json", '{"tags": "red car, dog"}', ("red car", "dog")),
        ("a.jpg.json", '{"tag_string": "red_car dog"}', ("red_car", "dog")),
        ("a.jpg.json", '{"title": "no tags"}', ()),
    ],
)
def test_text_and_json_sidecars(photo, name, content, tags):
    keywords = beside(photo(), name, content)
    assert (keywords.tags, keywords.problems) == (tags, ())


def entity_bomb():
    levels = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    return f'<!DOCTYPE x [<!ENTITY e0 "ha">{levels}]>'.encode() + xmp(
        "<dc:subject>&e9;</dc:subject>"
    )


BAD_SIDECARS = {
    "cut off": ("a.xmp", lambda: subject("dog")[:-30], "cannot be parsed"),
    "empty": ("a.xmp", bytes, "cannot be parsed"),
    "foreign": ("a.xmp", lambda: b"<html/>", "not XMP"),
    "entities": ("a.xmp", entity_bomb, "its XMP"),
    "doctype": ("a.xmp", lambda: b'<!DOCTYPE x [<!ENTITY e "">]>' + subject("dog"), "DOCTYPE"),
    "deep": ("a.xmp", lambda: xmp("<o:a>" * 300 + "</o:a>" * 300), "depth"),
    "wide": ("a.xmp", lambda: xmp("<o:a/>" * 3 * MAX_XML_ELEMENTS), "limit"),
    "large": ("a.xmp", lambda: subject("dog") + b" " * MAX_XMP_BYTES, "limit of 16 MB"),
    "many tags": ("a.xmp", lambda: subject(*map(str, range(MAX_TAGS + 1))), "limit of 1,000"),
    "many words": ("a.txt", lambda: ", ".join(map(str, range(MAX_TAGS + 1))), "limit of 1,000"),
    "long text": ("a.txt", lambda: "dog, " * 2**18, "limit of 1 MB"),
    "deep json": ("a.jpg.json", lambda: "[" * 100_000, "not valid JSON"),
}


@pytest.mark.parametrize("kind", BAD_SIDECARS)
def test_a_bad_sidecar_is_named_quickly_and_the_photo_still_read(photo, kind):
    name, make, cause = BAD_SIDECARS[kind]
    path, content = photo(xmp=subject("inside")), make()
    start = time.process_time()
    keywords = beside(path, name, content)
    assert time.process_time() - start < 2
    assert keywords.tags == ("inside",)
    (problem,) = keywords.problems
    assert Path(problem.file).name == name
    assert cause in problem.cause


def test_xmp_that_inflates_past_the_limit_is_refused(photo):
    info = PngImagePlugin.PngInfo()
    info.add_itxt("XML:com.adobe.xmp", " " * (MAX_XMP_BYTES + 9), zip=True)
    assert "limit" in read_keywords(photo("a.png", pnginfo=info)).problems[0].cause


@quick
@given(st.lists(st.text("ab1é東<&'\"=,;", min_size=1), min_size=1, unique=True))
def test_any_keywords_come_back_from_xmp_and_iptc(photo, tags):
    assert list(read_keywords(photo(xmp=subject(*tags))).tags) == tags
    assert list(read_keywords(with_iptc(photo(), [tag.encode() for tag in tags])).tags) == tags


@quick
@given(st.lists(st.text("abc019_'", min_size=3), min_size=1, unique=True))
def test_any_words_come_back_from_text_and_json(photo, tags):
    path = photo()
    for content in (", ".join(tags), "\n".join(tags)):
        assert list(beside(path, "a.txt", content).tags) == tags
    assert list(beside(photo("b.jpg"), "b.jpg.json", json.dumps({"tags": tags})).tags) == tags


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
@quick
@given(st.lists(st.tuples(st.integers(0, 900), st.integers(0, 255))), st.integers(0, 3000))
def test_a_damaged_photo_never_raises(photo, suffix, damage, length):
    exif = Image.Exif()
    exif[0x9C9E] = "dog;cat".encode("utf-16-le")
    info = PngImagePlugin.PngInfo()
    info.add_itxt("XML:com.adobe.xmp", subject("pier").decode(), zip=True)
    path = photo(f"a.{suffix}", exif=exif, xmp=subject("pier"), pnginfo=info)
    content = bytearray(path.read_bytes())
    for place, byte in damage:
        content[place % len(content)] = byte
    path.write_bytes(content[:length])
    assert all(isinstance(tag, str) and tag for tag in read_keywords(path).tags)


@pytest.mark.parametrize(
    ("content", "tag"),
    [
        (subject("pier") + b'<?xpacket end="r"?>li>\n </rdf:Bag>', "pier"),
        (subject("pier") + b'<?xpacket end="w"', "pier"),
        (b"junk" + subject("pier") + b"\xff\xff", "pier"),
        (subject("R&D").replace(b"&amp;", b"&"), "R&D"),
        (subject("pier").replace(b"pier", b"pier\0"), "pier"),
        (subject("pier").replace(b"pier", b"pier&#x0;"), "pier"),
        (subject("Café").decode().encode("cp1252"), "Café"),
        (subject("pier").replace(b' xmlns:dc="http://purl.org/dc/elements/1.1/"', b""), "pier"),
    ],
)
def test_careless_xmp_is_read_as_exiftool_reads_it(photo, content, tag):
    for keywords in (read_keywords(photo(xmp=content)), beside(photo("b.jpg"), "b.xmp", content)):
        assert (keywords.tags, keywords.problems) == ((tag,), ())


@pytest.mark.parametrize("ending", [".jpg.xmp", ".xmp"])
def test_a_sidecar_is_found_with_its_accents_in_another_form(photo, ending):
    assert beside(photo("caf\xe9.jpg"), f"cafe\u0301{ending}", subject("pier")).tags == ("pier",)


def test_a_sidecar_that_names_its_extension_settles_the_clash(photo):
    jpeg, png = photo("a.jpg"), photo("a.png")
    stated = (
        "<SidecarForExtension xmlns='http://ns.adobe.com/photoshop/1.0/'>PNG</SidecarForExtension>"
    )
    found = beside(jpeg, "a.xmp", xmp(stated + field("dc:subject", ["pier"]))), read_keywords(png)
    assert [(x.tags, x.problems) for x in found] == [((), ()), (("pier",), ())]


def box(kind, body):
    return struct.pack(">I4s", len(body) + 8, kind) + body


def test_reads_the_metadata_of_canon_and_fujifilm_raw_files(photo):
    exif = Image.Exif()
    exif[0x013B] = "Ann"
    canon = bytes.fromhex("85c0b687820f11e08111f4ce462b6a48") + box(b"CMT1", exif.tobytes()[6:])
    adobe = bytes.fromhex("be7acfcb97a942e89c71999491e3afac") + subject("pier")
    cr3 = box(b"ftyp", b"crx " * 4) + box(b"moov", box(b"uuid", canon)) + box(b"uuid", adobe)
    preview = photo(xmp=subject("pier"), exif=exif).read_bytes()
    raf = (b"FUJIFILMCCD-RAW ".ljust(84) + struct.pack(">II", 148, len(preview))).ljust(148)
    for content in (cr3, raf + preview):
        blocks = read_blocks(content)
        assert (blocks.xmp, blocks.exif.text("Artist")) == (subject("pier"), "Ann")
