"""The area under the ROC curve. Importing scikit-learn's would double the time of ``scan``."""

import numpy as np


def roc_auc(is_yes: np.ndarray, scores: np.ndarray) -> float:
    """How often a yes outscores a no; 0.5 where there are not both."""
    return stratified_auc(is_yes, scores, np.zeros(len(scores), int))[0]


def stratified_auc(
    is_yes: np.ndarray, scores: np.ndarray, groups: np.ndarray
) -> tuple[float, float]:
    """How often a yes outscores another photo of its group, and that figure's error by chance."""
    # Ranks among all (group, score) pairs, with ties given their mean, less each group's start.
    levels = np.unique(scores, return_inverse=True)[1]
    _, places, ties = np.unique(
        groups.astype(np.int64) * len(scores) + levels, return_inverse=True, return_counts=True
    )
    sizes = np.bincount(groups)
    ranks = (np.cumsum(ties) - (ties - 1) / 2)[places] - (np.cumsum(sizes) - sizes)[groups]
    yeses = np.bincount(groups, is_yes)
    pairs = yeses * (sizes - yeses)
    if not pairs.any():
        return 0.5, 0.5
    wins = ranks[is_yes].sum() - (yeses * (yeses + 1) / 2).sum()
    return float(wins / pairs.sum()), float(np.sqrt(pairs @ (sizes + 1) / 12) / pairs.sum())
