import csv
import io
import json
import unicodedata

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from metaclassify.collection import ReadOptions, read_collection
from metaclassify.errors import InputError

AWKWARD = ("1984", "007", "NA", "null", "Smith, John", "Café", "東京", "=cmd()", "<script>")


def as_csv(*rows):
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()


def test_the_plain_table(read):
    photos = read(
        "image,tags,labels,split,albums\n"
        "a.jpg,Sea; sky;sea;,Dog;cat,Training,2019;Italy\n\n"
        "b.jpg,,,valid,\n"
        "c.jpg,x,dog,test,\n"
        "d.jpg,x,cat,unlabeled,\n"
    )
    assert [(p.name, p.tags, p.labels, p.split, p.row) for p in photos] == [
        ("a.jpg", ("Sea", "sky"), ("Dog", "cat"), "train", 0),
        ("b.jpg", (), (), "val", 1),
        ("c.jpg", ("x",), ("Dog",), "test", 2),
        ("d.jpg", ("x",), None, "unlabelled", 3),
    ]
    assert photos[0].metadata == {"albums": ("2019", "Italy")}


def test_without_a_labels_column_nobody_has_said(read):
    assert read("image\na.jpg\n")[0].labels is None


def test_awkward_tags_stay_whole_in_one_cell_and_each_alone(read):
    assert read(as_csv(["image", "tags"], ["a.jpg", ";".join(AWKWARD)]))[0].tags == AWKWARD
    alone = read(as_csv(["image", "tags"], *(["a.jpg", tag] for tag in AWKWARD)))
    assert [photo.tags for photo in alone] == [(tag,) for tag in AWKWARD]


@settings(max_examples=50, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    st.lists(st.text("ab7é東,|\"' ", max_size=6).map(lambda x: " ".join(x.split())), unique=True)
)
def test_any_tags_survive_csv_and_json(read, words):
    tags = ("first", "second", *filter(None, words))
    assert read(as_csv(["image", "tags"], ["a.jpg", ";".join(tags)]))[0].tags == tags
    assert read(json.dumps({"image": "a.jpg", "tags": tags}), "t.jsonl")[0].tags == tags


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["sea, blue sky", "blue sky"], ("sea", "blue sky")),
        (["sea|sky", "sky|sun"], ("sea", "sky")),
        (["['sea', 'Smith, John']", "[]"], ("sea", "Smith, John")),
        (["sea\nsky"], ("sea", "sky")),
        (["sea sky", "sea sun", "sky sun", "sea", "sky"], ("sea", "sky")),
        (["sea lion", "sea", "lion"], ("sea lion",)),
        (["red car", "red bus", "blue car", "blue bus"], ("red car",)),
        (["Smith, John", "Smith, Jane"], ("Smith, John",)),
    ],
)
def test_other_separators_count_only_on_evidence(read, cells, expected):
    rows = ([f"{number}.jpg", cell] for number, cell in enumerate(cells))
    assert read(as_csv(["image", "labels"], *rows))[0].labels == expected


def test_an_ambiguous_list_stops_until_the_user_says(read):
    text = 'image,tags\na.jpg,"Paris, Texas, USA"\n'
    with pytest.raises(InputError, match="--separator"):
        read(text)
    assert read(text, separator=",")[0].tags == ("Paris", "Texas", "USA")
    assert read(text, separator=";")[0].tags == ("Paris, Texas, USA",)


def test_options_name_other_columns(read):
    options = {"image_column": "bild", "labels_column": "tags", "split_column": "Teil"}
    (photo,) = read("Bild,tags,teil\na.jpg,dog,test\n", **options)
    assert (photo.name, photo.tags, photo.labels, photo.split) == ("a.jpg", (), ("dog",), "test")
    with pytest.raises(InputError, match="no column 'words'"):
        read("image\na.jpg\n", tags_column="words")


def test_roboflow_has_a_column_for_each_label(read):
    photos = read("filename, cat, hot dog\na.jpg, 1, 1\nb.jpg, 0, 0\nc.jpg, 0, 1\n")
    assert [photo.labels for photo in photos] == [("cat", "hot dog"), (), ("hot dog",)]
    assert read("image,owner,public\na.jpg,ann,1\n")[0].labels is None


def test_kaggle_has_spaces_and_no_extensions(photo, write):
    files = [photo("train/007.jpg"), photo("train/8.PNG")]
    photos = read_collection(write("train.csv", "Id,Target\n007,haze primary\n8,primary\n")).photos
    assert [(p.name, p.path, p.labels) for p in photos] == [
        ("007", str(files[0]), ("haze", "primary")),
        ("8", str(files[1]), ("primary",)),
    ]
    photo("train/8.jpg")
    with pytest.raises(InputError, match=r"may be 8\.PNG or 8\.jpg"):
        read_collection(write("train.csv", "Id,Target\n8,primary\n"))


def test_a_row_for_each_label_gives_one_photo(photo, write):
    photo("a.jpg")
    table = write("t.csv", "image,label\na.jpg,sea\nb.jpg,dog\na.jpg,sky\n")
    assert [p.labels for p in read_collection(table).photos] == [("sea", "sky"), ("dog",)]


@pytest.mark.parametrize("name", ["trip\\café.jpg", "TRIP/Café.jpg"])
def test_paths_written_on_another_system(photo, write, name):
    file = photo(unicodedata.normalize("NFD", "trip/café.JPG"))
    (found,) = read_collection(write("t.csv", f"image\n{name}\n")).photos
    assert found.name == name
    assert file.samefile(found.path)


def test_a_missing_photo_stays_but_all_missing_stops(photo, write, tmp_path):
    photo("elsewhere/b.jpg")
    table = write("t.csv", "image\na.jpg\nb.jpg\n")
    with pytest.raises(InputError, match="--images") as failure:
        read_collection(table)
    assert str(tmp_path / "a.jpg") in str(failure.value)
    collection = read_collection(table, ReadOptions(images=tmp_path / "elsewhere"))
    assert (len(collection), collection.problems) == (2, [])


def test_table_tags_are_added_to_the_photos_own(photo, write):
    photo("a.jpg")
    write("a.txt", "Sea, pier")
    collection = read_collection(write("t.csv", "image,tags\na.jpg,sea;dusk\n"))
    assert collection.photos[0].tags == ("Sea", "pier", "dusk")
    assert collection.tag_sources == {"table": 1, "text sidecar": 1}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("image,split\na.jpg,holdout\n", "line 2: 'holdout' in column 'split' is an unknown split"),
        ("image,tags\na.jpg,x\n,sea\n", "line 3: .* names no photo"),
        ("image,tags\n", "no rows"),
        ("bild,tags\na.jpg,x\n", "--image-column"),
        ('{"image": "a.jpg", "tags": [{"name": "x"}]}', "line 1: .* 'tags' holds nested"),
        ("image,tags\na.jpg," + ";".join(map(str, range(1001))), "1,001 tags"),
    ],
    ids=lambda value: value[:20],
)
def test_refusals_name_the_line_and_the_cause(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)
