import numpy as np
import pytest

from metaclassify.collection import read_collection
from metaclassify.errors import InputError


def test_photos_and_folders_are_named_from_their_common_folder(photo, write, tmp_path, monkeypatch):
    for name in ("all/2019/a.jpg", "all/2020/a.jpg", "all/2020/b.jpg", "all/c.jpg"):
        photo(name)
    write("all/2019/a.txt", "pier")
    monkeypatch.chdir(tmp_path / "all/2019")
    collection = read_collection(["a.jpg", "../c.jpg", tmp_path / "all/2020", "../2020/b.jpg"])
    assert collection.source == tmp_path / "all"
    assert [(p.name, p.tags, p.row) for p in collection.photos] == [
        ("2019/a.jpg", ("pier",), 0),
        ("c.jpg", (), 1),
        ("2020/a.jpg", (), 2),
        ("2020/b.jpg", (), 3),
    ]


def test_a_list_of_one_is_that_source_and_an_empty_list_is_none(photo):
    folder = photo("trip/a.jpg").parent
    assert read_collection((folder,)) == read_collection(folder)
    with pytest.raises(InputError, match="empty"):
        read_collection([])


def test_a_label_that_a_table_never_mentions_is_unknown_for_its_photos(photo, write):
    for name in "abcd":
        photo(f"{name}.jpg")
    pets = write("pets.csv", "image,labels\na.jpg,dog\nb.jpg,cat\nc.jpg,\n")
    views = write("views.csv", "image,labels\nb.jpg,sea\nd.jpg,Dog\n")
    assert [(p.name, p.labels, p.absent) for p in read_collection([pets, views]).photos] == [
        ("a.jpg", ("dog",), ("cat",)),
        ("b.jpg", ("cat", "sea"), ("dog",)),
        ("c.jpg", (), ("dog", "cat")),
        ("d.jpg", ("dog",), ("sea",)),
    ]


def test_tables_that_are_named_after_splits(photo, write):
    photo("a.jpg"), photo("b.jpg")
    train = write("train.csv", "image,labels\na.jpg,dog\n")
    test = write("test.csv", "image,labels\nb.jpg,dog\n")
    photos = read_collection([train, test]).photos
    assert [(p.split, p.absent) for p in photos] == [("train", None), ("test", None)]
    with pytest.raises(InputError, match=r"a\.jpg: is listed in train and val"):
        read_collection([train, write("val.csv", "image,labels\na.jpg,dog\n")])


def test_a_shells_star_brings_sidecars_and_videos_along(photo, write, tmp_path):
    photo("a.jpg"), write("a.jpg.txt", "pier"), write("film.mp4", "?")
    photos = read_collection(sorted(tmp_path.iterdir())).photos
    assert [(p.name, p.tags) for p in photos] == [("a.jpg", ("pier",))]


def test_photos_in_memory_keep_their_order_among_files(photo):
    file, pixels = photo("a.png"), np.zeros((8, 8, 3), np.uint8)
    photos = read_collection([file.read_bytes(), file, pixels, pixels]).photos
    assert [photo.name for photo in photos] == ["photo 1", "a.png", "photo 3", "photo 4"]
    assert photos[0].path.content == file.read_bytes()
    assert [len(read_collection(x)) for x in (pixels, np.stack([pixels] * 2))] == [1, 2]
    with pytest.raises(InputError, match="is not a photo"):
        read_collection([file, 3])
