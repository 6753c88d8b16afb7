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
