import random

import numpy as np
import pytest
from sklearn.metrics.pairwise import cosine_similarity

from metaclassify.errors import InputError
from metaclassify.semantics.words import w2v

TAGS = [f"{topic}{number}" for topic in ("sea", "city", "food") for number in range(10)]


@pytest.fixture
def tag_sets():
    draw = random.Random(0)
    return [draw.sample(TAGS[start : start + 10], 3) for start in (0, 10, 20) * 40]


def test_tags_that_share_photos_lie_together(tag_sets):
    vectors = w2v(None, [*tag_sets, ["once", "sea0"], []])
    nearest = np.argsort(cosine_similarity(vectors.lookup(TAGS)[0]))[:, -10:]
    assert (nearest // 10 == np.arange(30)[:, None] // 10).all()
    assert not vectors.knows(["once"]).any()


def test_training_repeats_whatever_the_order_and_case(tag_sets, tmp_path, monkeypatch):
    key = w2v(None, tag_sets).key
    monkeypatch.setenv("METACLASSIFY_CACHE", str(tmp_path))
    assert w2v(None, [[tag.upper() for tag in tags[::-1]] for tags in tag_sets[::-1]]).key == key


@pytest.mark.parametrize("tag_sets", [[], [[], []], [["a", "b"], ["c"]]])
def test_too_few_tags_are_refused(tag_sets):
    with pytest.raises(InputError, match="too few tags"):
        w2v(None, tag_sets)
