import numpy as np
import pytest
from scipy import sparse
from sklearn.decomposition import PCA

from metaclassify.semantics.words import katz


@pytest.fixture
def links():
    upper = np.triu(np.random.default_rng(0).random((30, 30)) < 0.2, 1)
    return (upper | upper.T).astype(np.float32)


def test_long_walks_approach_the_closed_form(links, monkeypatch):
    monkeypatch.setattr(katz, "LONGEST_WALK", 50)
    monkeypatch.setattr(katz, "_BLOCK_ROWS", 7)
    expected = np.linalg.inv(np.eye(30) - 0.75 * links / links.sum(axis=1, keepdims=True))
    sums = katz.katz_sums(sparse.csr_array(links), least_chance=0)
    np.testing.assert_allclose(sums.toarray(), expected, atol=1e-5)


def test_unlikely_ends_are_dropped_but_no_direct_link(links):
    sums = katz.katz_sums(sparse.csr_array(links), least_chance=1)
    np.testing.assert_array_equal(sums.toarray() > 0, links + np.eye(30) > 0)


def test_positive_pmi_by_hand():
    information = katz.positive_pmi(sparse.csr_array([[3.0, 1.0], [0.0, 4.0]]))
    np.testing.assert_allclose(information.toarray(), [[np.log(2), 0], [0, np.log(8 / 5)]])


def test_many_passes_give_scikit_learns_pca(links):
    ours = katz.principal_components(sparse.csr_array(links), width=3, passes=300)
    theirs = PCA(3, svd_solver="full").fit_transform(links)
    np.testing.assert_allclose(ours @ ours.T, theirs @ theirs.T, atol=1e-3)
