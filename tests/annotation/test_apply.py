import errno
import itertools
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image
from toy import read_keywords

from metaclassify.annotation.apply import apply_results, undo
from metaclassify.collection import read_collection
from metaclassify.collection.identity import identify
from metaclassify.errors import MissingDependencyError
from metaclassify.keywords.ledger import LEDGER_NAME

AWKWARD = ["1984", "007", "NA", "Smith, John", "Café", "東京", "=cmd()", "<script>", "a&amp;$b"]
SUBJECT, HIERARCHY, TAGS_LIST = (
    "XMP-dc:Subject",
    "XMP-lr:HierarchicalSubject",
    "XMP-digiKam:TagsList",
)
EDITED = b"""<?xml version='1.0' encoding='UTF-8'?>
<x:xmpmeta xmlns:x="adobe:ns:meta/">
 <rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
  <rdf:Description xmlns:xmp="http://ns.adobe.com/xap/1.0/" xmlns:other="urn:other/" \
xmlns:dc="http://purl.org/dc/elements/1.1/" rdf:about="" xmp:Rating="4">
   <!-- a note -->
   <other:History>crop</other:History>
   <dc:subject>
    <rdf:Bag>
     <rdf:li>Mine</rdf:li>
    </rdf:Bag>
   </dc:subject>
  </rdf:Description>
 </rdf:RDF>
</x:xmpmeta>
"""


def apply(library, labels, **options):
    return apply_results(library.results(labels), library.folder, **options)


def state(photo):
    (keywords,) = read_collection(photo).photos
    return list(keywords.tags), list(keywords.added)


def edit(path, old, new):
    assert old in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(old, new))


def drop_record(sidecar):
    """As an application does that writes only the properties that it knows."""
    (record,) = re.findall(b"<metaclassify:Added.*</metaclassify:Added>", sidecar.read_bytes())
    edit(sidecar, record, b"")


def test_a_new_sidecar_starts_from_the_photos_own_metadata(library, exiftool):
    photo = library.photo()
    exiftool("-XMP:Rating=5", "-IPTC:Keywords=Mine", photo)
    before = library.contents()
    results = library.results({"a.jpg": ["Dog", "mine", *AWKWARD]}, hierarchy={"Dog": ["Animals"]})
    assert not apply_results(results, library.folder).problems
    written = exiftool(library / "a.jpg.xmp")
    assert written["XMP-xmp:Rating"] == "5"
    assert written[SUBJECT] == ["Mine", "Dog", *AWKWARD]
    assert written[HIERARCHY] == ["Mine", "Animals|Dog", *AWKWARD]
    assert written[TAGS_LIST] == ["Mine", "Animals/Dog", *AWKWARD]
    assert state(photo) == (["Mine"], ["Dog", *AWKWARD])
    assert read_collection(library.folder).photos[0].tags == ("Mine",)
    undo(library.folder)
    assert library.contents() == before


def test_an_existing_sidecar_keeps_all_else_and_returns_to_the_byte(library, exiftool):
    library.photo()
    (library / "a.xmp").write_bytes(EDITED)
    before = library.contents()
    apply(library, {"a.jpg": ["dog"]})
    apply(library, {"a.jpg": ["cat"]})
    written = exiftool(library / "a.xmp")
    assert (written["XMP-xmp:Rating"], written["XMP-other:History"]) == ("4", "crop")
    assert written[SUBJECT] == written[TAGS_LIST] == ["Mine", "dog", "cat"]
    assert not (library / "a.jpg.xmp").exists()
    undo(library.folder)
    assert library.contents() == before


def test_a_sidecar_without_keywords_gets_the_embedded_ones_too(library):
    photo = library.photo(xmp=EDITED)
    (library / "a.jpg.xmp").write_bytes(EDITED.replace(b"dc:subject", b"dc:creator"))
    before = library.contents()
    apply(library, {"a.jpg": ["dog"]})
    assert state(photo) == (["Mine"], ["dog"])
    undo(library.folder)
    assert library.contents() == before


def test_a_dry_run_and_a_second_run_change_nothing(library):
    library.photo()
    before = library.contents()
    planned = apply(library, {"a.jpg": ["dog"]}, dry_run=True)
    assert library.contents() == before
    assert apply(library, {"a.jpg": ["dog"]}) == planned
    after = library.contents()
    assert apply(library, {"a.jpg": ["DOG"]}).changes == []
    assert [change.action for change in undo(library.folder, dry_run=True).changes] == ["delete"]
    assert library.contents() == after


@pytest.mark.parametrize(
    ("application", "sidecar"), [("digikam", "a.jpg.xmp"), ("captureone", "a.xmp")]
)
def test_each_application_gets_its_naming(library, application, sidecar):
    library.photo()
    other = library / ({"a.jpg.xmp", "a.xmp"} - {sidecar}).pop()
    other.write_bytes(EDITED)
    before = library.contents()
    apply(library, {"a.jpg": ["dog"]}, application=application)
    assert all(text in (library / sidecar).read_bytes() for text in (b"dog", b"Mine", b"crop"))
    undo(library.folder)
    assert library.contents() == before


def test_lightroom_gets_no_sidecar_that_it_would_ignore(library):
    library.photo()
    (problem,) = apply(library, {"a.jpg": ["dog"]}, application="lightroom").problems
    assert "--embed" in problem.cause
    assert list(library.contents()) == ["a.jpg"]


def test_undo_keeps_what_the_user_did_since(library, exiftool):
    photo, sidecar = library.photo(), library / "a.jpg.xmp"
    apply(library, {"a.jpg": ["Flowers|Rose", "dog"]})
    exiftool(f"-{SUBJECT}+=later", f"-{HIERARCHY}+=People|Rose", "-XMP:Rating=3", sidecar)
    undo(library.folder)
    written = exiftool(sidecar)
    assert (written[SUBJECT], written[HIERARCHY]) == (["Rose", "later"], ["People|Rose"])
    assert written["XMP-xmp:Rating"] == "3"
    assert state(photo) == (["Rose", "later"], [])


def test_the_record_survives_a_rewrite_a_move_and_a_swap_of_names(library):
    library.photo("a.jpg", xmp=EDITED)
    library.photo("b.jpg")
    (library / "b.jpg.xmp").write_bytes(EDITED.replace(b"Mine", b"dog"))
    apply(library, {"a.jpg": ["dog"], "b.jpg": ["dog"]})
    drop_record(library / "a.jpg.xmp")
    library.folder = library.folder.rename(library.folder.with_name("Moved"))
    for (old, new), suffix in itertools.product(["ac", "ba"], [".jpg", ".jpg.xmp"]):
        (library / f"{old}{suffix}").rename(library / f"{new}{suffix}")
    assert (state(library / "c.jpg"), state(library / "a.jpg")) == (
        (["Mine"], ["dog"]),
        (["dog"], []),
    )
    undo(library.folder)
    assert (state(library / "c.jpg"), state(library / "a.jpg")) == ((["Mine"], []), (["dog"], []))
    assert LEDGER_NAME not in library.contents()


def test_parents_that_an_application_spells_out_are_no_tags(library):
    photo = library.photo(xmp=EDITED)
    apply(library, {"a.jpg": ["Animals|Dog", "Mine|Cat"]})
    edit(library / "a.jpg.xmp", b"<rdf:li>Dog<", b"<rdf:li>Animals</rdf:li><rdf:li>Dog<")
    assert read_keywords(photo).tags == ("Mine",)


def test_the_record_travels_with_one_photo_to_another_folder(library, tmp_path):
    library.photo()
    apply(library, {"a.jpg": ["dog"]})
    (tmp_path / "Best").mkdir()
    for name in ("a.jpg", "a.jpg.xmp"):
        shutil.move(library / name, tmp_path / "Best")
    undo(tmp_path / "Best")
    assert [path.name for path in (tmp_path / "Best").iterdir()] == ["a.jpg"]


def test_a_second_apply_remembers_the_first_after_a_rewrite(library):
    photo = library.photo()
    apply(library, {"a.jpg": ["dog"]})
    drop_record(library / "a.jpg.xmp")
    apply(library, {"a.jpg": ["cat"]})
    undo(library.folder)
    assert state(photo) == ([], [])


@pytest.mark.parametrize("file", [LEDGER_NAME, "a.jpg.xmp"])
def test_a_newer_record_is_left_alone(library, file):
    library.photo()
    apply(library, {"a.jpg": ["dog"]})
    edit(library / file, b'"format": 2', b'"format": 3')
    before = library.contents()
    for outcome in (apply(library, {"a.jpg": ["cat"]}), undo(library.folder)):
        assert "newer metaclassify" in outcome.problems[0].cause
    assert library.contents() == before


def test_each_refused_photo_is_named_and_the_rest_are_done(library, tmp_path):
    for name in ("good.jpg", "broken.jpg", "twin.jpg", "twin.png", "locked.jpg", "bell.jpg"):
        library.photo(name)
    shutil.copy(library / "good.jpg", tmp_path / "outside.jpg")
    for name, content in {"broken": EDITED[:200], "twin": EDITED, "locked": EDITED}.items():
        (library / f"{name}.xmp").write_bytes(content)
    (library / "locked.xmp").chmod(0o444)
    before = library.contents()
    names = [
        "../outside.jpg",
        str(tmp_path / "outside.jpg"),
        "broken.jpg",
        "twin.jpg",
        "locked.jpg",
    ]
    labels = {name: ["dog"] for name in [*names, "good.jpg"]} | {"bell.jpg": ["a\ab"]}
    causes = [problem.cause for problem in apply(library, labels).problems]
    expected = ["not among", "not among", "broken.xmp", "clash", "read-only", "control"]
    assert all(word in cause for word, cause in zip(expected, causes, strict=True))
    assert {name for name, _ in library.contents().items() - before.items()} == {
        "good.jpg.xmp",
        LEDGER_NAME,
    }
    assert not (tmp_path / "outside.jpg.xmp").exists()


def test_a_photo_that_was_replaced_is_refused(library):
    (identity,) = identify([str(library.photo())])
    results = library.results({"a.jpg": ["dog"]}, id=identity)
    assert apply_results(results, library.folder, dry_run=True).changes
    library.photo(quality=50)
    outcome = apply_results(results, library.folder)
    assert not outcome.changes
    assert "not the picture" in outcome.problems[0].cause


@pytest.mark.parametrize("cells", ["dog;cat,dog", "dog,dog;cat"])
def test_a_label_struck_from_either_cell_is_not_written(library, tmp_path, cells):
    photo = library.photo()
    (tmp_path / "edited.csv").write_text(f"image,id,labels,new\na.jpg,,{cells}\n")
    assert not apply_results(tmp_path / "edited.csv", library.folder).problems
    assert state(photo) == ([], ["dog"])


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp", "heic"])
def test_embedding_leaves_the_pixels_identical(library, exiftool, suffix):
    photo = library.photo(f"-100%d é.{suffix}")
    exiftool(f"-{SUBJECT}=Mine", "-XMP:Rating=5", photo)
    identity = identify([str(photo)])
    with Image.open(photo) as picture:
        pixels = picture.tobytes()
    assert not apply(library, {photo.name: AWKWARD}, embed=True).problems
    assert exiftool(photo)[SUBJECT] == ["Mine", *AWKWARD]
    assert state(photo) == (["Mine"], AWKWARD)
    assert apply(library, {photo.name: AWKWARD}, embed=True).changes == []
    assert identify([str(photo)]) == identity
    assert not undo(library.folder).problems
    left = {tag: value for tag, value in exiftool(photo).items() if re.match("XMP-(?!x:)", tag)}
    assert left == {SUBJECT: ["Mine"], "XMP-xmp:Rating": "5"}
    assert list(library.contents()) == [photo.name]
    with Image.open(photo) as picture:
        assert picture.tobytes() == pixels


def test_embedding_also_reaches_a_sidecar_that_would_hide_it(library, exiftool):
    photo = library.photo()
    (library / "a.xmp").write_bytes(EDITED)
    apply(library, {"a.jpg": ["dog"]}, embed=True)
    assert (exiftool(photo)[SUBJECT], state(photo)) == (["dog"], (["Mine"], ["dog"]))
    undo(library.folder)
    assert SUBJECT not in exiftool(photo)
    assert (library / "a.xmp").read_bytes() == EDITED


def test_embedding_without_exiftool_stops_at_once(library, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(MissingDependencyError, match="ExifTool"):
        apply(library, {"a.jpg": ["dog"]}, embed=True)


@pytest.fixture
def pair(library):
    """A photo with a sidecar and one without, and a label for each."""
    library.photo("a.jpg")
    library.photo("b.jpg")
    (library / "a.xmp").write_bytes(EDITED)
    return {"a.jpg": ["dog"], "b.jpg": ["cat"]}


@pytest.mark.parametrize(("call", "fault"), [("fsync", errno.ENOSPC), ("replace", errno.EROFS)])
def test_a_full_or_read_only_disk_damages_nothing(library, pair, monkeypatch, call, fault):
    def fail(*arguments):
        raise OSError(fault, "fault")

    before = library.contents()
    with monkeypatch.context() as patch:
        patch.setattr(os, call, fail)
        outcome = apply(library, pair)
    assert (len(outcome.problems), outcome.changes, library.contents()) == (2, [], before)
    assert len(apply(library, pair).changes) == 2


DIE_AT_A_WRITE = """
import itertools, os, sys
from metaclassify.annotation.apply import apply_results
writes = itertools.count()
replace = os.replace
os.replace = lambda *x: os._exit(9) if next(writes) == int(sys.argv[1]) else replace(*x)
apply_results(*sys.argv[2:])
"""


@pytest.mark.parametrize("write", range(3))
def test_a_killed_run_damages_nothing_and_a_rerun_finishes(library, pair, write):
    before = library.contents()
    apply(library, pair)
    finished = library.contents()
    undo(library.folder)
    command = [
        sys.executable,
        "-c",
        DIE_AT_A_WRITE,
        str(write),
        library.results(pair),
        library.folder,
    ]
    assert subprocess.run(command, cwd=Path(__file__).parents[2]).returncode == 9
    for name, content in library.contents().items():
        assert ".part" in name or content in (before.get(name), finished[name])
    apply(library, pair)
    assert library.contents() == finished


words = st.text("abé東1&<'/,;=", min_size=1, max_size=3)
paths = st.lists(st.lists(words, min_size=1, max_size=3), max_size=4, unique_by=lambda x: x[-1])


@settings(
    max_examples=25,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
@given(st.lists(words, unique=True, max_size=4), paths, st.sampled_from(["embedded", "sidecar"]))
def test_apply_read_and_undo_make_a_round_trip(library, mine, keywords, place):
    items = "</rdf:li><rdf:li>".join(tag.replace("&", "&amp;").replace("<", "&lt;") for tag in mine)
    packet = EDITED.replace(b"Mine", items.encode() or b" ")
    (library / "a.xmp").unlink(missing_ok=True)
    photo = library.photo(xmp=packet if place == "embedded" else b"")
    if place == "sidecar":
        (library / "a.xmp").write_bytes(packet)
    names = sorted(library.contents())
    assert not apply(library, {"a.jpg": ["|".join(levels) for levels in keywords]}).problems
    assert state(photo) == (mine, [levels[-1] for levels in keywords if levels[-1] not in mine])
    undo(library.folder)
    assert (state(photo), sorted(library.contents())) == ((mine, []), names)


def test_the_ledger_has_the_documented_form(library):
    library.photo()
    apply(library, {"a.jpg": ["Animals|Dog"]})
    saved = json.loads((library / LEDGER_NAME).read_bytes())
    (entry,) = saved.pop("photos")
    assert re.fullmatch("[0-9a-f]{8}", entry.pop("keywords_digest"))
    (identity,) = identify([str(library / "a.jpg")])
    added = {"photo.jpg.xmp": [["Animals", "Dog"]]}
    assert (saved, entry) == ({"format": 2}, {"name": "a.jpg", "id": identity, "added": added})


def test_an_old_keyword_that_xmp_cannot_hold_costs_only_its_photo(library):
    exif = Image.Exif()
    exif[0x9C9E] = "bell\a".encode("utf-16-le")
    library.photo("a.jpg", exif=exif)
    library.photo("b.jpg")
    outcome = apply(library, {"a.jpg": ["dog"], "b.jpg": ["cat"]})
    assert [change.file.name for change in outcome.changes] == ["b.jpg.xmp"]
    assert "control character in 'bell" in outcome.problems[0].cause
