import shutil

import pytest
from PIL import Image

from metaclassify.errors import OutputError, some_of
from metaclassify.storage import Output, outputs

RESULTS = "image,id,tags,labels,new,hierarchy,score:dog\na.jpg,12ab,,dog,dog,,0.9\n"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "results.csv"


def contents(folder):
    return {file.name: file.read_text() for file in folder.iterdir()}


@pytest.mark.parametrize("lost", ["cache", "attribute"])
def test_either_record_tells_an_unedited_output_from_an_edited_one(path, cache, monkeypatch, lost):
    if lost == "attribute":
        monkeypatch.setattr(outputs, "get_attribute", lambda *_: None)
    for text in ("first", "second"):
        Output(path, "results").write(text)
        if lost == "cache":
            if not outputs.get_attribute(path, "user.metaclassify.output"):
                pytest.skip("needs extended attributes")
            shutil.rmtree(cache)
    path.write_text("second, edited")
    with pytest.raises(OutputError, match=r"has been changed.*--force"):
        Output(path, "results")
    Output(path, "results", force=True).write("third")
    assert contents(path.parent) == {"results.csv": "third"}


def test_another_kind_of_output_and_a_foreign_file_are_refused(path):
    Output(path, "scan").write("lines")
    (notes := path.with_name("notes.csv")).write_text("image,labels\n")
    for taken in (path, notes):
        with pytest.raises(OutputError, match="not this command's output"):
            Output(taken, "results")


def test_an_empty_file_is_taken(path):
    path.touch()
    Output(path, "results").write("new")
    assert contents(path.parent) == {"results.csv": "new"}


def test_results_without_a_record_are_kept_beside_the_new_ones(path):
    path.write_bytes(RESULTS.encode())
    Output(path, "results").write("new")
    assert contents(path.parent) == {"results.csv": "new", "results.old-1.csv": RESULTS}


def test_a_form_that_others_write_too_is_replaced_only_by_the_same_content(path):
    path.write_bytes(b"1 1\ndog 0.5\n")
    with pytest.raises(OutputError, match="--force"):
        Output(path, "vectors").write("1 1\ncat 0.5\n")
    Output(path, "vectors").write("1 1\ndog 0.5\n")
    assert path.read_text() == "1 1\ndog 0.5\n"


def test_a_file_that_appears_during_the_work_stays_and_so_does_the_work(path):
    output = Output(path, "results")
    path.write_text("mine")
    with pytest.raises(OutputError, match=r"results\.new-1\.csv"):
        output.write("new")
    assert contents(path.parent) == {"results.csv": "mine", "results.new-1.csv": "new"}


@pytest.mark.parametrize(
    "name",
    ["a.JPG", "a.nef", "a.jpg.xmp", "no ending", ".metaclassify-added.json", "A.photoslibrary/x"],
)
def test_force_spares_photos_sidecars_and_packages(tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    Image.new("RGB", (8, 8)).save(tmp_path / name, "JPEG")
    (tmp_path / "link.html").symlink_to(tmp_path / name)
    for path in (name, "link.html"):
        with pytest.raises(OutputError, match=r"is a photo|another application"):
            Output(tmp_path / path, "report", force=True)


def test_a_long_list_is_cut():
    assert some_of("abc", shown=2) == "a, b, c"
    assert some_of(range(2002), shown=2) == "0, 1 and 2,000 more"
