import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import f1_score, log_loss, roc_auc_score

from metaclassify.collection.photos import Context, Photo
from metaclassify.neighbours.context import ContextNeighbours
from metaclassify.neighbours.events import event_groups, groupings_of
from metaclassify.roc import stratified_auc

DAY = 86_400
EVENTS = np.repeat(np.arange(20), 30)
NOBODY = np.zeros(len(EVENTS), bool)
KINDS = {
    "time": lambda row, event: Context(time=event * 3 * DAY + row % 30 * 240),
    "place": lambda row, event: Context(position=(event, 179.9999 + row % 30 * 1e-5)),
    "folder": lambda row, event: Context(folder=f"2020/{event}"),
    "album": lambda row, event: Context(albums=("everything", f"album {event}")),
}


def photos_with(contexts):
    return [Photo(str(row), str(row), context=context) for row, context in enumerate(contexts)]


def neighbours_in(contexts, visible=NOBODY):
    features = np.random.default_rng(1).normal(size=(600, 16))
    features[:, 0] += 4 * visible
    return ContextNeighbours(photos_with(contexts), features)


def library(kind="time", visible=NOBODY):
    return neighbours_in([KINDS[kind](*member) for member in enumerate(EVENTS)], visible)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("kind", KINDS)
def test_an_events_keyword_reaches_its_other_photos_and_no_others(rng, kind):
    truth = EVENTS == 4
    is_yes, logits = truth & (np.arange(600) % 5 < 2), rng.normal(-1, 1, 600)
    effect = library(kind).effect(is_yes, NOBODY, logits)
    assert np.array_equal(logits + effect.shift > 0, truth)
    assert is_yes[list(effect.reason(123).rows)].all()
    assert effect.reason(0) is None


@pytest.mark.parametrize(
    ("kind", "row", "text"),
    [
        ("time", 132, "taken 4 minutes after these three"),
        ("time", 125, "taken within 8 minutes of these three"),
        ("place", 149, "taken within 30 m of these three"),
        ("folder", 149, "in the same folder as these three"),
    ],
)
def test_reasons(kind, row, text):
    is_yes = np.isin(np.arange(600), range(120, 132))
    assert library(kind).effect(is_yes, NOBODY, np.zeros(600)).reason(row).text == text


def test_a_subject_is_not_spread_over_the_event_in_which_it_was_keyworded(rng):
    is_dog = rng.random(600) < 0.3
    logits = rng.normal(4 * is_dog - 2, 1.5)
    is_yes = is_dog & (EVENTS == 4)
    assert not library(visible=is_dog).effect(is_yes, NOBODY, logits).shift.any()
    assert not library().effect(is_yes, NOBODY, logits, lambda: logits).shift.any()


def test_a_label_that_can_be_seen_is_still_found_outside_its_events(rng):
    is_beach = np.isin(EVENTS, [4, 9])
    is_yes, logits = (EVENTS == 4) & (rng.random(600) < 0.4), rng.normal(4 * is_beach - 2, 1)
    shift = library().effect(is_yes, NOBODY, logits, lambda: logits).shift
    assert (shift[EVENTS == 4] > 0).all()
    assert not shift[EVENTS != 4].any()


def test_a_few_noes_stop_an_events_keyword():
    is_yes, is_no = np.isin(np.arange(600), range(12)), np.isin(np.arange(600), [12, 13, 14])
    logits = np.full(600, -3.0)
    assert (logits + library().effect(is_yes, is_no, logits).shift < 0).all()


@pytest.mark.parametrize("has_noes", [False, True])
def test_labels_that_ignore_the_groups_are_left_alone(rng, has_noes):
    context, changed = library(), 0
    for _ in range(100):
        logits = rng.normal(rng.uniform(-5, 0), 1, 600)
        truth = rng.random(600) < expit(logits)
        changed += context.effect(truth, ~truth & has_noes, 0.5 * logits - 1).shift.any()
    assert changed <= 2


def test_complete_labels_teach_which_kind_to_believe(rng):
    contexts = [Context(event * DAY, folder=str(rng.integers(20))) for event in EVENTS]
    logits = rng.normal(-1, 1, 600)
    true_shift = rng.normal(0, 2, 20)[EVENTS]
    truth = rng.random(600) < expit(logits + true_shift)
    known = rng.random(600) < 0.6
    effect = neighbours_in(contexts).effect(truth & known, ~truth & known, logits)
    assert [grouping.kind for grouping, _ in effect.parts] == ["time"]
    before, after, best = (
        log_loss(truth[~known], expit(logits + shift)[~known])
        for shift in (0, effect.shift, true_shift)
    )
    assert before - after > 0.7 * (before - best)


def test_a_scanned_batch_loses_to_folders_and_loose_photos_fall_back_on_time(rng):
    contexts = [
        Context(0 if event in (3, 4) else event * DAY, folder="" if row % 10 == 9 else str(event))
        for row, event in enumerate(EVENTS)
    ]
    truth = np.isin(EVENTS, [4, 12])
    is_yes, logits = truth & (np.arange(600) % 5 < 2), np.full(600, -3.0)
    chosen = logits + neighbours_in(contexts).effect(is_yes, NOBODY, logits).shift > 0
    assert chosen[EVENTS == 12].all()
    assert f1_score(truth, chosen) > 0.95


def test_photos_without_context_or_all_in_one_group_have_no_neighbours():
    assert not neighbours_in([None] * 600)
    assert not groupings_of([Context(time=0, position=(1, 1), folder="a")] * 5)


def test_stratified_auc_against_scikit_learn(rng):
    is_yes, scores, groups = rng.random(90) < 0.4, rng.integers(0, 9, 90), rng.choice([0, 2, 5], 90)
    members = [groups == group for group in (0, 2, 5)]
    areas = [roc_auc_score(is_yes[rows], scores[rows]) for rows in members]
    pairs = [is_yes[rows].sum() * (~is_yes[rows]).sum() for rows in members]
    assert stratified_auc(is_yes, scores, groups)[0] == pytest.approx(
        np.average(areas, weights=pairs)
    )


def test_events_join_times_and_folders_but_not_heaps():
    contexts = [Context(0), Context(60, folder="trip"), Context(9 * DAY, folder="trip"), None]
    contexts += [Context(day * DAY, folder="heap") for day in range(20, 28)]
    events = event_groups(photos_with(contexts))
    assert len(set(events[:3])) == 1
    assert len(set(events)) == 10
