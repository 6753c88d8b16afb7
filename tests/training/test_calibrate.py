import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from metaclassify.metrics import calibration_error
from metaclassify.training.calibration import Choice, calibrate


def sample(seed, count=20_000, odds=(-1, -3, -8, -8)):
    """Logits three times too bold and shifted, with their truth."""
    random = np.random.default_rng(seed)
    true = random.normal(odds, 1.5, (count, len(odds)))
    return 3 * true + 2, random.random(true.shape) < expit(true)


def test_with_many_examples_it_is_platt_scaling():
    logits, truth = sample(0)
    calibration, reference = (
        calibrate(logits, truth),
        LogisticRegression(alpha=1e-6).fit(logits[:, :1], truth[:, 0]),
    )
    assert calibration.slopes[0] == pytest.approx(reference.coef_[0, 0], rel=0.01)
    assert calibration.intercepts[0] == pytest.approx(reference.intercept_[0], abs=0.02)
    logits, truth = sample(1)
    assert calibration_error(truth, calibration.probabilities(logits)) < 0.02


def test_rare_labels_share_a_threshold():
    thresholds = calibrate(*sample(0, count=3000)).thresholds
    assert thresholds[2] == thresholds[3] != thresholds[0] != thresholds[1]


@pytest.mark.parametrize("precision", [0.6, 0.8])
def test_a_precision_holds_on_new_photos_without_giving_up_recall(precision):
    calibration, (logits, truth) = calibrate(*sample(0)), sample(1)
    chosen = calibration.choose(calibration.probabilities(logits), Choice(precision=precision))
    assert precision - 0.02 < truth[chosen].mean() < precision + 0.04


def test_a_precision_holds_for_many_rare_labels():
    odds = np.linspace(-8, -4, 400)

    def rare_labels(seed, count):
        random = np.random.default_rng(seed)
        true = random.normal(odds, 2.5, (count, len(odds)))
        return true, random.random(true.shape) < expit(true)

    calibration, (logits, truth) = calibrate(*rare_labels(0, 600)), rare_labels(1, 5000)
    chosen = calibration.choose(calibration.probabilities(logits), Choice(precision=0.8))
    assert 0.78 < truth[chosen].mean() < 0.86


def test_many_hard_labels_do_not_flood_the_default_choice():
    odds = [-5] * 100
    calibration, (logits, truth) = calibrate(*sample(0, 4000, odds)), sample(1, 8000, odds)
    chosen = calibration.choose(calibration.probabilities(logits), Choice())
    assert chosen.sum() > 100
    assert truth[chosen].mean() > 0.45


def test_sure_hits_do_not_buy_hopeless_guesses():
    logits = np.linspace(-9, 9, 2000)[:, None]
    calibration = calibrate(logits, logits > 0)
    chosen = calibration.choose(calibration.probabilities(logits), Choice(precision=0.9))
    assert logits[chosen].min() > -0.1


def test_a_precision_out_of_reach_abstains():
    logits, truth = sample(0)[0], sample(1)[1]
    calibration = calibrate(logits, truth)
    assert not calibration.choose(calibration.probabilities(logits), Choice(precision=0.9)).any()


def test_a_ranking_loss_keeps_each_photos_order():
    logits, truth = sample(0, count=500)
    probabilities = calibrate(logits, truth, per_label=False).probabilities(logits)
    assert (np.argsort(probabilities) == np.argsort(logits)).all()
