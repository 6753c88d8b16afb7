from dataclasses import dataclass

import numpy as np
import pytest
from toy import ToyBackbone, photoset

from metaclassify.collection.vocabulary import Vocabulary
from metaclassify.encoders.registry import MULTILINGUAL
from metaclassify.semantics.language import language_of_names, language_of_tags
from metaclassify.semantics.space import SpaceSettings
from metaclassify.semantics.tagsets import TagSets
from metaclassify.semantics.text import TextSpace, name_vectors, phrase_vector
from metaclassify.zero_shot import ZeroShot

RUSSIAN = ["красный", "собака", "пляж", "дерево", "небо", "город"]
ENGLISH = ["dog", "beach", "sunset", "family", "holiday", "street", "garden", "birthday"]
TRANSLATIONS = {"красный": "red", "синий": "blue", "Rot": "red"}


@dataclass(frozen=True, kw_only=True)
class Translator(ToyBackbone):
    """Like the real tower, it minds capitals, and all of its vectors are a little off."""

    @property
    def key(self):
        return "translator"

    def encode_texts(self, texts, dtype):
        words = [TRANSLATIONS.get(text.split()[-1], text) for text in texts]
        return super().encode_texts(words, dtype) + 0.1


@pytest.fixture(autouse=True)
def translator(cache, monkeypatch):
    monkeypatch.setitem(MULTILINGUAL, "clip-b32", Translator(name="translator"))


@pytest.mark.parametrize(
    ("names", "language"),
    [
        ("Hund, Katze, Strand", "de"),
        ("chien, plage, coucher de soleil", "fr"),
        ("pies, plaża, zachód słońca", "pl"),
        ("собака", "ru"),
        ("ねこ, 犬, dog", "ja"),
        ("un perro en la playa", "es"),
        ("pizza", "en"),
        ("dog, quokka, sconce", "en"),
        ("a café in Zürich", "en"),
        ("München, Köln, Zürich, beach, dog", "en"),
        ("chaffinch, goldcrest, nuthatch, dunnock", "en"),
        ("2019, 1º, \ud800, 🐕", "en"),
    ],
)
def test_the_language_of_names(published, names, language):
    assert language_of_names(names.split(", "), published["clip-b32"]) == language


def test_a_few_foreign_tags_are_not_a_language(published):
    encoder = published["clip-b32"]
    german = ["Geburtstag", "Sonnenuntergang", "Spaziergang", "Weihnachten", "Urlaub", "Blumen"]
    assert language_of_tags(TagSets.of([ENGLISH] * 10 + [german, RUSSIAN]), encoder) == "en"
    assert language_of_tags(TagSets.of([["München", "東京"]] * 100), encoder) == "en"
    assert language_of_tags(TagSets.of([[]]), encoder) == "en"
    assert language_of_tags(TagSets.of([german] * 10 + [ENGLISH]), encoder) == "de"


def test_what_cannot_be_read_is_said(caplog):
    assert language_of_names(["நாய்", "பூனை"], ToyBackbone()) == "en"
    assert language_of_names(RUSSIAN, ToyBackbone(name="english-only")) == "en"
    assert language_of_names([*ENGLISH * 3, "犬"], ToyBackbone()) == "en"
    tamil, russian, stray = caplog.messages
    assert "(ta)" in tamil
    assert "english-only" in russian
    assert "犬" in stray


def test_translations_get_the_english_vector_whatever_their_case():
    [red] = name_vectors(["red"], ToyBackbone())
    assert phrase_vector("Красный", ToyBackbone()) @ red > 0.9
    assert min(name_vectors(["rot", "ROT", "Rot"], ToyBackbone(), "de") @ red) > 0.9
    assert name_vectors(["синий", "red"], ToyBackbone(), "ru") @ red == pytest.approx(
        [0, 1], abs=0.2
    )


def test_a_text_space_keeps_its_language_and_an_old_one_is_english():
    space = TextSpace.fit("text", TagSets.of([RUSSIAN]), SpaceSettings(0, "clip-b32"))
    old = {key: value for key, value in space.state().items() if key != "language"}
    cosines = [
        np.dot(*TextSpace.from_state(state).word_vectors(["красный", "red"]))
        for state in (space.state(), old)
    ]
    assert cosines[0] > 0.9 > 0.6 > cosines[1]


def test_foreign_tags_speak_for_english_names():
    photos = photoset([[tag] for tag in RUSSIAN])
    logits = ZeroShot.of(Vocabulary.of(["red"]), None).adapted_to(photos).logits(photos)
    assert (logits[:, 0] > 0).tolist() == [True] + [False] * 5
