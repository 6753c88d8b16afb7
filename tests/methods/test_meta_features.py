import numpy as np
from scipy import sparse
from sklearn.linear_model import Ridge

from metaclassify.methods.fusion.label_names import LabelNames
from metaclassify.methods.fusion.tag_statistics import TagStatistics, _ridge
from metaclassify.semantics.tagsets import TagSets


def test_the_tag_regression_equals_scikit_learn():
    matrix = sparse.random_array((80, 40), density=0.1, rng=0, dtype=np.float32).tocsr()
    targets = np.float32(np.random.default_rng(0).normal(size=(80, 3)))
    expected = Ridge(2.0, fit_intercept=False).fit(matrix.toarray(), targets).coef_.T
    np.testing.assert_allclose(_ridge(matrix, targets), expected, atol=1e-3)


def test_a_tag_speaks_for_what_it_was_seen_with_and_a_new_one_through_its_meaning():
    truth = np.array([[True]] * 4 + [[False]] * 16)
    statistics = TagStatistics.of(TagSets.of([["louvre"]] * 4 + [["desk"]] * 16), truth)
    tags = TagSets.of([["Louvre"], ["desk"], ["eiffel"], ["cup"], []])
    likeness = np.float32([[0.9 * (word == "eiffel")] for word in tags.spellings])
    louvre, desk, eiffel, cup, nothing = statistics.meta_features(tags, likeness)["tags in favour"][
        :, 0
    ]
    assert louvre > eiffel > 0.4 > 0.01 > cup >= desk == nothing == 0


def test_names_are_found_inside_tags_but_not_across_them():
    names = LabelNames(["new york", "ox", "cat"], np.zeros((3, 1)))
    tags = TagSets.of([["NewYorkCity", "box"], ["c", "at"], ["bobcat", "new_york"], []])
    assert names.inside_tags(tags).tolist() == [[1, 0, 0], [0, 0, 0], [1, 0, 1], [0, 0, 0]]


def test_the_best_of_a_photos_tags():
    matrix = sparse.csr_array([[0, 0], [1, 1], [0, 0], [0, 1], [0, 0]])
    assert TagSets(matrix, np.arange(2)).best_of(np.array([[3.0], [-1.0]]))[:, 0].tolist() == [
        0,
        3,
        0,
        -1,
        0,
    ]
