import os
import shutil

import nltk.data
import pytest

from metaclassify.errors import InputError, MissingDependencyError
from metaclassify.semantics.words import wnet
from metaclassify.semantics.words.wordnet import read_database, word_graph

DATABASE = {
    "noun": "  1 A licence line\n"
    "00000001 05 n 02 Dog 0 hound 0 002 @ 00000002 n 0000 + 00000001 v 0101 | barks | bites\n"
    "00000002 05 n 01 pet_animal 0 001 ~ 00000001 n 0000 | kept\n",
    "verb": "00000001 38 v 02 chase 0 tail 0 000 01 + 08 00 | follow\n",
    "adj": "00000001 00 a 01 big(a) 0 001 & 00000002 s 0000 | large\n"
    "00000002 00 s 01 huge 0 000 | very large\n",
    "adv": "00000001 02 r 01 alone 0 000 | with no relations\n",
}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(nltk.data, "path", [str(tmp_path)])
    folder = tmp_path / "corpora" / "wordnet"
    folder.mkdir(parents=True)
    for part, text in DATABASE.items():
        (folder / f"data.{part}").write_text(text)
    return folder


@pytest.mark.parametrize("zipped", [False, True])
def test_the_graph_links_synonyms_and_relations(folder, zipped):
    if zipped:
        shutil.make_archive(str(folder), "zip", folder.parent, "wordnet")
        shutil.rmtree(folder)
    words, links = word_graph(read_database())
    pairs = [
        "big huge",
        "chase dog",
        "chase tail",
        "dog hound",
        "dog pet_animal",
        "hound pet_animal",
    ]
    expected = {tuple(pair.split()[::way]) for pair in pairs for way in (1, -1)}
    assert {(words[a], words[b]) for a, b in zip(*links.nonzero(), strict=True)} == expected
    assert links.sum() == len(expected)


def test_related_words_get_nearer_vectors(folder):
    (dog, pet, huge, _), known = wnet(None).lookup(["DOG", "pet animal", "huge", "alone"])
    assert known.all()
    assert dog @ pet > dog @ huge + 0.3


def test_a_missing_wordnet_says_how_to_get_it(folder):
    shutil.rmtree(folder)
    with pytest.raises(MissingDependencyError, match=r"nltk\.downloader"):
        wnet(None)


def test_a_damaged_wordnet_is_refused(folder):
    (folder / "data.noun").write_text(DATABASE["noun"][:70])
    with pytest.raises(InputError, match="damaged"):
        wnet(None)


@pytest.mark.filterwarnings("ignore:NLTK will not read")
@pytest.mark.skipif(os.name == "nt", reason="needs POSIX permissions")
def test_a_wordnet_that_nltk_distrusts_is_not_called_missing(folder):
    for path in (folder, folder.parent, folder.parents[1], *folder.iterdir()):
        path.chmod(0o777)
    with pytest.raises(InputError, match="chmod"):
        read_database()


def test_a_cut_off_archive_says_what_to_do(folder):
    shutil.rmtree(folder)
    folder.with_suffix(".zip").write_bytes(b"PK\x03\x04 half")
    with pytest.raises(InputError, match="copy it anew"):
        read_database()
