"""After apply, a photo manager shows all that it showed before, and the new keywords.

darktable itself is asked. For digiKam it is Exiv2, through which it reads and writes.
"""

import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest

from metaclassify.annotation.apply import apply_results

IPTC_IN_XMP = (
    "ObjectName Urgency Category SuppCategory SubLocation SpecialInstructions Byline BylineTitle "
    "City ProvinceState CountryCode CountryName TransmissionReference Headline Credit Source "
    "Copyright Caption Writer Keywords"
)
CZECH = "Český ráj"


def program(name):
    if not shutil.which(name):
        pytest.skip(f"needs {name}")

    def call(*words):
        return subprocess.run(
            [name, *map(str, words)], check=True, capture_output=True, text=True
        ).stdout

    return call


@pytest.fixture
def exiv2():
    return program("exiv2")


def changes(*commands):
    return [f"-M{command}" for command in commands]


def test_darktable_shows_what_it_showed_and_the_new_keywords(library, exiftool, tmp_path):
    darktable = program("darktable-cli")
    metadata = {
        "iptc.jpg": "IPTC:Caption-Abstract=Pier;IPTC:Keywords=sea;CopyrightNotice=Ann 2001",
        "exif.jpg": "Artist=Bo;EXIF:Copyright=Bo 1985;UserComment=Zürich;"
        "EXIF:DateTimeOriginal=1985:07:01 12:00:00;XMP:CreateDate=2021:03:04 10:00:00;"
        "GPSLatitude*=53.1;GPSLongitude*=-6.2",
        "xmp.jpg": "XMP:Title=Dusk;XMP:Rating=4;HierarchicalSubject=Places|Rome;IPTC:Keywords=old",
    }
    for name, assignments in metadata.items():
        exiftool(*(f"-{x}" for x in assignments.split(";")), library.photo(name))
    for name in ("sidecar", "embedded"):
        folder = shutil.copytree(library.folder, tmp_path / "all" / name)
        results = library.results({photo: ["Animals|dog"] for photo in metadata})
        options = {"application": "darktable", "embed": name == "embedded"}
        assert not apply_results(results, folder, **options).problems
    shutil.copytree(library.folder, tmp_path / "all" / "before")
    home = tmp_path / "darktable"
    settings = ["--configdir", home, "--cachedir", home, "--library", home / "library.db"]
    inputs = [word for folder in (tmp_path / "all").iterdir() for word in ("--import", folder)]
    darktable(*inputs, home / "out", "--out-ext", "jpg", "--width", 8, "--core", *settings)

    def shown(folder):
        query = """SELECT filename, kind, value FROM images JOIN (
            SELECT imgid AS image, 'tag' AS kind, name AS value
                FROM tagged_images JOIN data.tags ON tagid = id
            UNION SELECT id, key, value FROM meta_data
            UNION SELECT id, 'stars', flags & 7 FROM images
            UNION SELECT id, 'place', latitude || longitude FROM images
            UNION SELECT id, 'date', datetime_taken FROM images WHERE filename = 'exif.jpg'
        ) ON image = id WHERE film_id = (SELECT id FROM film_rolls WHERE folder LIKE ?)"""
        with closing(sqlite3.connect(home / "library.db")) as database:
            database.execute("ATTACH ? AS data", [str(home / "data.db")])
            return set(database.execute(query, [f"%{folder}"]))

    before = shown("before")
    assert {"Pier", "Bo", "sea", "Ann 2001", "Zürich", "Dusk"} <= {fact[2] for fact in before}
    expected = before | {(name, "tag", "Animals|dog") for name in metadata}
    assert shown("sidecar") == shown("embedded") == expected


def test_exiv2_finds_in_a_new_sidecar_each_field_that_digikam_would_drop(library, exiv2):
    photo = library.photo()
    texts = {f"Iptc.Application2.{name}": name for name in IPTC_IN_XMP.split()}
    texts["Iptc.Application2.Urgency"] = "2"
    exiv2(*changes(*(f"set {key} {text}" for key, text in texts.items())), photo)
    library.apply("dog", application="digikam")
    lines = exiv2("-PIkv", library / "a.jpg.xmp").splitlines()
    assert {*texts.items(), ("Iptc.Application2.Keywords", "dog")} <= {
        tuple(x.split()) for x in lines
    }


@pytest.mark.parametrize("embed", [False, True])
def test_an_edit_by_exiv2_is_read_and_survives_undo(library, exiv2, embed):
    photo = library.photo()
    exiv2(*changes("set Xmp.dc.subject cat", "set Xmp.dc.subject sea"), photo)
    library.apply("dog", "sky", embed=embed)
    kept = [f"set Xmp.digiKam.TagsList {word}" for word in ("sea", "sky", "People/Ann")]
    commands = ["del Xmp.digiKam.TagsList", *kept]
    file = photo if embed else library / "a.jpg.xmp"
    exiv2(*changes(*commands, "set Xmp.xmp.Rating 5"), file)
    assert library.state() == (["Ann", "sea"], ["sky"], ["dog"])
    library.undo()
    assert exiv2("-Pv", "-KXmp.digiKam.TagsList", "-KXmp.xmp.Rating", file).split("\n")[:2] in (
        ["sea, People/Ann", "5"],
        ["5", "sea, People/Ann"],
    )
    assert library.state()[1:] == ([], ["dog"])


@pytest.mark.parametrize("embed", [False, True])
def test_the_stale_digest_that_exiv2_leaves_costs_nothing(library, exiftool, exiv2, embed):
    photo, long = (
        library.photo(),
        "a keyword that is longer than the 64 bytes that IPTC has room for",
    )
    words = [f"-{tag}={x}" for tag in ("Subject", "IPTC:Keywords") for x in ("cat", CZECH, long)]
    exiftool("-m", *words, "-HierarchicalSubject=Animals|cat", "-IPTCDigest=new", photo)
    lossy = ["del Iptc.Application2.Keywords"]
    lossy += [f"add Iptc.Application2.Keywords {x}" for x in ("cat", "?eský ráj", long[:64], "new")]
    exiv2(*changes(*lossy, "set Iptc.Application2.Copyright Ann"), photo)
    mine = sorted(["cat", CZECH, long, "new"])
    assert library.state() == (mine, [], [])
    library.apply("dog", embed=embed, application="lightroom" if embed else None)
    written = exiftool("-all", photo if embed else library / "a.jpg.xmp")
    assert sorted(written["XMP-dc:Subject"]) == sorted([*mine, "dog"])
    assert "Animals|cat" in written["XMP-lr:HierarchicalSubject"]
    assert written.get("File:CurrentIPTCDigest") == written.get("Photoshop:IPTCDigest")
    assert library.state() == (mine, ["dog"], [])


def test_embedding_leaves_a_later_iptc_caption_in_force(library, exiftool):
    photo = library.photo()
    exiftool("-XMP:Description=old", "-Caption-Abstract=old", "-IPTCDigest=new", photo)
    exiftool("-Caption-Abstract=new", photo)
    results = library.results({"a.jpg": ["dog"]})
    (problem,) = apply_results(
        results, library.folder, application="lightroom", embed=True
    ).problems
    assert "Lightroom would show only the IPTC" in problem.cause
    library.apply("dog", embed=True)
    assert exiftool("-use", "MWG", photo)["MWG:Description"] == "new"
    assert library.state() == ([], ["dog"], [])


def test_a_sidecar_with_a_date_has_the_capture_time_for_immich(library, exiftool):
    taken = ["-EXIF:DateTimeOriginal=1985:07:01 12:00:00", "-OffsetTimeOriginal=+02:00"]
    exiftool(*taken, "-XMP:CreateDate=2021:03:04 10:00:00", library.photo())
    library.apply("dog")
    sidecar = exiftool(library / "a.jpg.xmp")
    assert sidecar["XMP-exif:DateTimeOriginal"] == "1985:07:01 12:00:00+02:00"


@pytest.mark.parametrize("suffix", ["gif", "jp2"])
def test_a_new_sidecar_keeps_the_xmp_of_rarer_formats(library, exiftool, suffix):
    exiftool("-Subject=sea", "-XMP:Description=Pier", library.photo(f"a.{suffix}"))
    assert not apply_results(library.results({f"a.{suffix}": ["dog"]}), library.folder).problems
    written = exiftool(library / f"a.{suffix}.xmp")
    assert (written["XMP-dc:Subject"], written["XMP-dc:Description"]) == (["sea", "dog"], "Pier")


def test_no_sidecar_is_written_over_metadata_that_cannot_be_read(library):
    library.photo(xmp=b"<x:xmpmeta xmlns:x='adobe:ns:meta/'><rdf:RDF><dc:subject>cut off")
    (problem,) = apply_results(library.results({"a.jpg": ["dog"]}), library.folder).problems
    assert "cannot be parsed" in problem.cause
    assert list(library.contents()) == ["a.jpg"]


@pytest.mark.parametrize("names", [["a.xmp"], ["a.xmp", "a.jpg.xmp"]])
@pytest.mark.parametrize("options", [{"application": "immich"}, {"embed": True}])
def test_every_sidecar_that_may_be_in_use_gets_the_keywords(library, names, options):
    library.photo()
    for name in names:
        library.sidecar(name)
    library.apply("dog", **options)
    assert {
        name: library.field("tags_list", name) for name in library.contents() if "xmp" in name
    } == {name: ["dog"] for name in names}


def test_darktable_is_given_no_keyword_that_it_would_cut(library):
    library.photo()
    results = library.results({"a.jpg": ["Smith, John", "dog"]})
    (problem,) = apply_results(results, library.folder, application="darktable").problems
    assert "comma" in problem.cause
    assert library.field("subject") == ["dog"]


def test_a_sidecar_that_an_application_may_not_find_is_named(library, caplog):
    library.photo()
    library.keywords("sea", name="a.JPG.XMP")
    library.apply("dog", application="immich")
    assert library.field("tags_list", "a.JPG.XMP") == ["sea", "dog"]
    assert "may not find" in caplog.text
