"""Small copies of the benchmarks' layouts, with their quirks."""

import shutil

import pytest

from metaclassify.collection import ReadOptions, read_collection
from metaclassify.errors import InputError


@pytest.fixture
def lines(write):
    return lambda name, *rows: write(name, "".join(f"{row}\r\n" for row in rows))


@pytest.fixture
def nus_wide(photo, lines, tmp_path):
    names = [r"actor\0001_11.jpg", r"actor\0002_22.jpg", r"lake\0001_11.jpg", r"lake\0002_44.jpg"]
    for name in names[:3]:
        photo("Flickr/" + name.replace("\\", "/"))
    lines("ImageList/Imagelist.txt", *names)
    lines("ImageList/TrainImagelist.txt", names[0], names[3])
    lines("ImageList/TestImagelist.txt", names[1], names[2])
    lines("NUS_WID_Tags/All_Tags.txt", "11   a 007 ", "22  ", "11  東京", "44 c\u2028d")
    lines("NUS_WID_Tags/AllTags81.txt", *["1 1"] * 4)
    lines("ConceptsList/Concepts81.txt", "lake", "person")
    lines("Groundtruth/AllLabels/Labels_lake.txt", 0, 0, 1, 1)
    lines("Groundtruth/AllLabels/Labels_person.txt", 1, 0, 1, 0)
    by_split = {"lake_Train": (-1130179, 1), "lake_Test": (0, 1)}
    for name, flags in (by_split | {"person_Train": (1, 0), "person_Test": (0, 1)}).items():
        lines(f"Groundtruth/TrainTestLabels/Labels_{name}.txt", *flags)
    return tmp_path


@pytest.mark.parametrize("removed", ["AllLabels", "TrainTestLabels"])
def test_nus_wide_aligns_by_row(nus_wide, removed):
    shutil.rmtree(nus_wide / "Groundtruth" / removed)
    photos = read_collection(nus_wide).photos
    assert [(p.name, p.tags, p.labels, p.split) for p in photos] == [
        ("Flickr/actor/0001_11.jpg", ("a", "007"), ("person",), "train"),
        ("Flickr/actor/0002_22.jpg", (), (), "test"),
        ("Flickr/lake/0001_11.jpg", ("東京",), ("lake", "person"), "test"),
        ("Flickr/lake/0002_44.jpg", ("c", "d"), ("lake",), "train"),
    ]
    assert (nus_wide / photos[2].name).samefile(photos[2].path)


def test_nus_wide_without_photos_serves_precomputed_features(nus_wide):
    shutil.rmtree(nus_wide / "Flickr")
    assert len(read_collection(nus_wide, ReadOptions(needs_files=False))) == 4
    with pytest.raises(InputError, match="none of its photos exists"):
        read_collection(nus_wide)


@pytest.mark.parametrize(
    ("name", "rows", "cause"),
    [
        ("Groundtruth/AllLabels/Labels_lake.txt", (0, 1), "2 rows for 4 photos"),
        ("NUS_WID_Tags/All_Tags.txt", (11, 44, 11, 22), "line 2: not the tags of"),
        ("ImageList/TestImagelist.txt", ("x.jpg",), "photos that Imagelist.txt lacks"),
        ("ConceptsList/Concepts81.txt", ("zebra",), "Labels_zebra.txt: missing"),
    ],
)
def test_nus_wide_out_of_step_stops(nus_wide, lines, name, rows, cause):
    lines(name, *rows)
    with pytest.raises(InputError, match=cause):
        read_collection(nus_wide)


def test_mirflickr(photo, lines, tmp_path):
    for number, tags in {1: ["sky", "Café"], 2: [], 10: ["1984"]}.items():
        photo(f"mirflickr/im{number}.jpg")
        lines(f"mirflickr/meta/tags/tags{number}.txt", *tags)
    for name, rows in {"dog": (1, 10), "dog_r1": (10,), "sky": (1,), "README": ("Hello",)}.items():
        lines(f"mirflickr25k_annotations_v080/{name}.txt", *rows)
    assert [(p.name, p.tags, p.labels) for p in read_collection(tmp_path).photos] == [
        ("mirflickr/im1.jpg", ("sky", "Café"), ("dog", "sky")),
        ("mirflickr/im2.jpg", (), ()),
        ("mirflickr/im10.jpg", ("1984",), ("dog",)),
    ]
    strict = read_collection(tmp_path / "mirflickr", ReadOptions(labels_column="r1"))
    assert [p.labels for p in strict.photos] == [("sky",), (), ("dog",)]
