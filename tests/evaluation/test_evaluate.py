import numpy as np
import pytest
from PIL import Image
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from toy import read_rows, scores_of, write_table

import metaclassify
from metaclassify.errors import InputError
from metaclassify.evaluation.baselines import logistic


def test_it_measures_the_scores_that_annotate_gives(trained, table):
    classifier, rows = trained(arch="visual"), read_rows(table)
    scores = scores_of(classifier.annotate(table))[4::5]
    truth = [[label in row["labels"] for label in classifier.labels] for row in rows[4::5]]
    expected = 100 * average_precision_score(truth, scores)
    assert metaclassify.evaluate(classifier, table).metrics["map_label"] == pytest.approx(expected)


def test_without_splits_it_scores_neither_learned_photos_nor_their_copies(trained, table, tmp_path):
    rows, columns = read_rows(table), ["image", "tags", "labels"]
    Image.open(rows[0]["image"]).resize((64, 64), Image.Resampling.NEAREST).save(tmp_path / "x.png")
    unsplit = write_table(tmp_path / "a.csv", [*rows, rows[0] | {"image": "x.png"}], columns)
    photos = metaclassify.evaluate(trained(), unsplit).photos
    assert [photo.name for photo in photos] == [row["image"] for row in rows[4::5]]
    with pytest.raises(InputError, match="learned from all"):
        metaclassify.evaluate(trained(), write_table(tmp_path / "b.csv", rows[:3], columns))


def test_the_protocol_comes_from_the_model(trained, table):
    classifier = trained(arch="ltn", epochs=2, protocol="whole")
    own, source, bank = (
        metaclassify.evaluate(classifier, table, pool=pool).scores
        for pool in (None, "source", "bank")
    )
    np.testing.assert_allclose(own, source, atol=1e-6)
    assert not np.allclose(own, bank, atol=1e-3)


def test_baselines_show_that_both_inputs_are_needed(trained, table):
    baselines = metaclassify.evaluate(trained(), table, baselines=True).baselines
    both = baselines.pop("logistic, pixels and tags")[0]
    assert min(both, baselines.pop("this model")[0]) > 97
    assert len(baselines) == 3
    assert all(low <= score <= high < both for score, low, high in baselines.values())


def test_the_joint_logistic_regression_equals_scikit_learn():
    random = np.random.default_rng(0)
    x = np.float32(random.normal(size=(300, 6)))
    truth = x[:, :2] + random.normal(size=(300, 2)) > 0.5
    weights = logistic([x[:, :4], sparse.csr_array(x[:, 4:])], truth, strength=0.5)
    for label in range(2):
        reference = LogisticRegression(C=0.5).fit(x, truth[:, label])
        expected = np.append(reference.coef_, reference.intercept_)
        np.testing.assert_allclose(weights[:, label], expected, atol=0.01)
