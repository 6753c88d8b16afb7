import numpy as np
import pytest

from metaclassify.neighbours.photoset import dense_rows
from metaclassify.semantics.registry import SPACES
from metaclassify.semantics.space import SpaceSettings
from metaclassify.semantics.tagsets import TagSets

TRAINING = TagSets.of([("Dog", "sea"), ("dog", "cat"), ("ant", "zzz"), ()])


@pytest.fixture
def fit(tmp_path):
    (tmp_path / "words.txt").write_text("dog 1 0\ncat 0 2\nsea 4 4\nNew_York 8 8\n")
    words = str(tmp_path / "words.txt")
    return lambda name: SPACES[name].fit(name, TRAINING, SpaceSettings(3, "clip-b32", words, words))


def encode(space, *tags):
    return dense_rows(space.encode(TagSets.of(tags)), slice(None))


def test_id_keeps_the_commonest_tags_with_ties_by_spelling(fit):
    vectors = encode(fit("id"), ["DOG"], ["ant"], ["cat"], ["sea"], ["dog", "cat", "new"])
    assert vectors.sum(axis=1).tolist() == [1, 1, 1, 0, 2]
    assert fit("id").coverage(TRAINING) == pytest.approx(4 / 6)


@pytest.mark.parametrize("name", ["w2v", "wnet"])
def test_word_vectors_are_summed_and_unknown_tags_skipped(fit, name):
    assert encode(fit(name), ["dog", "cat", "zzz"], ["new york"]).tolist() == [[1, 2], [8, 8]]


def test_a_moved_space_keeps_its_own_tags_and_does_without_the_rest(fit, tmp_path, monkeypatch):
    state = fit("w2v").state()
    monkeypatch.setenv("METACLASSIFY_CACHE", str(tmp_path / "elsewhere"))
    moved = SPACES["w2v"].from_state(state)
    assert encode(moved, ["dog", "cat"], ["new york"]).tolist() == [[1, 2], [0, 0]]
    fit("w2v")
    assert encode(SPACES["w2v"].from_state(state), ["new york"]).tolist() == [[8, 8]]


@pytest.mark.parametrize("name", ["id", "text", "w2v"])
def test_order_case_and_company_change_nothing_and_no_tags_are_zero(fit, name):
    space = fit(name)
    alone = encode(space, ["cat", "dog", "sea"])
    among = encode(space, ["ant"], ["SEA", "Dog", "cat"], [])
    np.testing.assert_array_equal(alone[0], among[1])
    assert alone.any()
    assert not among[2].any()
