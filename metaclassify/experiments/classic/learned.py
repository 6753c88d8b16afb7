"""What the classic features learn from the training photos: visual words, and kernel PCA."""

import numpy as np
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.kernel_approximation import Nystroem

SEARCH_WIDTH = 64  # Words are compared along this many principal axes, for speed.
KMEANS_ROUNDS = 8
LANDMARKS_PER_COMPONENT = 2


class Codebook:
    """Visual words: the centres of clusters of descriptors. Few descriptors give fewer words."""

    def __init__(self, descriptors: np.ndarray, words: int, seed: int) -> None:
        # The zero row stands for flat patches, and for photos in which no point is found.
        descriptors = np.pad(descriptors, ((0, 1), (0, 0)))
        self._axes = np.linalg.eigh(np.cov(descriptors.T, bias=True))[1][:, -SEARCH_WIDTH:]
        self._axes = self._axes.astype(np.float32)
        points = np.unique(descriptors @ self._axes, axis=0)
        clusters = KMeans(
            min(words, len(points)),
            init="random",
            n_init=1,
            max_iter=KMEANS_ROUNDS,
            random_state=seed,
        )
        self._centres = clusters.fit(points).cluster_centers_
        self._offsets = np.vecdot(self._centres, self._centres) / 2

    def bag(self, descriptors: np.ndarray) -> np.ndarray:
        """The share of the descriptors that lies nearest to each word."""
        nearness = descriptors @ self._axes @ self._centres.T
        nearness -= self._offsets
        counts = np.bincount(nearness.argmax(axis=1), minlength=len(self._centres))
        return (counts / max(1, len(descriptors))).astype(np.float32)


class KernelReduction:
    """Nyström kernel PCA, under a Gaussian kernel of the Hellinger distance.

    The kernel's width is the mean distance, so that all nine features vary about equally.
    """

    def __init__(self, histograms: np.ndarray, components: int, seed: int) -> None:
        roots = np.sqrt(histograms)
        mean_squared_distance = max(2 * float(roots.var(axis=0).sum()), 1e-3)
        landmarks = min(LANDMARKS_PER_COMPONENT * components, len(roots))
        self._components = components
        self._kernel = Nystroem(
            gamma=1 / mean_squared_distance, n_components=landmarks, random_state=seed
        )
        self._pca = PCA(min(components, landmarks - 1), svd_solver="covariance_eigh")
        with np.errstate(invalid="ignore"):  # A feature may be the same in every photo.
            self._pca.fit(self._kernel.fit_transform(roots))

    def transform(self, histograms: np.ndarray) -> np.ndarray:
        """(photos, components), with zeros where there were too few photos to learn an axis."""
        reduced = self._pca.transform(self._kernel.transform(np.sqrt(histograms)))
        return np.pad(reduced, ((0, 0), (0, self._components - reduced.shape[1])))
