"""The scorer in a world where every word has a known direction."""

import zlib
from dataclasses import dataclass, replace

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.metrics import average_precision_score
from sklearn.preprocessing import normalize, scale
from toy import photoset

from metaclassify.collection.vocabulary import Term, Vocabulary
from metaclassify.encoders import BACKBONES, Backbone
from metaclassify.zero_shot import ZeroShot
from metaclassify.zero_shot.smoothing import Smoother

WIDTH = 256
# A word's vector is the sum of its parts', so these are near each other.
PARTS = {
    "milan": "milan town",
    "vienna": "vienna town",
    "blooms": "flower flower flower blooms",
    "quokkas": "quokka quokka quokka quokkas",
}


def direction(word):
    seeds = [zlib.crc32(part.encode()) for part in PARTS.get(word, word).split()]
    return normalize([sum(np.random.default_rng(seed).normal(size=WIDTH) for seed in seeds)])[0]


@dataclass(frozen=True, kw_only=True)
class Words(Backbone):
    name: str = "clip-b32"
    width: int = WIDTH
    text_width: int = WIDTH

    def encode_texts(self, texts, dtype):
        words = [text.rstrip(".").split(" of ")[-1].split("shows ")[-1] for text in texts]
        known = [direction(x.removeprefix("a ")) * (0.2 if "unheard" in x else 1) for x in words]
        return np.array(known) + direction("caption")


@pytest.fixture(autouse=True)
def words(cache, lasting_cache, monkeypatch):
    monkeypatch.setenv("METACLASSIFY_CACHE", str(lasting_cache / "words"))
    monkeypatch.setitem(BACKBONES, "clip-b32", Words())


def scorer(*terms):
    terms = [Term(term) if isinstance(term, str) else term for term in terms]
    return ZeroShot.of(Vocabulary(tuple(terms)), Words())


def photos(*contents, tags=None):
    """Each photo is noise, plus its words at their strengths in standard deviations."""
    random = np.random.default_rng(0)
    signal = np.array(
        [sum((x * direction(w) for w, x in c.items()), np.zeros(WIDTH)) for c in contents]
    )
    described = photoset(tags or [()] * len(signal), signal + random.normal(size=signal.shape))
    patches = signal @ random.normal(size=(WIDTH, 16)) + random.normal(size=(len(signal), 16))
    return replace(described, blocks={"patch_mean": patches.astype(np.float16)})


def test_a_single_name_is_chosen_only_where_it_stands_out():
    logits = scorer("quokka").logits(photos({"quokka": 8}, {"dog": 8}, {}))
    assert (logits[:, 0] > 0).tolist() == [True, False, False]


def test_unsure_narrower_words_add_up_to_a_sure_broad_one():
    kinds = ["quokka", "numbat", "bilby", "potoroo", "dunnart", "bettong"]
    some = photos(*[dict.fromkeys(kinds, 3.0) | {"marsupial": 2.0}] * 200)
    nested = scorer("marsupial", *(Term(kind, ("marsupial",)) for kind in kinds))
    logits = np.median(nested.logits(some), axis=0)
    assert logits[0] > 0 > logits[1:].max()
    assert np.median(scorer("marsupial", *kinds).logits(some)[:, 0]) < -1


@pytest.mark.parametrize("name", ["flower", "Flowers", "blooms"])
def test_a_flat_list_borrows_the_built_in_narrower_words(name):
    logits = scorer(name).logits(photos({"tulip": 8}, {"pizza": 8}))
    assert logits[0, 0] > 0 > logits[1, 0]


def test_of_two_rivals_the_weaker_gives_way():
    photo = photos({"milan": 10})
    assert scorer("vienna").logits(photo)[0, 0] > 0
    milan, vienna = scorer("milan", "vienna").logits(photo)[0]
    assert milan > 0 > vienna


def test_a_name_that_the_tower_does_not_know_is_reported_and_never_chosen(caplog):
    some = photos(*[{"caption": 20}] * 100)
    assert scorer("unheard", "quokka").adapted_to(some).logits(some).max() < 0
    [warning] = caplog.messages
    assert "unheard" in warning
    assert "quokka" not in warning


def test_a_synonym_stands_in_for_an_unknown_name(caplog):
    some = photos({"quokka": 8}, {})
    logits = scorer(Term("unheard", synonyms=("quokka",))).logits(some)
    np.testing.assert_allclose(logits, scorer("quokka").logits(some), atol=0.05)
    assert not caplog.messages


def test_without_pixels_only_a_telling_tag_speaks():
    some = photos(*[{"quokka": 8}] * 3, tags=[["quokkas", "x1"], ["x1", "x2"], []])
    for backbone in (None, Backbone(name="no-text", width=WIDTH)):
        blind = ZeroShot.of(Vocabulary.of(["quokka"]), backbone).adapted_to(some)
        telling, other, untagged = blind.logits(some)[:, 0]
        assert telling > 0
        assert max(other, untagged) < -3


def test_a_source_sharpens_the_ranking():
    truth = np.arange(600) % 3 == 0
    some, plain = photos(*({"quokka": 1.5 * x} for x in truth)), scorer("quokka")
    before, after = (
        average_precision_score(truth, x.logits(some)[:, 0])
        for x in (plain, plain.adapted_to(some))
    )
    assert after > before + 0.05


def test_a_source_neither_invents_a_label_nor_drops_one():
    some = photos(*[{"quokka": 6}] * 300)
    shares = (scorer("quokka", "numbat").adapted_to(some).logits(some) > 0).mean(axis=0)
    assert shares[0] > 0.97
    assert shares[1] < 0.01


def test_a_saved_scorer_gives_each_photo_the_same_logits_alone_and_among_others():
    tags = [[f"x{n % 7}", "quokkas"][: n % 3] for n in range(60)]
    some = photos(*({"quokka": n % 5} for n in range(60)), tags=tags)
    fitted = scorer("quokka", "milan", "vienna").adapted_to(some)
    restored = ZeroShot.from_state(fitted.state())
    alone = [restored.logits(some.take(np.array([row])))[0] for row in range(6)]
    np.testing.assert_allclose(alone, fitted.logits(some)[:6], atol=1e-4)


def test_the_smoother_is_ridge_regression():
    random = np.random.default_rng(0)
    patches, scores = random.normal(3, 2, (200, 12)), random.normal(size=(200, 3))
    inputs = normalize(scale(patches))
    expected = (
        Ridge(6, fit_intercept=False).fit(inputs, scale(scores, with_std=False)).predict(inputs)
    )
    np.testing.assert_allclose(
        Smoother.fit(patches, scores).deviations(patches), expected, atol=1e-3
    )
