import json
import os

import pytest

from metaclassify.collection import ReadOptions, own_keywords, read_collection
from metaclassify.errors import InputError


def tags_in(source, **options):
    return {p.name: p.tags for p in read_collection(source, ReadOptions(**options)).photos}


def test_descends_and_passes_over_clutter(photo, write, tmp_path):
    for name in ("b.JPG", "forest.png/a.png", "._b.jpg", "@eaDir/b.jpg", ".thumbnails/b.png"):
        photo(name)
    write("notes.pdf", "")
    assert list(tags_in(tmp_path)) == ["b.JPG", "forest.png/a.png"]


@pytest.mark.skipif(os.name == "nt", reason="links need privileges")
def test_links_are_followed_once_and_loops_end(photo, tmp_path):
    for name in ("library/trip/a.jpg", "disk/b.jpg", "outside.jpg"):
        photo(name)
    root = tmp_path / "library"
    links = {"alias": "trip", "trip/loop": "..", "self": "self", "more": "../disk", "up": ".."}
    for link, target in links.items():
        (root / link).symlink_to(target)
    assert list(tags_in(root)) == ["more/b.jpg", "trip/a.jpg"]


def test_one_photo_is_a_source(photo, write):
    write("a.jpg.txt", "pier\ndusk\n")
    assert tags_in(photo("a.jpg")) == {"a.jpg": ("pier", "dusk")}


def test_an_empty_or_absent_source_stops(tmp_path):
    with pytest.raises(InputError, match="no photos"):
        read_collection(tmp_path)
    with pytest.raises(InputError, match="no such file or folder"):
        read_collection(tmp_path / "absent")


def test_hugging_face_folders(photo, write, tmp_path, monkeypatch):
    for name in ("set/train/a.jpg", "set/train/extra.jpg", "set/validation/deep/b.jpg"):
        photo(name)
    write("set/train/metadata.csv", "file_name,tags,labels\n./a.jpg,sea,beach\n")
    write("set/validation/metadata.jsonl", '{"file_name": "deep/b.jpg", "label": 3}\n')
    monkeypatch.chdir(tmp_path)
    assert [(p.name, p.tags, p.labels, p.split, p.row) for p in read_collection("set").photos] == [
        ("train/a.jpg", ("sea",), ("beach",), "train", 0),
        ("validation/deep/b.jpg", (), ("3",), "val", 1),
        ("train/extra.jpg", (), None, None, 2),
    ]


def test_a_flickr_export(photo, write, tmp_path):
    for name in ("pier_22_11_o.jpg", "22_0123456789_o.jpg", "cut_33_o.jpg", "other_44_o.jpg"):
        photo(f"data-download-1/{name}")
    record = {
        "tags": [{"tag": "Pier", "user": "ann"}, {"tag": "1984"}],
        "albums": [{"id": "7", "title": "Brighton"}],
        "groups": [{"id": "8@N00", "name": "Seaside"}],
    }
    write("part1/photo_11.json", json.dumps(record))
    write("part1/photo_22.json", json.dumps({"tags": [{"tag": "untitled"}]}))
    broken = write("part1/photo_33.json", '{"tags": [')
    collection = read_collection(tmp_path)
    assert [p.tags for p in collection.photos] == [("untitled",), (), (), ("Pier", "1984")]
    assert collection.photos[3].metadata == {"albums": ("Brighton",), "groups": ("Seaside",)}
    assert collection.tag_sources == {"Flickr export": 2}
    assert [problem.file for problem in collection.problems] == [str(broken)]
    apart = tags_in(tmp_path / "part1", images=tmp_path / "data-download-1")
    assert apart["pier_22_11_o.jpg"] == ("Pier", "1984")


def test_keywords_are_read_again_only_where_something_changed(photo, write, tmp_path, monkeypatch):
    opened, stores = [], own_keywords.Stores

    def counting(path, siblings):
        opened.append(path.name)
        return stores(path, siblings)

    monkeypatch.setattr(own_keywords, "Stores", counting)
    photo("a.jpg")
    photo("b.jpg")
    assert tags_in(tmp_path) == tags_in(tmp_path) == {"a.jpg": (), "b.jpg": ()}
    for tag in ("sea", "harbour"):
        sidecar = write("a.txt", tag)
        assert tags_in(tmp_path)["a.jpg"] == (tag,)
    sidecar.unlink()
    assert tags_in(tmp_path)["a.jpg"] == ()
    assert opened == ["a.jpg", "b.jpg", "a.jpg", "a.jpg", "a.jpg"]


def test_a_disputed_sidecar_is_one_problem_on_every_run(photo, write, tmp_path):
    photo("a.jpg")
    photo("a.png")
    sidecar = write("a.xmp", "<x/>")
    for _ in range(2):
        assert [problem.file for problem in read_collection(tmp_path).problems] == [str(sidecar)]


def labels_in(source, **options):
    photos = read_collection(source, ReadOptions(**options)).photos
    return {photo.name: (photo.labels, photo.split) for photo in photos}


def test_a_folder_for_each_class(photo, tmp_path):
    for name in ("train/dog/1.jpg", "train/cat/more/2.jpg", "valid/dog/3.jpg", "test/4.jpg"):
        photo(name)
    assert labels_in(tmp_path) == {
        "test/4.jpg": (None, "test"),
        "train/cat/more/2.jpg": (("cat",), "train"),
        "train/dog/1.jpg": (("dog",), "train"),
        "valid/dog/3.jpg": (("dog",), "val"),
    }
    assert labels_in(tmp_path / "train")["dog/1.jpg"] == (("dog",), None)
    assert labels_in(tmp_path, folder_labels=False)["train/dog/1.jpg"] == (None, None)


@pytest.mark.parametrize(
    ("names", "source"),
    [
        (["Rome/1.jpg", "Paris/2.jpg"], ""),
        (["train/Japan/1.jpg", "train/Wales/2.jpg", "bus/3.jpg"], ""),
        (["train/Japan/1.jpg", "train/Wales/2.jpg", "bus/3.jpg"], "train"),
        (["train/2019/1.jpg", "train/2020-05 Wales/2.jpg"], ""),
        (["train/images/1.jpg", "train/masks/1.png"], ""),
    ],
)
def test_an_archives_folders_are_no_classes(photo, tmp_path, names, source):
    for name in names:
        photo(name)
    assert set(labels_in(tmp_path / source).values()) == {(None, None)}


def test_any_folders_are_classes_on_request(photo, tmp_path):
    photo("dog/1.jpg"), photo("2.jpg")
    expected = {"2.jpg": (None, None), "dog/1.jpg": (("dog",), None)}
    assert labels_in(tmp_path, folder_labels=True) == expected


def test_other_applications_packages_are_not_walked(photo, tmp_path):
    photo("a.jpg"), photo("Photos Library.photoslibrary/originals/b.jpg")
    assert list(tags_in(tmp_path)) == ["a.jpg"]
    with pytest.raises(InputError, match="export its photos"):
        read_collection(tmp_path / "Photos Library.photoslibrary")


def test_images_that_are_passed_over_are_counted_and_can_be_named(photo, write, tmp_path):
    photo("a.jpg"), photo("a.jpg_original", format="JPEG"), photo("scan", format="PNG")
    write("b.jxl", "?"), write("notes", "no image"), write("film.mov", "?")
    counts = read_collection(tmp_path).passed_over
    assert counts == {".jpg_original": 1, ".jxl": 1, "no extension": 1}
    assert list(tags_in(tmp_path / "scan")) == ["scan"]


@pytest.mark.parametrize(
    ("text", "tags"),
    [
        ("0 0.41 0.35 0.2 0.3\n1 .6 .6 1e-2 0.2 0.9\n", ()),
        ("Human face 10.5 20 30 40\n", ()),
        ("1984, 2019, 2020, 35, 007", ("1984", "2019", "2020", "35", "007")),
        ("1984\n0 1 2 3 4\n", ("1984", "0 1 2 3 4")),
    ],
)
def test_boxes_are_no_tags(photo, write, text, tags):
    write("a.txt", text)
    assert tags_in(photo("a.jpg")) == {"a.jpg": tags}
