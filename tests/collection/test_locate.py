import os

import pytest

from metaclassify.collection import ReadOptions, read_collection
from metaclassify.errors import InputError


@pytest.fixture
def find(write, tmp_path):
    """Each name's file under ``P``, or ``None`` if it is missing."""

    def files(*names):
        table = write("t.csv", "\n".join(["image", *names]))
        photos = read_collection(table, ReadOptions(images=tmp_path / "P")).photos
        assert [photo.name for photo in photos] == list(names)
        paths = [photo.path for photo in photos]
        return [os.path.relpath(x, tmp_path / "P") if os.path.exists(x) else None for x in paths]

    return files


@pytest.mark.parametrize(
    "name",
    [
        "C:\\Users\\ann\\pics\\trip\\my café.jpg",
        "\\\\nas\\pics\\TRIP\\My Café.JPG",
        "/Volumes/Card/trip/my café.jpg",
        "https://example.org/trip/my%20caf%C3%A9.jpg?size=a/b#top",
        "s3://bucket/trip/my café.jpg",
        "/data/local-files/?d=trip%2Fmy%20caf%C3%A9.jpg",
        "pics/trip/my café.jpg",
    ],
)
def test_the_longest_end_of_a_path_counts(photo, find, name):
    photo("P/trip/my café.jpg"), photo("P/my café.jpg")
    assert find(name) == ["trip/my café.jpg"]


def test_label_studios_uploads(photo, find):
    photo("P/a.jpg"), photo("P/0123abcd-b.jpg")
    names = ["/data/upload/1/57c82ae6-a.jpg", "/data/upload/1/0123abcd-b.jpg"]
    assert find(*names) == ["a.jpg", "0123abcd-b.jpg"]


def test_photos_that_were_sorted_into_folders(photo, find):
    for name in ("dog/a.jpg", "dog/b.jpg", "cat/b.jpg"):
        photo(f"P/{name}")
    assert find("a.jpg", "b.jpg") == ["dog/a.jpg", None]


@pytest.mark.parametrize("start", ["", "C:/pics/"])
def test_a_missing_photo_is_not_taken_for_its_namesake(photo, find, start):
    photo("P/2019/a.jpg"), photo("P/b.jpg")
    assert find(f"{start}2019/a.jpg", f"{start}2020/b.jpg") == ["2019/a.jpg", None]


def test_two_paths_that_end_in_one_file_get_neither(photo, find, caplog):
    photo("P/a.jpg"), photo("P/b.jpg")
    assert find("C:/2019/a.jpg", "C:/2020/a.jpg", "C:/2020/b.jpg") == [None, None, "b.jpg"]
    assert "may both be" in caplog.text


def test_the_advice_does_not_ask_for_what_was_given(photo, find):
    photo("P/a.jpg")
    with pytest.raises(InputError, match=r"not fetched.*check that .*P is their folder$"):
        find("https://example.org/b.jpg")


def test_a_photo_that_was_deleted_on_this_machine_stays_missing(photo, find, tmp_path):
    photo("P/2019/a.jpg"), photo("P/b.jpg")
    names = [str(tmp_path / name) for name in ("P/2019/a.jpg", "P/2020/b.jpg")]
    assert find(*names) == ["2019/a.jpg", None]
