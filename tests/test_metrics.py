import json
from functools import partial

import numpy as np
import pytest
from sklearn.calibration import calibration_curve
from sklearn.metrics import average_precision_score, precision_score, recall_score

from metaclassify import metrics
from metaclassify.collection.labels import NO, UNKNOWN, YES
from metaclassify.errors import InputError


def random_case(seed, photos=40, labels=7):
    """Even seeds give many ties."""
    random = np.random.default_rng(seed)
    truth = random.random((photos, labels)) < 0.3
    scores = truth + random.normal(size=truth.shape)
    return truth, scores if seed % 2 else scores.round()


def with_unknowns(truth):
    return np.where(np.random.default_rng(9).random(truth.shape) < 0.4, UNKNOWN, truth)


def reference_mean(score, truth, given, needs_a_no=True):
    """scikit-learn's score of each column's known pairs, over the columns that can be scored."""
    return 100 * np.mean(
        [
            score(column[column != UNKNOWN] == YES, values[column != UNKNOWN])
            for column, values in zip(truth.T, given.T, strict=True)
            if YES in column and not (needs_a_no and UNKNOWN in column and NO not in column)
        ]
    )


reference_map = partial(reference_mean, average_precision_score)


@pytest.mark.parametrize("seed", range(6))
def test_mean_average_precisions_agree_with_scikit_learn(seed, monkeypatch):
    monkeypatch.setattr(metrics, "_BLOCK_CELLS", 100)
    truth, scores = random_case(seed, photos=31 + seed)
    truth[:, 2] = False
    assert metrics.map_label(truth, scores) == pytest.approx(reference_map(truth, scores))
    assert metrics.map_image(truth, scores) == pytest.approx(reference_map(truth.T, scores.T))


@pytest.mark.parametrize("seed", range(2))
def test_with_unknowns_all_agrees_with_scikit_learn_on_the_known_pairs(seed):
    truth, scores = random_case(seed, photos=25)
    truth, chosen = with_unknowns(truth), scores > 0.4
    precision, known = partial(precision_score, zero_division=0), truth != UNKNOWN
    expected = {
        "precision_overall": 100 * precision(truth[known], chosen[known]),
        "recall_overall": 100 * recall_score(truth[known], chosen[known]),
    }
    for kind, turn in (("label", np.asarray), ("image", np.transpose)):
        expected[f"map_{kind}"] = reference_map(turn(truth), turn(scores))
        expected[f"precision_{kind}"] = reference_mean(precision, turn(truth), turn(chosen))
        expected[f"recall_{kind}"] = reference_mean(recall_score, turn(truth), turn(chosen), False)
    measured = metrics.summarise(truth, scores) | metrics.choice_metrics(truth, chosen)
    assert {name: measured[name] for name in expected} == pytest.approx(expected)


def test_a_label_with_no_known_no_has_a_recall_but_earns_no_precision():
    truth = np.array([[YES, YES], [YES, NO], [UNKNOWN, NO]])
    scores = np.array([[0.9, 0.6], [0.2, 0.8], [0.9, 0.0]])
    summary, chosen = metrics.summarise(truth, scores), metrics.choice_metrics(truth, scores > 0.5)
    assert (summary["map_label"], summary["labels_left_out"]) == (50, 1)
    assert (chosen["precision_overall"], chosen["recall_label"]) == (50, 75)
    assert metrics.calibration_error(truth, scores) == pytest.approx((0.4 + 0.8) / 2)


def test_no_choice_of_three_beats_the_pooled_upper_bound():
    truth, _ = random_case(0)
    truth = with_unknowns(truth)
    summary = metrics.summarise(truth, np.select([truth == YES, truth == UNKNOWN], [2.0, 1.0]))
    for name in ("precision_overall_at_3", "recall_overall_at_3", "precision_image_at_3"):
        assert summary[name] == pytest.approx(summary[f"upper_bound_{name}"])


def test_average_precision_by_hand():
    truth = np.array([[1, 0, 1], [0, 0, 0], [1, 0, 0], [0, 0, 0]])
    scores = np.array([[4, 1, 0], [3, 2, 0], [2, 3, 0], [1, 4, 0]])
    expected = [(1 + 2 / 3) / 2, np.nan, 1 / 4]
    np.testing.assert_allclose(metrics.average_precisions(truth, scores), expected)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("k", [1, 3, 7, 9])
def test_top_k_is_the_start_of_a_stable_sort(seed, k):
    _, scores = random_case(seed)
    expected = [sorted(np.argsort(-row, kind="stable")[:k]) for row in scores]
    assert [list(np.flatnonzero(row)) for row in metrics.top_k(scores, k)] == expected


@pytest.mark.parametrize("seed", range(2))
def test_precision_and_recall_agree_with_scikit_learn(seed):
    truth, scores = random_case(seed)
    truth[~truth.any(axis=1), 0] = True
    chosen = scores > 0.8
    chosen[:, 3] = False
    measured = metrics.choice_metrics(truth, chosen)
    for name, score in (("precision", precision_score), ("recall", recall_score)):
        for kind, average in (("label", "macro"), ("image", "samples"), ("overall", "micro")):
            expected = 100 * score(truth, chosen, average=average, zero_division=0)
            assert measured[f"{name}_{kind}"] == pytest.approx(expected)


def test_summary_by_hand():
    truth = np.array([[1, 1, 1, 1, 0, 0], [0, 0, 0, 0, 1, 0], [0, 0, 0, 0, 0, 0]])
    summary = metrics.summarise(truth, np.tile([6.0, 5, 4, 3, 2, 1], (3, 1)))
    expected = {
        "map_label": 100 / 3,
        "map_image": 100 * (1 + 1 / 5) / 2,
        "precision_label_at_3": 100 * (3 * 1 / 3) / 5,
        "recall_label_at_3": 60,
        "precision_image_at_3": 50,
        "recall_image_at_3": 100 * (3 / 4) / 2,
        "precision_overall_at_3": 100 * 3 / 9,
        "n_plus_at_3": 60,
        "n_plus_at_5": 100,
        "upper_bound_precision_overall_at_3": 100 * 4 / 9,
        "upper_bound_recall_overall_at_3": 80,
        "upper_bound_recall_label_at_5": 100,
        "photos_left_out": 1,
        "labels_left_out": 1,
    }
    assert {name: summary[name] for name in expected} == pytest.approx(expected)
    assert json.loads(json.dumps(summary)) == summary


def test_calibration_error_by_hand():
    truth = np.array([[1, 0, 1, 1, 0]])
    probabilities = np.array([[0.05, 0.22, 0.28, 1.0, 0.9]])
    assert metrics.calibration_error(truth, probabilities) == pytest.approx((0.25 + 0.45) / 2)
    assert metrics.calibration_error(truth, probabilities / 100) == 0


def test_reliability_agrees_with_scikit_learn():
    random = np.random.default_rng(0)
    probabilities = random.random((200, 5))
    truth = random.random((200, 5)) < probabilities**2
    counted = probabilities > 0.1
    observed, claimed = calibration_curve(
        truth[counted], probabilities[counted], n_bins=10, strategy="uniform"
    )
    np.testing.assert_allclose(metrics.reliability(truth, probabilities)[:2], [claimed, observed])


@pytest.mark.parametrize("seed", range(2))
def test_bootstrap_equals_resampling_the_photos_outright(seed):
    truth, scores = random_case(seed, labels=3)
    truth = with_unknowns(truth) if seed else truth
    truth[1:, 0], truth[0, 0] = False, True  # Some resamples miss this label altogether.
    random = np.random.default_rng(5)
    drawn = [random.integers(len(truth), size=len(truth)) for _ in range(20)]
    means = np.array([reference_map(truth[rows], scores[rows]) for rows in drawn])
    expected = reference_map(truth, scores) + np.quantile(means - means.mean(), [0.025, 0.975])
    interval = metrics.interval(metrics.resampled_map_label(truth, scores, resamples=20, seed=5))
    assert interval == pytest.approx(tuple(expected))


@pytest.mark.filterwarnings("error")
def test_no_positives_at_all_gives_nan_quietly():
    truth, scores = np.zeros((3, 2), bool), np.ones((3, 2))
    assert np.isnan(metrics.summarise(truth, scores)["map_label"])
    assert np.isnan(metrics.interval(metrics.resampled_map_label(truth, scores))).all()


@pytest.mark.parametrize("scores", [np.ones((2, 3)), np.full((3, 2), np.nan)])
def test_unusable_scores_are_refused(scores):
    with pytest.raises(InputError, match="scores"):
        metrics.map_label(np.ones((3, 2), bool), scores)
