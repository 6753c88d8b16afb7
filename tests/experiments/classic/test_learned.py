import numpy as np
from sklearn.decomposition import KernelPCA
from sklearn.metrics import euclidean_distances

from metaclassify.experiments.classic.learned import Codebook, KernelReduction


def test_a_bag_counts_the_nearest_words():
    words = np.array([[1, 0], [4, 0], [0, 2]], dtype=np.float32)
    bag = Codebook(words, words=10, seed=0).bag(words[[0, 0, 0, 0, 1, 1, 1, 2]] + 0.1)
    assert sorted(bag * 8) == [0, 1, 3, 4]


def test_with_every_photo_a_landmark_it_is_exact_kernel_pca():
    histograms = np.random.default_rng(0).dirichlet(np.ones(6), size=25)
    ours = KernelReduction(histograms[:20], components=10, seed=0).transform(histograms)
    roots = np.sqrt(histograms)
    gamma = 1 / euclidean_distances(roots[:20], squared=True).mean()
    theirs = KernelPCA(10, kernel="rbf", gamma=gamma).fit(roots[:20]).transform(roots)
    np.testing.assert_allclose(np.abs(ours), np.abs(theirs), atol=1e-6)
