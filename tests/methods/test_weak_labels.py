import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score

from metaclassify.classifier.proposals import _areas_under_curves
from metaclassify.methods.fusion import active_learning, keyword_learning
from metaclassify.methods.fusion.completeness import calibrate_on_keywords


@pytest.mark.parametrize("photos", [12, 60], ids=["dual", "primal"])
def test_ridge_equals_scikit_learn_and_scores_a_photo_as_if_it_lacked_the_keyword(photos):
    random = np.random.default_rng(0)
    image, written = np.float32(random.normal(size=(photos, 20))), random.random((photos, 2)) < 0.4
    weights, scores = keyword_learning.ridge(image, written)
    targets, reference = written - written.mean(axis=0), Ridge(6, fit_intercept=False)
    np.testing.assert_allclose(weights, reference.fit(image, targets).coef_.T, atol=1e-4)
    row = written[:, 0].argmax()
    targets[row, 0] -= 1
    assert scores[row, 0] == pytest.approx(
        reference.fit(image, targets).predict(image)[row, 0], abs=1e-4
    )


@pytest.mark.parametrize("completeness", [0.2, 0.5, 1.0])
def test_the_share_of_keywords_that_were_written_is_recovered(completeness):
    random = np.random.default_rng(0)
    scores = random.normal(size=(8000, 6))
    truth = random.random(scores.shape) < expit(4 * scores - 3)
    written = truth & (random.random(scores.shape) < completeness)
    misled = truth.sum(axis=0) / 2, np.full(6, 2.0)
    fit = calibrate_on_keywords(scores, written, np.ones(8000), *misled)
    assert fit.completeness.mean() == pytest.approx(completeness, abs=0.05)
    assert (-fit.intercepts / fit.slopes).mean() == pytest.approx(3 / 4, abs=0.1)


def test_a_sample_keeps_a_rare_labels_photos_and_weighs_up_to_the_whole(monkeypatch):
    monkeypatch.setattr(keyword_learning, "MAX_PHOTOS", 1000)
    seeds = np.random.default_rng(0).integers(2**63, size=20_000).astype(np.uint64)
    written = np.arange(20_000)[:, None] < [8, 9000]
    rows, weights = keyword_learning.sample_of(np.arange(20_000), seeds, written)
    assert len(rows) < 1200
    np.testing.assert_allclose(weights @ written[rows], [8, 9000], rtol=0.1)


@pytest.mark.parametrize("seed", range(5))
def test_answers_give_the_posteriors_peak_even_against_a_sure_prior(seed):
    random = np.random.default_rng(seed)
    image, logits = np.float32(random.normal(0, 0.4, (15, 6))), random.normal(0, 8, 15)
    is_yes, rows = random.random(15) < 0.5, np.arange(15)
    found = active_learning.fit_answers(logits, is_yes, rows.astype(np.uint64), image, rows)

    def cost(x):
        z = logits + image @ x[:6] + x[6] * logits + x[7]
        return np.sum(np.logaddexp(0, z) - is_yes * z) + np.sum((x / [*[4] * 6, 0.3, 1.5]) ** 2) / 2

    peak = minimize(cost, np.zeros(8)).x
    np.testing.assert_allclose([*found.weights, found.slope, found.intercept], peak, atol=0.02)


def test_estimates_hold_the_truth_when_the_logits_are_calibrated():
    random = np.random.default_rng(0)
    logits = random.normal(-2, 2.5, 5000)
    truth, chosen = random.random(5000) < expit(logits), logits >= 0
    few, many = (active_learning.estimate(logits, 0.5, np.zeros(n, bool)) for n in (0, 200))
    assert many.precision == pytest.approx(truth[chosen].mean(), abs=0.03)
    assert many.recall == pytest.approx(chosen[truth].mean(), abs=0.03)
    assert np.ptp(few.precision_interval) > np.ptp(many.precision_interval)
    assert (few.would_gain, many.would_gain) == (True, False)


def test_areas_under_curves_equal_scikit_learn():
    scores = np.random.default_rng(0).normal(size=(2, 50, 3))
    written = scores[0] + scores[1] > 1
    expected = roc_auc_score(written, scores[0], average=None)
    np.testing.assert_allclose(_areas_under_curves(written, scores[0]), expected)
