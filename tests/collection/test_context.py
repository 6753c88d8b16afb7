import json
import shutil
import subprocess
from datetime import UTC, datetime

import pytest
from PIL import Image

from metaclassify.collection import read_collection
from metaclassify.collection.context import input_words, storable_words, without_class_folders
from metaclassify.collection.context.values import parse_position, parse_time
from metaclassify.collection.photos import Context, Photo
from metaclassify.featurizer import read_one

needs_exiftool = pytest.mark.skipif(not shutil.which("exiftool"), reason="needs ExifTool")

NOON = datetime(2019, 5, 4, 12, 30, 15, tzinfo=UTC).timestamp()
DAY = 86_400
SIDECAR = """<x:xmpmeta xmlns:x="adobe:ns:meta/">
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description xmlns:dc="http://purl.org/dc/elements/1.1/"
 xmlns:photoshop="http://ns.adobe.com/photoshop/1.0/" photoshop:DateCreated="{}">
<dc:description><rdf:Alt><rdf:li>{}</rdf:li></rdf:Alt></dc:description>
</rdf:Description></rdf:RDF></x:xmpmeta>"""


def exiftool(*words):
    subprocess.run(["exiftool", "-q", "-overwrite_original", *words], check=True)


def exif(time="2019:05:04 12:30:15", description="", model="", digitized=None):
    tags = Image.Exif()
    tags[0x10E], tags[0x110] = description, model
    tags[0x8769] = {0x9003: time, 0x9004: digitized or time}
    return tags


def contexts(source):
    return {photo.name: photo.context for photo in read_collection(source).photos}


@pytest.mark.parametrize(
    "text",
    [
        *("2019:05:04 12:30:15", "2019-05-04T12:30:15.25+02:00", "2019-05-04 12:30:15 UTC"),
        *("20190504 123015+0100", "4 May 2019 12:30:15", "May 4, 2019, 12:30:15 PM"),
        *("04.05.2019 12:30:15", "2019/5/4 12:30:15", "1556973015", "1556973015000"),
        "43589.52100694",
    ],
)
def test_spellings_of_a_time(text):
    assert parse_time(text) == NOON


@pytest.mark.parametrize(
    "text",
    [
        *("0000:00:00 00:00:00", "    :  :     :  :  ", "1970:01:01 01:00:00", "0", "2019"),
        *("2000:01:01 00:13:20", "2008:01:01 00:00:00", "2165:01:02 00:00:00", "May 2019"),
        *("04/05/2019", "12:30:15", "yesterday", "2019-02-30"),
    ],
)
def test_what_names_no_real_day_is_no_time(text):
    assert parse_time(text) is None


@pytest.mark.parametrize(
    ("latitude", "longitude", "position"),
    [
        ("-38.5", "9.25", (-38.5, 9.25)),
        ("38,5", "-9,25", (38.5, -9.25)),
        ("38,30.0S", "9,15,0W", (-38.5, -9.25)),
        ("38 deg 30' 0.00\" N", "9 deg 15' 0.00\" W West", (38.5, -9.25)),
        ("0", "0.0", None),
        ("91", "0", None),
        ("3.85E+01", "W 9°15'", (38.5, -9.25)),
        ("#DIV/0!", "1", None),
        ("1", "(9.25)", None),
        ("nan", "1", None),
    ],
)
def test_spellings_of_a_position(latitude, longitude, position):
    assert parse_position(latitude, longitude) == position


@needs_exiftool
def test_what_exiftool_writes_into_files_and_sidecars(photo, tmp_path):
    files = [photo(f"a{suffix}.{suffix}") for suffix in ("jpg", "png", "tif", "webp", "heic")]
    words = ["-DateTimeOriginal=2019:05:04 12:30:15", "-GPSLatitude*=-38.5", "-GPSLongitude*=9.25"]
    words += ["-XMP:Title=Café", "-ImageDescription=Tram 28", "-XMP:City=Lisboa"]
    exiftool(*words, "-PersonInImage=Ana Sá", "-RegionName=Rui", "-XMP:Subject=tram", *files)
    for name in ("xmp", "json", "grouped"):
        photo(f"{name}.jpg")
    exiftool("-o", tmp_path / "xmp.xmp", "-all", "-Description<ImageDescription", files[0])
    for name, options in {"json.json": ["-G"], "grouped.jpg.json": ["-g", "-n"]}.items():
        exported = subprocess.check_output(["exiftool", "-json", *options, files[0]])
        (tmp_path / name).write_bytes(exported)
    photos = [*read_collection(tmp_path).photos, *read_one(files[0].read_bytes())[0].photos]
    expected = Context(
        NOON, (-38.5, 9.25), "", (), ("Café",), ("Tram 28",), ("Lisboa",), ("Ana Sá", "Rui")
    )
    assert {x.name: (x.tags, x.context) for x in photos} == {
        x.name: (("tram",), expected) for x in photos
    }
    assert read_collection(tmp_path).photos == photos[:-1]


@needs_exiftool
def test_iptc_alone(photo):
    file = photo("a.jpg")
    words = ["DateCreated=2019:05:04", "TimeCreated=12:30:15+01:00", "Caption-Abstract=A tram"]
    exiftool(*(f"-IPTC:{word}" for word in [*words, "City=Lisboa"]), file)
    assert contexts(file) == {"a.jpg": Context(NOON, captions=("A tram",), places=("Lisboa",))}


def test_a_sidecar_corrects_the_time_and_replaces_or_deletes_the_caption(photo, write, tmp_path):
    for name in "ab":
        photo(f"{name}.jpg", exif=exif(description="Old"))
    assert contexts(tmp_path)["a.jpg"].captions == ("Old",)
    write("a.xmp", SIDECAR.format("2019-05-05T12:30:15", "New"))
    write("b.xmp", SIDECAR.format("2019-05-04", ""))
    assert contexts(tmp_path) == {
        "a.jpg": Context(NOON + DAY, captions=("New",)),
        "b.jpg": Context(NOON),
    }


@pytest.mark.parametrize(
    "text",
    ["OLYMPUS DIGITAL CAMERA   ", "SONY DSC", "default", "IMG_0012", "DCIM\\100GOPRO\\G.JPG"],
)
def test_a_cameras_default_caption_is_none(photo, text):
    assert contexts(photo("a.jpg", exif=exif(description=text))) == {"a.jpg": Context(NOON)}


def test_a_scan_has_a_time_only_once_somebody_has_set_one(photo, tmp_path):
    photo("a.jpg", exif=exif(model="CanoScan 9000F"))
    photo("b.jpg", exif=exif(model="CanoScan 9000F", digitized="2024:02:02 10:00:00"))
    assert contexts(tmp_path) == {"a.jpg": None, "b.jpg": Context(NOON)}


LONG = "a long name that Takeout cuts short at some point"


@pytest.mark.parametrize(
    ("name", "sidecar"),
    [
        ("a.jpg", "a.jpg.json"),
        ("a.jpg", "a.jpg.supplemental-metadata.json"),
        ("a.jpg", "a.jpg.suppl.json"),
        ("a(1).jpg", "a.jpg(1).json"),
        ("a(1).jpg", "a.jpg.supplemental-metadata(1).json"),
        ("a-edited.jpg", "a.jpg.json"),
        (f"{LONG}.jpg", f"{LONG[:46]}.json"),
    ],
)
def test_google_takeout(photo, write, tmp_path, name, sidecar):
    photo(name), photo("other.jpg")
    record = {
        "title": name,
        "description": "A tram",
        "creationTime": {"timestamp": "1700000000"},
        "photoTakenTime": {"timestamp": str(int(NOON))},
        "geoData": {"latitude": 0.0, "longitude": 0.0},
        "geoDataExif": {"latitude": 38.5, "longitude": -9.25},
        "people": [{"name": "Ana"}],
    }
    write(sidecar, json.dumps(record))
    expected = Context(NOON, (38.5, -9.25), captions=("A tram",), people=("Ana",))
    assert contexts(tmp_path) == {name: expected, "other.jpg": None}


def test_takeouts_time_counts_only_where_it_corrects_the_date(photo, write, tmp_path):
    for name, error in {"zone.jpg": 7200, "corrected.jpg": 400 * DAY}.items():
        photo(name, exif=exif())
        write(f"{name}.json", json.dumps({"photoTakenTime": {"timestamp": int(NOON - error)}}))
    assert contexts(tmp_path) == {
        "zone.jpg": Context(NOON),
        "corrected.jpg": Context(NOON - 400 * DAY),
    }


def test_only_a_broken_file_that_is_surely_a_sidecar_is_reported(photo, write, tmp_path):
    photo("a.jpg"), photo("b.jpg"), write("a.json", "{")
    broken = write("b.jpg.supplemental-metadata.json", "{")
    assert [problem.file for problem in read_collection(tmp_path).problems] == [str(broken)]


def test_flickr(photo, write, tmp_path):
    photo("tram_12_o.jpg")
    record = {"name": "Tram", "description": "", "date_taken": "2019-05-04 12:30:15"}
    record |= {
        "geo": [{"latitude": "38500000", "longitude": "-9250000"}],
        "albums": [{"title": "Trip"}],
    }
    write("data/photo_12.json", json.dumps(record))
    assert contexts(tmp_path) == {
        "tram_12_o.jpg": Context(NOON, (38.5, -9.25), "", ("Trip",), ("Tram",))
    }


def test_columns(photo, write, caplog):
    photo("a.jpg", exif=exif(description="Old")), photo("b.jpg")
    header = "image,Date Taken,lat,lon,album,Caption,people\n"
    first = 'a.jpg,05/04/2019 12:30:15,38.5,-9.25,Trip;Best,"Trams; a hill, too",Ana;Rui\n'
    found = contexts(write("t.csv", header + first + "b.jpg,05/31/2019,0,0,,,\n"))
    assert found["a.jpg"] == Context(
        NOON, (38.5, -9.25), "", ("Trip", "Best"), (), ("Trams; a hill, too",), (), ("Ana", "Rui")
    )
    assert found["b.jpg"].position is None
    assert contexts(write("u.csv", "image,date\nb.jpg,05/04/2019\n")) == {"b.jpg": None}
    assert "05/04/2019 may give the day or the month first" in caplog.text


def test_words():
    captions = ("The <b>dog</b> &amp; a कुत्ता, in 2019: http://example.com/x",)
    context = Context(
        folder="DCIM/100CANON/2019_Lisbon-trip", captions=captions, people=("Ana Sá",)
    )
    photo = Photo("a", "a", ("Dog",), context=context)
    assert input_words(photo) == ("Dog", "Ana Sá", "lisbon", "trip", "कुत्ता")


def test_folders_are_told_without_what_all_share_and_without_splits(photo, tmp_path):
    for name in ("all/train/trip/a.jpg", "all/test2017/trip/b.jpg", "all/train ride/c.jpg"):
        photo(name)
    assert sorted(x.folder for x in contexts(tmp_path).values()) == ["train ride", "trip", "trip"]


@pytest.mark.parametrize(
    ("folders", "kept"),
    [
        (["Dogs", "Dogs", "trip", "trip"], ["", "", "trip", "trip"]),
        (["n01", "n02", "n01", "n02"], ["", "", "", ""]),
        (["may", "may", "june", "june"], ["may", "may", "june", "june"]),
    ],
)
def test_folders_that_repeat_the_labels_are_forgotten(photo, write, folders, kept):
    names = [f"{folder}/{number}.jpg" for number, folder in enumerate(folders)]
    rows = [f"{name},{label}" for name, label in zip(names, ["dog", "cat"] * 2, strict=True)]
    for name in names:
        photo(name)
    collection = read_collection(write("t.csv", "\n".join(["image,labels", *rows])))
    assert [x.context.folder for x in without_class_folders(collection).photos] == kept


def test_only_common_words_that_name_nothing_may_be_stored():
    captions = [f"{word} dog in lisbon with Ana" for word in ("old", "wet", "shy")] + ["batch"] * 3
    photos = [Photo("", "", ("tag",), context=Context(captions=(x,))) for x in captions]
    photos.append(Photo("", "", context=Context(folder="trip", places=("Lisbon",))))
    assert storable_words(photos) == [("tag", "dog")] * 3 + [("tag",)] * 3 + [()]
