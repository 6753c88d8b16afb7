import gzip

import numpy as np
import pytest
from gensim.models import FastText, KeyedVectors
from gensim.models.fasttext import save_facebook_model

from metaclassify.errors import InputError
from metaclassify.semantics.words import export, w2v
from metaclassify.semantics.words.files import read_vectors

WORDS = ["1984", "Café", "東京", "nan", "sea"]
VECTORS = np.random.default_rng(0).normal(size=(5, 6)).astype(np.float32)


@pytest.mark.parametrize("name", ["vectors", "vectors.gz", "vectors.bz2"])
@pytest.mark.parametrize(("binary", "header"), [(True, True), (False, True), (False, False)])
def test_what_gensim_writes_is_read(tmp_path, name, binary, header):
    model = KeyedVectors(6)
    model.add_vectors(WORDS, VECTORS)
    model.save_word2vec_format(str(tmp_path / name), binary=binary, write_header=header)
    words, vectors = read_vectors(tmp_path / name)
    assert words == WORDS
    np.testing.assert_array_equal(vectors, VECTORS)


def test_a_binary_file_with_line_ends_a_repeat_and_a_cut_character(tmp_path):
    rows = zip([b"a", b"a", b"caf\xc3"], VECTORS, strict=False)
    (tmp_path / "v").write_bytes(
        b"3 6\n" + b"".join(b"%s %s\n" % (w, v.tobytes()) for w, v in rows)
    )
    words, vectors = read_vectors(tmp_path / "v")
    assert words == ["a", "caf\N{REPLACEMENT CHARACTER}"]
    np.testing.assert_array_equal(vectors, VECTORS[[0, 2]])


def test_a_fasttext_model_is_read(tmp_path):
    model = FastText([WORDS], vector_size=6, min_count=1, bucket=50, epochs=1)
    save_facebook_model(model, str(tmp_path / "model.bin"))
    words, vectors = read_vectors(tmp_path / "model.bin")
    np.testing.assert_allclose(vectors, model.wv[words], atol=1e-6)
    assert sorted(words) == sorted(WORDS)


@pytest.mark.parametrize(
    "start", ["", "4 2\r\n", "\N{BYTE ORDER MARK}", "\N{BYTE ORDER MARK}4 2\n"]
)
def test_words_may_hold_spaces_and_numbers(tmp_path, start):
    text = start + "route 66 1 2\r\n. . . 3 4 \r\n\nnew york\t5\t6e0\n  7 8"
    (tmp_path / "v.txt").write_bytes(text.encode())
    vectors, _ = w2v(str(tmp_path / "v.txt")).lookup(["Route 66", ". . .", "new york", "route"])
    assert vectors.tolist() == [[1, 2], [3, 4], [5, 6], [0, 0]]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("v.txt", b"", "do not end in numbers"),
        ("v.txt", b"image,tags\na.jpg,sea\n", "do not end in numbers"),
        ("v.txt", b"0 2\n", "no vectors"),
        ("v.txt", b"3 2\na 1 2\nb 3 4\n", "after 2 of 3 words"),
        ("v.txt", b"a 1 2\nb 3\nc 5 6\n", "line 2"),
        ("v.txt", b"a 1 nan\n", "not finite"),
        ("v.bin", b"2 6\na " + bytes(30), "unexpected end"),
        ("v.xz", b"not packed, whatever its name", "not supported"),
        ("v.bin", b"\xba\x16\x4f\x2f\x0c\0\0\0", "unpack requires"),
        ("v.zip", b"PK\x03\x04", "unpacking"),
        ("v.gz", gzip.compress(b"a 1 2\n" * 99, mtime=0)[:-9], "ended before"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        read_vectors(tmp_path / name)


@pytest.mark.parametrize("name", ["out.txt", "out.txt.gz"])
def test_an_export_opens_in_gensim_and_comes_back_with_its_key(table, tmp_path, name):
    vectors = table(WORDS, VECTORS)
    export(vectors, tmp_path / name)
    np.testing.assert_array_equal(
        KeyedVectors.load_word2vec_format(tmp_path / name)[WORDS], VECTORS
    )
    assert w2v(str(tmp_path / name)).key == vectors.key
    first = (tmp_path / name).read_bytes()
    export(vectors, tmp_path / name)
    assert (tmp_path / name).read_bytes() == first
