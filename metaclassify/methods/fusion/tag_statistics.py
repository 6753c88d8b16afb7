"""What exact tags were seen with in the labelled photos."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import expit

from metaclassify.collection.labels import UNKNOWN, YES
from metaclassify.parallel import slices
from metaclassify.semantics.tagsets import State, TagSets, places_in

_PENALTY = 2.0
_ITERATIONS = 12
_LABELS_A_PASS = 64
_CSR_PARTS = ("data", "indices", "indptr")
_PRIOR_STRENGTH = 2
"""How many sightings of a tag its likeness to a label's name is worth."""


@dataclass(frozen=True)
class TagStatistics:
    vocabulary: np.ndarray
    """Sorted hashes of the tags that were seen."""
    uses: np.ndarray
    hits: sparse.csr_array
    """(tags, labels): how often the two came together."""
    rates: np.ndarray
    """Each label's share of the photos."""
    photos: int
    weights: np.ndarray
    """(tags, labels) of a ridge regression from all of a photo's tags at once."""

    @classmethod
    def of(
        cls, tags: TagSets, truth: np.ndarray, weights: np.ndarray | None = None
    ) -> TagStatistics:
        vocabulary = np.unique(tags.hashes)
        matrix = tags.over(vocabulary)
        uses = matrix.sum(axis=0)
        # Where a label is known for only some photos, each of those stands for several.
        positives = sparse.csr_array(truth == YES, dtype=np.float32) / _known_shares(truth)
        hits = sparse.csr_array(matrix.T @ positives)
        if weights is None:
            regressors = _weighed(matrix, uses, len(truth))
            weights = _ridge(regressors, regression_targets(truth))
        return cls(vocabulary, uses, hits, _rates(truth), len(truth), weights)

    def state(self) -> State:
        hits = {name: getattr(self.hits, name) for name in _CSR_PARTS}
        return {**vars(self), "hits": hits}

    @classmethod
    def from_state(cls, state: State) -> TagStatistics:
        parts = tuple(state["hits"][name] for name in _CSR_PARTS)
        return cls(**{**state, "hits": sparse.csr_array(parts, state["weights"].shape)})

    def meta_features(self, tags: TagSets, likeness: np.ndarray) -> dict[str, np.ndarray]:
        """``likeness`` is each tag's cosine to each label's name."""
        places = places_in(self.vocabulary, tags.hashes)
        is_known = places >= 0
        uses = np.zeros((len(places), 1), np.float32)
        hits, weights = np.zeros((2, *likeness.shape), np.float32)
        uses[is_known, 0] = self.uses[places[is_known]]
        hits[is_known] = np.minimum(self.hits[places[is_known]].toarray(), uses[is_known])
        weights[is_known] = self.weights[places[is_known]]

        expected = self.rates + (1 - self.rates) * expit(12 * (likeness - 0.6)) / 2
        believed = (hits + _PRIOR_STRENGTH * expected) / (uses + _PRIOR_STRENGTH)
        lift = np.maximum(believed - self.rates, 0) / (1 - self.rates)
        misses = (hits == 0) * expected * uses / (uses + 3)
        return {
            "tags together": _weighed(tags.matrix, uses[:, 0], self.photos) @ weights,
            "tags in favour": np.sqrt(tags.matrix @ np.square(lift)),
            "tags against": np.log1p(tags.matrix @ misses),
            "known tags": np.log1p(tags.matrix @ (uses > 0)),
            "label rate": np.log(self.rates / (1 - self.rates)),
        }


def residuals(truth: np.ndarray, rates: np.ndarray) -> np.ndarray:
    """The truth less each label's rate, and 0 where it is unknown."""
    return np.where(truth == UNKNOWN, np.float32(0), truth - rates)


def regression_targets(truth: np.ndarray) -> np.ndarray:
    """Centred targets whose expectation is the same however much of a label is unknown."""
    return np.asarray(residuals(truth, _rates(truth)) / _known_shares(truth))


def _rates(truth: np.ndarray) -> np.ndarray:
    positives, known = (truth == YES).sum(axis=0), (truth != UNKNOWN).sum(axis=0)
    return np.asarray((positives + 0.5) / (known + 1), np.float32)


def _known_shares(truth: np.ndarray) -> np.ndarray:
    return np.asarray(
        np.maximum((truth != UNKNOWN).sum(axis=0), 1) / max(len(truth), 1), np.float32
    )


def _weighed(matrix: sparse.csr_array, uses: np.ndarray, photos: int) -> sparse.csr_array:
    """Rare tags count for more. Rows go only halfway to unit length: more tags do say more."""
    rarity = 1 - np.log1p(uses) / np.log(photos + 2)
    weighed = matrix @ sparse.diags_array(rarity.astype(np.float32))
    lengths = np.maximum(weighed.power(2).sum(axis=1), 1e-9) ** 0.25
    return sparse.csr_array(sparse.diags_array(0.8 / lengths) @ weighed)


def _ridge(matrix: sparse.csr_array, targets: np.ndarray) -> np.ndarray:
    """A few labels at a time, since the solver holds several arrays as large as its targets."""
    transposed = matrix.T.tocsr()
    weights = np.zeros((matrix.shape[1], targets.shape[1]), np.float16)
    for part in slices(targets.shape[1], _LABELS_A_PASS):
        weights[:, part] = transposed @ _dual_solution(matrix, transposed, targets[:, part])
    return weights


def _dual_solution(
    matrix: sparse.csr_array, transposed: sparse.csr_array, targets: np.ndarray
) -> np.ndarray:
    """By conjugate gradients, for many labels in each pass; SciPy's solvers take one at a time."""
    residual, direction = targets.copy(), targets.copy()
    solution, size = np.zeros_like(residual), np.square(residual).sum(axis=0)
    for _ in range(_ITERATIONS):
        image = matrix @ (transposed @ direction) + _PENALTY * direction
        step = size / ((direction * image).sum(axis=0) + 1e-20)
        solution += step * direction
        residual -= step * image
        size, before = np.square(residual).sum(axis=0), size
        direction = residual + size / (before + 1e-20) * direction
    return solution
