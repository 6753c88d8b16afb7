from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from metaclassify.collection import Collection, Photo
from metaclassify.collection.vocabulary import Term, Vocabulary, label_by_keywords, read_vocabulary
from metaclassify.errors import InputError

LIGHTROOM = (
    "[Nature]\r\n\tAnimal\r\n\t\t{Beast}\r\n\t\tDog\r\n\t\t\t{Puppy}\r\n\tSea\r\nSmith, John"
)


def test_lightrooms_list(write):
    vocabulary = read_vocabulary(write("v.txt", LIGHTROOM))
    assert vocabulary.terms == (
        Term("Animal", ("Nature",), ("Beast",)),
        Term("Dog", ("Nature", "Animal"), ("Puppy",)),
        Term("Sea", ("Nature",)),
        Term("Smith, John"),
    )
    assert vocabulary.words() == {"nature", "animal", "beast", "dog", "puppy", "sea", "smith, john"}


def test_a_typed_list(write):
    text = "beach \n\n dog\nBeach\nPlaces | Paris\n"
    assert read_vocabulary(write("v.txt", text)).terms == (
        Term("beach"),
        Term("dog"),
        Term("Paris", ("Places",)),
    )
    assert Vocabulary.of(["a", "A", " b", ""]).names == ["a", "b"]
    assert Vocabulary.of("beach").names == ["beach"]


def test_a_term_in_two_branches_implies_neither(write):
    text = "fruit\n\torange\ncolour\n\torange\n"
    assert read_vocabulary(write("v.txt", text)).meanings()["orange"] == ("orange",)


@settings(max_examples=50, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(st.integers(0, 4), min_size=1, max_size=12), st.sampled_from(["\t", "  "]))
def test_any_tree_is_read_back(write, depths, indent):
    path, terms, text = [], [], ""
    for number, depth in enumerate(depths):
        path = [*path[:depth], f"é {number}"]
        terms.append(Term(path[-1], tuple(path[:-1]), (f"s{number}",)))
        text += f"{indent * (len(path) - 1)}{path[-1]}\n{indent * len(path)}{{s{number}}}\n"
    assert read_vocabulary(write("v.txt", text)).terms == tuple(terms)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[Heading]\n", "no terms"),
        ("{puppy}\ndog\n", "line 1: a synonym of nothing"),
        ("beach,dog,wedding\n", "line 1: several terms"),
        ("a\nbeach\t12\n", "line 2: several terms"),
        ("|".join("x" * 33), "more than 32 levels"),
    ],
)
def test_refusals(write, text, cause):
    with pytest.raises(InputError, match=cause):
        read_vocabulary(write("v.txt", text))


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [("Animal", "Dog"), (), None, None]),
        ({"only_with_term": True}, [("Animal", "Dog"), None, None, None]),
        ({"include_added": True}, [("Animal", "Dog"), (), None, ("Sea",)]),
    ],
)
def test_terms_among_the_keywords_become_labels(write, options, expected):
    photos = [
        Photo("a", "a", tags=("PUPPY", "dog", "park")),
        Photo("b", "b", tags=("park", "nature")),
        Photo("c", "c"),
        Photo("d", "d", added=("sea",)),
    ]
    vocabulary = read_vocabulary(write("v.txt", LIGHTROOM))
    labelled = label_by_keywords(Collection(Path(), photos), vocabulary, **options).photos
    assert [photo.labels for photo in labelled] == expected
    assert [photo.tags for photo in labelled] == [photo.tags for photo in photos]
