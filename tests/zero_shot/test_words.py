import pytest

from metaclassify.collection.vocabulary import read_vocabulary
from metaclassify.errors import SettingsError
from metaclassify.semantics.subjects import everyday_subjects
from metaclassify.zero_shot import general_vocabulary, without_terms


def test_specific_words_stand_beneath_broad_ones():
    meanings = general_vocabulary().meanings()
    assert meanings["tulip"] == ("plant", "flower", "tulip")
    assert meanings["seagull"] == ("animal", "bird", "gull")
    assert {"people", "sky", "water", "food", "building"} <= set(meanings)


def test_nobodys_age_or_sex_is_suggested():
    guesses = {"man", "woman", "boy", "girl", "baby", "child", "teenager", "elderly person"}
    assert not guesses & general_vocabulary().words()


def test_a_broad_word_implies_none_of_its_narrower_words():
    pairs = set(everyday_subjects().implications)
    assert not pairs & {(broad, narrow) for narrow, broad in pairs}


def test_the_printed_vocabulary_reads_back_as_the_built_in_one(run, tmp_path):
    (tmp_path / "words.txt").write_text(run("vocabulary").stdout)
    assert read_vocabulary(tmp_path / "words.txt") == general_vocabulary()


@pytest.mark.parametrize(
    ("word", "gone"),
    [
        ("Gift", {"gift"}),
        ("couch", {"sofa"}),
        ("toy", {"toy", "doll", "teddy bear"}),
        ("boats", {"boat", "sailing boat", "ship"}),
    ],
)
def test_an_excluded_word_takes_its_narrower_words_along(word, gone):
    everything = general_vocabulary()
    assert set(everything.names) - set(without_terms(everything, [word, " "]).names) == gone


def test_a_heading_can_be_excluded():
    names = without_terms(general_vocabulary(), ["food and drink"]).names
    assert "dog" in names
    assert not {"food", "cake", "beer"} & set(names)


def test_a_misspelt_exclusion_and_excluding_everything_are_refused():
    with pytest.raises(SettingsError, match=r"'girafe'.*did you mean 'giraffe'"):
        without_terms(general_vocabulary(), ["girafe"])
    with pytest.raises(SettingsError, match="every label"):
        without_terms(general_vocabulary(), general_vocabulary().names)
