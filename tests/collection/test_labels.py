import pytest

from metaclassify.collection import Photo
from metaclassify.collection.labels import LabelRule, truth_of
from metaclassify.collection.vocabulary import Term, Vocabulary

TERMS = Vocabulary((Term("animal"), Term("dog", ("animal",), ("puppy",)), Term("sea")))
KEYWORDS = LabelRule(from_keywords=True)


def spelled(values):
    return "".join("ny?"[value] for value in values[0])


@pytest.mark.parametrize(
    ("photo", "rule", "expected", "closed"),
    [
        ({}, LabelRule(), "???", "???"),
        ({"labels": ()}, LabelRule(), "nnn", "nnn"),
        ({"labels": ()}, LabelRule(empty_is_unknown=True), "???", "???"),
        ({"labels": ("SEA",), "tags": ("dog",)}, LabelRule(), "nny", "nny"),
        ({"labels": ("sea",), "absent": ("dog",)}, LabelRule(), "?ny", "?ny"),
        ({"labels": ("sea",), "split": "unlabelled"}, LabelRule(), "???", "???"),
        ({}, KEYWORDS, "???", "???"),
        ({"tags": ("Puppy",)}, KEYWORDS, "yy?", "yyn"),
        ({"tags": ("canon",)}, KEYWORDS, "???", "nnn"),
        ({"tags": ("canon",), "added": ("sea",)}, KEYWORDS, "???", "nn?"),
        ({"added": ("sea",)}, LabelRule(True, train_on_added=True), "??y", "nny"),
        ({"deleted": ("dog",)}, KEYWORDS, "?n?", "?n?"),
        ({"tags": ("canon",)}, LabelRule(True, only_with_term=True), "???", "???"),
        ({"tags": ("sea",)}, LabelRule(True, only_with_term=True), "nny", "nny"),
    ],
)
def test_hand_worked_cases(photo, rule, expected, closed):
    truth = truth_of([Photo("a", "a", **photo)], TERMS, rule)
    assert (spelled(truth.values), spelled(truth.closed_world())) == (expected, closed)


@pytest.mark.parametrize(
    ("answers", "expected"),
    [
        ({"puppy": True}, "yyy"),
        ({"Animal": False}, "nny"),
        ({"dog": False, "sea": False}, "?nn"),
        ({"dog": True, "animal": False}, "nyy"),
    ],
)
def test_an_answer_is_final_and_follows_the_hierarchy(answers, expected):
    truth = truth_of([Photo("a", "a", tags=("sea",))], TERMS, KEYWORDS, [answers])
    assert spelled(truth.values) == expected


def test_a_labels_column_says_nothing_against_a_term_that_it_never_uses():
    photos = [Photo("a", "a", labels=()), Photo("b", "b", labels=("dog",))]
    assert spelled(truth_of(photos, TERMS, KEYWORDS).values) == "nn?"
