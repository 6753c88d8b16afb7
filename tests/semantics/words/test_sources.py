import gzip
import subprocess
import sys

import pytest
from gensim import downloader

from metaclassify.errors import InputError, MissingDependencyError
from metaclassify.semantics.words import sources, w2v, wnet


@pytest.fixture
def path(tmp_path):
    (tmp_path / "vectors.txt").write_text("sea 1 2\n")
    return tmp_path / "vectors.txt"


@pytest.fixture
def offline(tmp_path, monkeypatch):
    def refuse(*arguments, **options):
        raise ValueError("no network")

    monkeypatch.setattr(downloader, "BASE_DIR", str(tmp_path))
    monkeypatch.setattr(downloader, "load", refuse)


def test_a_file_is_read_once(path, monkeypatch):
    key = w2v(str(path)).key
    monkeypatch.delattr(sources, "read_vectors")
    assert wnet(str(path)).key == key


def test_an_edited_file_is_read_again(path):
    w2v(str(path))
    path.write_text("sea 10 20\n")
    assert w2v(str(path)).lookup(["sea"])[0].tolist() == [[10, 20]]


def test_deleted_vectors_are_made_again(path, cache):
    key = w2v(str(path)).key
    (cache / "words" / f"{key}.vectors.npy").unlink()
    assert w2v(str(path)).lookup(["sea"])[0].tolist() == [[1, 2]]


def test_stored_vectors_open_without_the_heavy_libraries(path):
    script = (
        "import sys; from metaclassify.semantics.words import stored;"
        f"vectors = stored({w2v(str(path)).key!r});"
        "print(vectors.width, {'gensim', 'nltk', 'keras'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "2 set()"


def test_a_downloader_name_is_fetched_through_gensim(offline, path, monkeypatch, capsys):
    def load(name, return_path):
        sys.stdout.write("[===] 100%")
        return str(path)

    monkeypatch.setattr(downloader, "load", load)
    assert w2v("glove-twitter-25").words() == ["sea"]
    assert capsys.readouterr().out == ""


def test_a_name_that_gensim_has_needs_no_network(offline, tmp_path):
    with pytest.raises(MissingDependencyError, match=r"put the file at .*glove-twitter-25\.gz"):
        w2v("glove-twitter-25")
    (tmp_path / "glove-twitter-25").mkdir()
    (tmp_path / "glove-twitter-25/glove-twitter-25.gz").write_bytes(gzip.compress(b"sun 1 2\n"))
    assert w2v("glove-twitter-25").words() == ["sun"]


@pytest.mark.parametrize("name", ["glove-mine.txt", "vectors"])
def test_a_missing_file_starts_no_download(offline, name):
    with pytest.raises(InputError, match=name):
        w2v(name)


def test_without_gensim_text_files_are_read_and_the_rest_says_how_to_get_it(path, monkeypatch):
    for name in [name for name in sys.modules if name.partition(".")[0] == "gensim"]:
        monkeypatch.setitem(sys.modules, name, None)
    assert w2v(str(path)).words() == ["sea"]
    with pytest.raises(MissingDependencyError, match="bin/install-gensim"):
        w2v(None, [["sea", "pier"], ["sea", "pier"]])
