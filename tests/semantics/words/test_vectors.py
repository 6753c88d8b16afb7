import numpy as np
import pytest

from metaclassify.semantics.words import stored

WORDS = ["NASA", "nasa", "Nasa", "Paris", "New_York", "Big_apple", "ice cream", "café", "nasa"]


@pytest.mark.parametrize(
    ("tag", "word"),
    [
        ("NASA", "NASA"),
        ("Nasa", "Nasa"),
        ("NaSa", "nasa"),
        ("PARIS", "Paris"),
        ("new york", "New_York"),
        ("big  apple", "Big_apple"),
        ("Ice_Cream", "ice cream"),
        ("cafe\N{COMBINING ACUTE ACCENT}", "café"),
    ],
)
def test_a_tag_is_tried_as_spelled_then_folded_then_capitalised(table, tag, word):
    vectors, known = table(WORDS).lookup([tag])
    assert vectors.tolist() == [[WORDS.index(word) + 1]]
    assert known.all()


def test_unknown_tags_are_zero(table):
    vectors, known = table(WORDS).lookup(["東京", "paris", "", "caf\udce9"])
    assert vectors.dtype == np.float32
    assert vectors.ravel().tolist() == [0, 4, 0, 0]
    assert known.tolist() == [False, True, False, False]
    assert table(WORDS).lookup([])[0].shape == (0, 1)


def test_lookup_agrees_with_a_dictionary(table):
    random = np.random.default_rng(0)
    words, tags = ([f"w{n}" for n in random.integers(900, size=500)] for _ in range(2))
    vectors = table(words)
    expected = [words.index(tag) + 1 if tag in words else 0 for tag in tags]
    assert vectors.lookup(tags)[0].ravel().tolist() == expected
    assert vectors.knows(tags).tolist() == [tag in words for tag in tags]
    assert vectors.words() == list(dict.fromkeys(words))


def test_the_key_follows_the_contents(table):
    keys = [
        table(["a", "b"]).key,
        table(["a", "c"]).key,
        table(["a", "b"], [[1], [3]]).key,
        table(["a", "b"], [[1], [2]]).key,
    ]
    assert len(set(keys)) == 3
    assert keys[0] == keys[3]


def test_missing_or_damaged_vectors_are_not_stored(table, cache):
    key = table(WORDS).key
    assert stored("0" * 32) is None
    assert stored(f"../words/{key}") is None
    path = cache / "words" / f"{key}.vectors.npy"
    path.write_bytes(path.read_bytes()[:-4])
    assert stored(key) is None
